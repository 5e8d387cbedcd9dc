// The entry point, which initializes each figure of the page.

async function drawFigures() {
  for (const figure of document.querySelectorAll(".explorer, .review, .chart")) {
    const payload = JSON.parse(figure.querySelector("script").textContent);
    if (figure.matches(".explorer")) await initExplorer(figure, payload);
    else if (figure.matches(".review")) initReview(figure, payload);
    else await drawFigure(figure, payload);
    await new Promise((resolve) => setTimeout(resolve)); // Lets the browser paint and handle input.
  }
  document.body.dataset.ready = "true";
}

drawFigures();
