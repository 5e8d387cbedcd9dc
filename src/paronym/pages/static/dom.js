// Helpers that all scripts of a page share.

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children); // Strings become text nodes, never markup.
  return element;
}

const createButton = (onclick, ...children) =>
  Object.assign(createElement("button", "", ...children), { onclick, type: "button" });
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
