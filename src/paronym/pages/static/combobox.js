// An ARIA combobox. The focus stays in the input, so Tab moves to the next control.

let comboboxCount = 0;

// `findSuggestions(text)` returns `suggestions` and `statusText`. `popup` contains a status line and a listbox.
function initCombobox(input, popup, findSuggestions, renderLabel, onSelect) {
  const [status, list] = popup.children;
  let suggestions = [],
    activeIndex = 0;
  list.id = `suggestions-${++comboboxCount}`;
  input.setAttribute("aria-controls", list.id);

  function closePopup() {
    suggestions = [];
    list.replaceChildren();
    popup.hidden = true;
    input.ariaExpanded = false;
    input.removeAttribute("aria-activedescendant");
  }

  function openPopup() {
    closePopup();
    if (!input.value.trim()) return;
    ({ suggestions, statusText: status.textContent } = findSuggestions(input.value));
    list.append(
      ...suggestions.map((item, index) =>
        Object.assign(createElement("div", "", ...renderLabel(item)), {
          id: `${list.id}-${index}`,
          role: "option",
          onclick: () => selectItem(item),
        }),
      ),
    );
    popup.hidden = false;
    input.ariaExpanded = suggestions.length > 0;
    if (suggestions.length) highlightOption(0);
  }

  function highlightOption(index) {
    activeIndex = (index + suggestions.length) % suggestions.length;
    [...list.children].forEach((option, optionIndex) => (option.ariaSelected = optionIndex === activeIndex));
    input.setAttribute("aria-activedescendant", list.children[activeIndex].id);
    list.children[activeIndex].scrollIntoView({ block: "nearest" });
  }

  function selectItem(item) {
    closePopup();
    onSelect(item);
  }

  const actions = {
    ArrowDown: () => (suggestions.length ? highlightOption(activeIndex + 1) : openPopup()),
    ArrowUp: () => (suggestions.length ? highlightOption(activeIndex - 1) : openPopup()),
    Enter: () => (suggestions.length ? selectItem(suggestions[activeIndex]) : openPopup()),
    Escape: () => (popup.hidden ? (input.value = "") : closePopup()),
  };
  input.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.isComposing) return;
    event.preventDefault();
    actions[event.key]();
  });
  input.addEventListener("input", openPopup);
  input.addEventListener("click", openPopup);
  input.addEventListener("blur", closePopup);
  // Otherwise mousedown would blur the input, and close the list before the click event.
  popup.addEventListener("mousedown", (event) => event.preventDefault());
}
