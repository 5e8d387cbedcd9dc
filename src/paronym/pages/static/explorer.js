// The name explorer. All neighbor lists and distances are precomputed in Python.

const NO_NEIGHBOR = 65535;
const HIT_RADIUS_PIXELS = 16;
const MAX_MARKERS_PER_NAME = 20;

async function decodeUint16Array(text) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let index = 0; index < raw.length; index++) bytes[index] = raw.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint16Array(await new Response(stream).arrayBuffer());
}

const hasCoordinates = (item) => item.lat !== null && item.lon !== null;
const countRows = (items) => items.reduce((sum, item) => sum + item.rows, 0);

// Shows the selected name and its neighbors on a map.
async function createMapView(container, data, items, selectItem) {
  const zoom = new Zoom(container),
    locatedItems = items.filter(hasCoordinates);
  const copyPoints = (points) => points.map(({ lon, lat, label }) => ({ lon, lat, label })); // Vega mutates its input.
  let listedItems = [],
    highlighted = [],
    markers = [];
  const projectItem = (item) => zoom.projection([item.lon, item.lat]);
  const placeMarkers = (view) =>
    view.data("near", (markers = resolveMarkerOverlaps(listedItems, zoom.projection))).runAsync();
  const updateView = (view) =>
    placeMarkers(view.data("all", copyPoints(locatedItems)).data("members", copyPoints(highlighted)));
  const chart = await drawChart(container, data.chart, { zoom, onDraw: updateView });
  zoom.onMove = () => placeMarkers(chart.view);
  zoom.toolbar.append(
    createButton(() => listedItems.length && zoom.fitPixels(listedItems.map(projectItem), true), "Zoom to the list"),
  );
  chart.frame.addEventListener("click", (event) => {
    const projectMarker = (item) => zoom.projection([item.pin_lon, item.pin_lat]);
    const marker = findNearestItem(event, chart, markers, projectMarker, MIN_MARKER_SPACING / 2);
    const hit =
      event.detail > 1 ? null : (marker ?? findNearestItem(event, chart, locatedItems, projectItem, HIT_RADIUS_PIXELS));
    if (hit) selectItem(hit);
  });
  return {
    chart,
    async showNeighbors(selected, duplicates, neighbors) {
      const neighborItems = neighbors.flatMap(({ rank, rows }) =>
        rows
          .filter(hasCoordinates)
          .slice(0, MAX_MARKERS_PER_NAME)
          .map((item) => ({ ...item, rank })),
      );
      listedItems = [
        ...[selected, ...duplicates]
          .filter(hasCoordinates)
          .slice(0, MAX_MARKERS_PER_NAME)
          .map((item) => ({ ...item, rank: 0 })),
        ...neighborItems,
      ];
      const isInView =
        !hasCoordinates(selected) ||
        projectItem(selected).every((coordinate, axis) => coordinate >= 0 && coordinate <= zoom.size[axis]);
      await (isInView ? placeMarkers(chart.view) : zoom.fitPixels([projectItem(selected)], false));
      const maxRowCount = Math.max(duplicates.length + 1, ...neighbors.map(({ rows }) => rows.length));
      return [
        hasCoordinates(selected)
          ? "The chosen name is in rose."
          : "The chosen row has no coordinates, so it is not on the map.",
        maxRowCount > 1
          ? `Places that share a name share its number${maxRowCount > MAX_MARKERS_PER_NAME ? `, up to ${MAX_MARKERS_PER_NAME} of them` : ""}.`
          : "",
        "Every other row is a grey dot, which you can press.",
      ].join(" ");
    },
    highlightMembers: (members) =>
      chart.view.data("members", copyPoints((highlighted = members.filter(hasCoordinates)))).runAsync(),
  };
}

// Shows the selected name and its neighbors as a graph, for a table without coordinates.
async function createGraphView(container, data, selectItem) {
  let nodes = [],
    links = [];
  // Long names would overlap in the graph. The list still shows them.
  const shouldHideNames = (view) => nodes.some((node) => node.name.length > (view.width() < 450 ? 14 : 44));
  const updateView = (view) =>
    view
      .data(
        "near",
        nodes.map((node) => ({ ...node, is_nameless: shouldHideNames(view) })),
      )
      .data(
        "links",
        links.map((link) => ({ ...link })),
      )
      .runAsync();
  const chart = await drawChart(container, data.chart, { onDraw: updateView });
  chart.frame.addEventListener("click", (event) => {
    const projectNode = ({ x, y }) => [chart.view.scale("x")(x), chart.view.scale("y")(y)];
    const hit = findNearestItem(event, chart, nodes, projectNode, 2 * HIT_RADIUS_PIXELS);
    if (hit) selectItem(hit);
  });
  return {
    chart,
    async showNeighbors(selected, duplicates, neighbors, getNeighbors) {
      nodes = [{ ...selected, rank: 0, distance: 0 }, ...neighbors].map((item, index) => ({
        ...item,
        x: data.ring[index][0],
        y: data.ring[index][1],
      }));
      links = nodes.flatMap((a) =>
        nodes
          .filter((b) => getNeighbors(a.node).includes(b.node))
          .map((b) => ({ x: a.x, y: a.y, x2: b.x, y2: b.y, spoke: !a.rank || !b.rank })),
      );
      await updateView(chart.view);
      return neighbors.length
        ? "The chosen name is in the middle, with grey lines to its nearest. A blue line joins two of those if one is among the other's nearest."
        : "";
    },
    highlightMembers() {},
  };
}

// Returns the item nearest to the pointer within `radius` pixels, as touch input is too imprecise to hit a point.
function findNearestItem(event, chart, items, projectItem, radius) {
  const [x, y] = getPointerPosition(event, chart);
  let nearest = null;
  for (const item of items) {
    const position = projectItem(item),
      distance = Math.hypot(position[0] - x, position[1] - y);
    if (distance <= radius) [nearest, radius] = [item, distance - 1e-9];
  }
  return nearest;
}

async function initExplorer(root, data) {
  const $ = (selector) => root.querySelector(selector);
  const { k, settings, stops } = data;
  const items = data.items.name.map((_, index) => {
    const item = Object.fromEntries(Object.entries(data.items).map(([key, column]) => [key, column[index]]));
    return { ...item, index, label: [item.name, item.detail].filter(Boolean).join(", ") };
  });
  const groups = { node: Map.groupBy(items, (item) => item.node), twins: Map.groupBy(items, (item) => item.twins) };
  const state = { selected: items[data.start], cluster: null, renderId: 0 };

  // Renders a name with its disambiguating detail or coordinates, and its row count.
  function renderLabel(item, rows = [item]) {
    const hasDuplicates = data.map && !item.detail && rows.length === 1 && groups.twins.get(item.twins).length > 1;
    const details = [
      rows.length === 1 &&
        item.detail &&
        (/\p{L}{3}/u.test(item.detail) ? item.detail : `${data.detail} ${item.detail}`), // A code is prefixed with its column name.
      hasDuplicates && hasCoordinates(item) && `${item.lat.toFixed(2)}, ${item.lon.toFixed(2)}`,
      countRows(rows) > 1 && formatCount(countRows(rows), "row"),
      data.map && !rows.some(hasCoordinates) && "no coordinates",
    ];
    return [
      createElement("span", "name", item.name),
      " ",
      createElement("span", "detail", details.filter(Boolean).join(" · ")),
    ];
  }

  function renderEntry(item, distance, rows) {
    const handleClick = async (event) => {
      await selectItem(item);
      if (!event.detail) $(".chosen").focus(); // Keyboard activation: the focused button was replaced.
    };
    const rowCountLabel =
      distance === 0 && !rows && !data.map && item.rows === 1 ? [createElement("span", "detail", "1 row")] : [];
    return createElement(
      "li",
      "",
      createButton(
        handleClick,
        createElement("span", "", ...renderLabel(item, rows), ...rowCountLabel),
        createElement("span", "distance", distance.toFixed(2)),
      ),
    );
  }

  async function renderSelection() {
    const renderId = ++state.renderId,
      { selected } = state;
    const setting = settings[+$(".slider input").value + stops * $(".switch input").checked];
    setting.lists ??= Promise.all([decodeUint16Array(setting.neighbors), decodeUint16Array(setting.distances)]);
    const [nodes, distances] = await setting.lists;
    if (renderId !== state.renderId) return;

    const getNeighbors = (node) => [...nodes.subarray(node * k, node * k + k)].filter((other) => other !== NO_NEIGHBOR);
    const getEqualItems = (item) => (setting.byName ? groups.twins.get(item.twins) : groups.node.get(item.node));
    const duplicates = getEqualItems(selected).filter((item) => item !== selected);
    const neighbors = getNeighbors(selected.node).map((node, index) => {
      const [first] = groups.node.get(node);
      return {
        ...first,
        rank: index + 1,
        distance: distances[selected.node * k + index] / data.scale,
        rows: getEqualItems(first),
      };
    });
    $(".chosen").replaceChildren(...renderLabel(selected));
    $(".twins").replaceChildren(...duplicates.map((item) => renderEntry(item, 0)));
    $(".nearest").replaceChildren(...neighbors.map((item) => renderEntry(items[item.index], item.distance, item.rows)));
    $(".measure").textContent =
      selected.node >= data.listed
        ? "This name is outside the sample, so its nearest are not in the page."
        : neighbors.length
          ? `The numbers are distances, by ${setting.measure}.`
          : "No other value has anything in common with this one.";
    $(".key").textContent = await visualization.showNeighbors(selected, duplicates, neighbors, getNeighbors);
    root.dataset.shown = renderId;
  }

  function selectItem({ index }) {
    state.selected = items[index];
    return renderSelection();
  }

  function toggleCluster(cluster) {
    state.cluster = state.cluster === cluster ? null : cluster;
    [...$(".clusters").children].forEach((chip, index) => (chip.ariaPressed = data.clusters[index] === state.cluster));
    $(".size").textContent = state.cluster?.size ?? "";
    $(".members").replaceChildren(...(state.cluster?.members ?? []).map((name) => createElement("li", "", name)));
    visualization.highlightMembers(items.filter((item) => item.cluster === state.cluster?.cluster));
  }

  const searchItems = createSearch(items, data.letters);
  function findSuggestions(query) {
    const { suggestions, hasExactMatch, statusText } = searchItems(query);
    if (hasExactMatch || !data.sample) return { suggestions, statusText };
    return {
      suggestions,
      statusText: `It may be outside the sample. ${data.sample} ${suggestions.length ? statusText : ""}`,
    };
  }

  const visualization = await (data.map
    ? createMapView($(".view"), data, items, selectItem)
    : createGraphView($(".view"), data, selectItem));
  Object.assign($(".slider input"), { max: stops - 1, value: (stops - 1) >> 1, oninput: renderSelection });
  root.querySelectorAll(".slider span").forEach((span, index) => (span.textContent = data.slider[index]));
  $(".switch span").textContent = data.switch;
  $(".switch input").onchange = renderSelection;
  $(".limits").textContent = data.notes;
  $(".slider").hidden = stops < 2;
  $(".switch").hidden = settings.length === stops;
  $(".foot").hidden = !data.clusters.length;
  $(".clusters").append(
    ...data.clusters.map((cluster) =>
      Object.assign(
        createButton(() => toggleCluster(cluster), cluster.name),
        { ariaPressed: false },
      ),
    ),
  );
  initCombobox($(".search"), $(".popup"), findSuggestions, (item) => renderLabel(item), selectItem);
  root.chart = visualization.chart;
  await renderSelection();
}
