// Responsive Vega-Lite charts: each is fitted to the available width, and rendered again when that changes.

const PANEL_WIDTH = 330,
  MIN_PANEL_WIDTH = 90,
  MIN_CELL_WIDTH = 26;

// Yields `spec` and its nested layers and panels.
function* walkSpec(spec) {
  yield spec;
  for (const part of [...(spec.layer ?? []), ...(spec.concat ?? [])]) yield* walkSpec(part);
}

function cloneSpec({ datasets, ...rest }) {
  return { ...structuredClone(rest), datasets: datasets ?? {} };
}

// Wraps a title that was wrapped for a wider chart to `maxLength` characters per line.
function rewrapLines(lines, maxLength) {
  if (lines === undefined) return lines;
  return [lines.expr ? JSON.parse(lines.expr) : lines]
    .flat()
    .flatMap((line) => line.match(new RegExp(`.{1,${maxLength}}(?= |$)|.{${maxLength}}`, "g")) ?? []);
}

// Reduces the column counts of grids and legends to fit `availableWidth`, and narrows the chart by `shrinkPixels`.
function fitSpec(original, availableWidth, shrinkPixels) {
  const spec = cloneSpec(original);
  const isReflowed = spec.concat && spec.columns > Math.floor(availableWidth / PANEL_WIDTH);
  if (isReflowed) spec.columns = Math.max(1, Math.floor(availableWidth / PANEL_WIDTH));
  for (const part of walkSpec(spec)) {
    if (part.width && shrinkPixels) {
      const width = Math.max(part.width - shrinkPixels / (spec.columns ?? 1), MIN_PANEL_WIDTH);
      if (part.projection) part.height *= width / part.width;
      part.width = Math.floor(width);
    }
    const cellCount = part.layer?.[0].mark?.type === "rect" && part.layer[0].encoding?.x?.scale?.domain?.length;
    if (cellCount && part.width / cellCount < MIN_CELL_WIDTH) part.layer.length = 1; // The cells are too narrow for text.
    if (part.title?.text && shrinkPixels) {
      for (const key of ["text", "subtitle"])
        part.title[key] = rewrapLines(part.title[key], Math.floor(availableWidth / 7.5));
    }
    for (const { axis, legend, scale } of Object.values(part.encoding ?? {})) {
      if (isReflowed && axis?.labels === false) delete axis.labels; // The labels were shared with the adjacent panel.
      if (legend?.columns && scale?.domain) {
        const widths = scale.domain.map((label) => 28 + 6.5 * (label.expr ?? label).length);
        const fitsInOneRow = widths.reduce((a, b) => a + b, 0) < availableWidth - 60;
        if (!fitsInOneRow)
          legend.columns = Math.max(
            1,
            Math.min(legend.columns, Math.floor((availableWidth - 60) / Math.max(...widths))),
          );
      }
    }
  }
  return spec;
}

// `onDraw(view)` is called for each new Vega view. `zoom` is a map's Zoom, from maps.js.
async function drawChart(container, spec, { onDraw = () => {}, zoom = null } = {}) {
  const figures = container.closest(".figures"),
    frame = createElement("div", "frame");
  const chart = { view: null, frame, availableWidth: 0, isShrunk: false };
  container.append(frame);

  async function embedChart(shrinkPixels) {
    const fittedSpec = fitSpec(spec, chart.availableWidth, shrinkPixels);
    chart.view?.finalize();
    chart.view = (
      await vegaEmbed(frame, zoom ? zoom.prepareSpec(fittedSpec) : fittedSpec, { actions: false, renderer: "canvas" })
    ).view;
    return frame.querySelector("canvas").offsetWidth - chart.availableWidth;
  }

  async function renderChart() {
    chart.availableWidth = figures.clientWidth - 6;
    let shrinkPixels = Math.max((spec.width ?? 0) + 10 - chart.availableWidth, 0),
      overflow;
    for (let attempt = 0; (overflow = await embedChart(shrinkPixels)) > 0 && attempt < 2; attempt++)
      shrinkPixels += overflow + 2;
    chart.isShrunk = shrinkPixels > 0 || Boolean(spec.concat);
    await zoom?.attachChart(chart);
    await onDraw(chart.view);
  }

  let pendingRender = renderChart(),
    timer;
  new ResizeObserver(() => {
    clearTimeout(timer);
    const availableWidth = figures.clientWidth - 6;
    if (availableWidth === chart.availableWidth || (!chart.isShrunk && availableWidth >= frame.scrollWidth)) return;
    timer = setTimeout(() => (pendingRender = pendingRender.then(renderChart)), 150);
  }).observe(figures);

  // Vega shows tooltips only on hover, so a tap emulates one.
  frame.addEventListener("click", ({ target, clientX, clientY }) => {
    for (const type of ["pointermove", "mousemove"]) target.dispatchEvent(new PointerEvent(type, { clientX, clientY }));
  });
  await pendingRender;
  return chart;
}

// The emulated hover never ends, so the next tap or scroll hides the tooltip.
for (const type of ["pointerdown", "scroll"]) {
  addEventListener(type, () => document.getElementById("vg-tooltip-element")?.classList.remove("visible"), {
    capture: true,
  });
}

// Each map of a grid becomes a separate figure, so that it zooms independently.
async function drawFigure(container, spec) {
  const isZoomableMap = (part) => part.layer?.some((layer) => layer.description === "Scale");
  if (isZoomableMap(spec)) return drawMap(container, spec);
  if (!spec.concat?.some(isZoomableMap)) return drawChart(container, spec);
  const { concat, columns, spacing, resolve, title, ...shared } = spec;
  container.classList.add("panels");
  if (title) container.append(createElement("p", "note", title));
  for (const panel of concat)
    await drawFigure(container.appendChild(createElement("div", "")), { ...shared, ...panel });
}
