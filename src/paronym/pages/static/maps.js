// Map controls: zoom and pan by button, keyboard, mouse and touch; a scale bar; and a legend of buttons.

const MAX_ZOOM = 512,
  EARTH_RADIUS_KM = 6371.0088,
  DRAG_THRESHOLD_PIXELS = 6;
const MIN_MARKER_SPACING = 18; // Pixels between the centers of two markers.
const SPIRAL_OFFSETS = Array.from({ length: 400 }, (_, n) =>
  [Math.cos(2.4 * n), Math.sin(2.4 * n)].map((component) => 9 * Math.sqrt(n) * component),
);
const GLYPHS = { circle: "●", square: "■", "triangle-up": "▲", diamond: "◆", cross: "✚" };

// A point at p on the unzoomed map is drawn at p · factor + shift, in fractions of the map's size.
class Zoom {
  factor = 1;
  shift = [0, 0];
  onMove = () => {};

  constructor(container) {
    const createTool = (label, text, action) =>
      Object.assign(createButton(action, text), { ariaLabel: label, title: label });
    this.scaleBar = createElement("span", "scale");
    this.toolbar = createElement(
      "div",
      "tools",
      createTool("Zoom in", "+", () => this.zoomBy(2)),
      createTool("Zoom out", "−", () => this.zoomBy(1 / 2)),
      createTool("Show the whole map", "All", () => this.zoomBy(1 / MAX_ZOOM)),
    );
    container.append(createElement("div", "map-tools", this.toolbar, this.scaleBar));
  }

  // Binds the projection of `spec` to the signals zoom and shift.
  prepareSpec(spec) {
    const { projection, width, height } = spec;
    const formatCorner = (x, y) => `[(${x} * zoom + shift[0]) * ${width}, (${y} * zoom + shift[1]) * ${height}]`;
    if (projection.fit) projection.extent = { expr: `[${formatCorner(0, 0)}, ${formatCorner(1, 1)}]` };
    else
      Object.assign(projection, {
        scale: { expr: `${projection.scale} * zoom` },
        translate: { expr: formatCorner(0.5, 0.5) },
      });
    spec.params = [...(spec.params ?? []), { name: "zoom", value: this.factor }, { name: "shift", value: this.shift }];
    spec.layer = spec.layer.filter((layer) => layer.description !== "Scale");
    for (const part of walkSpec(spec))
      if (part.mark) part.mark = { type: part.mark, ...(part.mark.type && part.mark), clip: true };
    this.size = [width, height];
    return { ...spec, padding: 0 };
  }

  attachChart(chart) {
    if (!this.chart) this.addListeners(chart.frame);
    this.chart = chart;
    Object.assign(chart.frame, {
      tabIndex: 0,
      role: "group",
      ariaLabel: "Map. Plus and minus zoom it, and the arrows move it.",
    });
    chart.frame.after(this.scaleBar.parentElement);
    this.updateScaleBar();
  }

  get projection() {
    return this.chart.view.scale("projection");
  }

  // `anchor` stays fixed. It is in fractions of the map's size.
  zoomBy(ratio, anchor = [0.5, 0.5]) {
    const factor = Math.min(Math.max(this.factor * ratio, 1), MAX_ZOOM);
    return this.setTransform(
      factor,
      anchor.map((coordinate, axis) => coordinate - ((coordinate - this.shift[axis]) * factor) / this.factor),
    );
  }

  panBy(offsets) {
    return this.setTransform(
      this.factor,
      this.shift.map((coordinate, axis) => coordinate + offsets[axis]),
    );
  }

  // Centers the bounding box of `pixels`, and with `shouldZoom` scales it to fill the map.
  fitPixels(pixels, shouldZoom) {
    const spans = [0, 1]
      .map((axis) => pixels.map((coordinate) => (coordinate[axis] / this.size[axis] - this.shift[axis]) / this.factor))
      .map((coordinates) => [Math.min(...coordinates), Math.max(...coordinates)]);
    const maxSpan = Math.max(...spans.map(([low, high]) => high - low), 1 / 64);
    const factor = shouldZoom ? Math.max(0.75 / maxSpan, 1) : this.factor;
    return this.setTransform(
      factor,
      spans.map(([low, high]) => 0.5 - (factor * (low + high)) / 2),
    );
  }

  async setTransform(factor, shift) {
    const overscroll = Math.min(factor - 1, 0.5); // Lets a point at the edge be centered.
    this.factor = factor;
    this.shift = shift.map((coordinate) => Math.min(Math.max(coordinate, 1 - factor - overscroll), overscroll));
    if (this.isBusy) return (this.isStale = true);
    this.isBusy = true;
    do {
      this.isStale = false;
      await this.chart.view.signal("zoom", this.factor).signal("shift", this.shift).runAsync();
      await this.onMove();
      await new Promise(requestAnimationFrame);
    } while (this.isStale);
    this.isBusy = false;
    this.updateScaleBar();
  }

  updateScaleBar() {
    const [, lat] = this.projection.invert(this.size.map((side) => side / 2));
    const kmPerPixel = (EARTH_RADIUS_KM * Math.cos((lat * Math.PI) / 180)) / this.projection.scale();
    const power = 10 ** Math.floor(Math.log10(80 * kmPerPixel));
    const km = [5, 2, 1].map((step) => step * power).find((length) => length <= 80 * kmPerPixel);
    this.scaleBar.textContent = km >= 1 ? `${km.toLocaleString("en")} km` : `${+(1000 * km).toPrecision(1)} m`;
    this.scaleBar.style.setProperty("--length", `${km / kmPerPixel}px`);
    Object.assign(this.chart.frame.dataset, { zoom: this.factor, shift: this.shift });
  }

  addListeners(frame) {
    frame.classList.add("map");
    const getRelativePosition = (event) =>
      getPointerPosition(event, this.chart).map((coordinate, axis) => coordinate / this.size[axis]);
    const panOffsets = { ArrowLeft: [0.2, 0], ArrowRight: [-0.2, 0], ArrowUp: [0, 0.2], ArrowDown: [0, -0.2] };
    const zoomRatios = { "+": 2, "=": 2, "-": 1 / 2, 0: 1 / MAX_ZOOM };
    frame.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in zoomRatios) this.zoomBy(zoomRatios[event.key]);
      else if (event.key in panOffsets && this.factor > 1) this.panBy(panOffsets[event.key]);
      else return;
      event.preventDefault();
    });
    frame.addEventListener("dblclick", (event) => this.zoomBy(2, getRelativePosition(event)));
    frame.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return; // An unmodified wheel event scrolls the page.
        event.preventDefault();
        this.zoomBy(2 ** Math.min(Math.max(-event.deltaY / 100, -1), 1), getRelativePosition(event));
      },
      { passive: false },
    );

    const pointerPositions = new Map(); // The last position of each pressed pointer, by id.
    let dragDistance = 0;
    frame.addEventListener("pointerdown", (event) => {
      pointerPositions.set(event.pointerId, getRelativePosition(event));
      dragDistance = 0;
    });
    addEventListener("pointermove", (event) => {
      const previous = pointerPositions.get(event.pointerId);
      if (!previous) return;
      const current = getRelativePosition(event),
        other = [...pointerPositions].find(([id]) => id !== event.pointerId)?.[1];
      const computeDistance = (a, b) =>
        Math.hypot(...a.map((coordinate, axis) => (coordinate - b[axis]) * this.size[axis]));
      pointerPositions.set(event.pointerId, current);
      dragDistance += computeDistance(current, previous);
      if (other) this.zoomBy(computeDistance(current, other) / Math.max(computeDistance(previous, other), 1), other);
      else if (this.factor > 1) this.panBy(current.map((coordinate, axis) => coordinate - previous[axis]));
    });
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, (event) => pointerPositions.delete(event.pointerId));
    frame.addEventListener(
      "click",
      (event) => dragDistance > DRAG_THRESHOLD_PIXELS && event.stopImmediatePropagation(),
      { capture: true },
    );
  }
}

// Returns the pointer's position in the chart's pixel coordinates.
function getPointerPosition({ clientX, clientY }, { view, frame }) {
  const box = frame.querySelector("canvas").getBoundingClientRect(),
    [x, y] = view.origin(),
    padding = view.padding();
  return [clientX - box.left - padding.left - x, clientY - box.top - padding.top - y];
}

// Moves each marker to the nearest position on a spiral at which it overlaps no earlier marker.
// src/paronym/charts/geo/markers.py does the same for static images; keep the two in sync.
function resolveMarkerOverlaps(items, projection) {
  const markers = [];
  return items.map((item) => {
    const [x, y] = projection([item.lon, item.lat]);
    const isFree = ([dx, dy]) =>
      markers.every((marker) => Math.hypot(x + dx - marker[0], y + dy - marker[1]) >= MIN_MARKER_SPACING);
    const [dx, dy] = SPIRAL_OFFSETS.find(isFree) ?? SPIRAL_OFFSETS[0];
    markers.push([x + dx, y + dy]);
    const [pin_lon, pin_lat] = projection.invert(markers.at(-1));
    return { ...Object.fromEntries(Object.entries(item)), pin_lon, pin_lat }; // Drops Vega's tuple id.
  });
}

async function drawMap(container, original) {
  const spec = cloneSpec(original),
    zoom = new Zoom(container);
  const markerDataset = spec.layer.find((layer) => layer.encoding?.longitude?.field === "pin_lon")?.data?.name;
  const pointLayer =
    spec.params?.some((param) => param.bind === "legend") && spec.layer.find((layer) => layer.encoding?.shape);
  if (markerDataset)
    zoom.onMove = ({ view } = zoom.chart) =>
      view.data(markerDataset, resolveMarkerOverlaps(view.data(markerDataset), zoom.projection)).runAsync();
  if (!pointLayer) return drawChart(container, spec, { zoom, onDraw: () => zoom.onMove() });

  // Vega's legend is not accessible by keyboard or touch, so buttons replace it.
  const { color, shape, opacity } = pointLayer.encoding;
  spec.params = [{ name: "picked", value: null }];
  opacity.condition = { test: `picked === null || datum.${color.field} === picked`, value: opacity.condition.value };
  color.legend = shape.legend = null;
  let selectedGroup = null;
  const chart = await drawChart(container, spec, {
    zoom,
    onDraw: (view) => view.signal("picked", selectedGroup).runAsync(),
  });
  const buttons = chart.view
    .scale("color")
    .domain()
    .map((group, index) => {
      const glyph = Object.assign(createElement("span", "", GLYPHS[shape.scale.range[index]]), { ariaHidden: true });
      glyph.style.color = color.scale.range[index];
      return Object.assign(
        createButton(
          () => {
            selectedGroup = selectedGroup === group ? null : group;
            buttons.forEach(
              (button, buttonIndex) => (button.ariaPressed = selectedGroup !== null && buttonIndex === index),
            );
            chart.view.signal("picked", selectedGroup).runAsync();
          },
          glyph,
          ` ${group}`,
        ),
        { ariaPressed: false },
      );
    });
  container.append(
    createElement(
      "div",
      "legend",
      createElement("p", "note", `${color.title ?? "Group"}. Press one to pick it out.`),
      ...buttons,
    ),
  );
  container.chart = chart;
}
