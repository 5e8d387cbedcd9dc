"""Charts of nearest-neighbor distances and of neighborhood graphs."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.theme import AltairChart
from paronym.errors import InvalidParameterError
from paronym.graph import Edges
from paronym.graph.edges import require_single_table
from paronym.nodes import Comparison, read_nodes
from paronym.pairs import Pairs, select_k_nearest
from paronym.tables import to_series

NO_PAIRS_MESSAGE = "No value has a neighbour."


def _make_limits_chart(limits: pl.DataFrame) -> alt.Chart:
    example = (theme.format_labels(limits["a"]) + "  ~  " + theme.format_labels(limits["b"])).fill_null("none")
    frame = limits.select("limit", "share", "matched", example=example)
    return theme.make_chart(frame, width=theme.CHART_WIDTH - 120, height=theme.CHART_HEIGHT - 40)


def nearest_distances(limits: pl.DataFrame) -> AltairChart:
    """Plot a histogram of the distance from each value to its nearest neighbor.

    Parameters
    ----------
    limits : polars.DataFrame
        The result of `pn.limits`.

    Returns
    -------
    Altair chart
        A bar for each range of distances, with an example pair in its tooltip.
    """
    if limits.is_empty():
        return theme.make_placeholder(NO_PAIRS_MESSAGE)
    x_axis = alt.Axis(labelAngle=0, labelOverlap=True, format="~g")
    bars = _make_limits_chart(limits).mark_bar(color=theme.PRIMARY_COLOR)
    return bars.encode(
        x=alt.X("limit:O", title="Distance to the nearest value, up to", axis=x_axis),
        y=alt.Y("share:Q", title="Share of values", axis=alt.Axis(format="%")),
        tooltip=["limit:Q", alt.Tooltip("share:Q", format=".1%"), "example:N"],
    )


def matches_by_limit(limits: pl.DataFrame) -> AltairChart:
    """Plot the share of values that have a match against `max_distance`.

    Parameters
    ----------
    limits : polars.DataFrame
        The result of `pn.limits`.

    Returns
    -------
    Altair chart
        A cumulative curve, with an example pair in each point's tooltip.
    """
    if limits.is_empty():
        return theme.make_placeholder(NO_PAIRS_MESSAGE)
    return theme.draw_line(_make_limits_chart(limits)).encode(
        x=alt.X("limit:Q", title="Greatest distance allowed"),
        y=alt.Y("matched:Q", title="Values with a match", axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])),
        tooltip=["limit:Q", alt.Tooltip("matched:Q", format=".1%"), "example:N"],
    )


def compute_radial_layout(neighbor_count: int) -> np.ndarray:
    """Return (x, y) of a center and its neighbors, clockwise from the top. A quarter-step offset staggers labels."""
    angles = 2 * np.pi * (np.arange(neighbor_count) + 0.25) / neighbor_count
    return np.vstack([[0, 0], np.column_stack([0.72 * np.sin(angles), 0.92 * np.cos(angles)])]).round(3)


def draw_neighbor_graph(nodes: alt.Chart, links: alt.Chart) -> AltairChart:
    """Layer `nodes` (`x`, `y`, `name`, `rank`, `distance`) over `links` (`x`, `y`, `x2`, `y2`, `spoke`).

    A node whose `is_nameless` field is true is labeled with its rank only.
    """
    scale = alt.Scale(domain=[-1.1, 1.1])
    x, y = alt.X("x:Q", axis=None, scale=scale), alt.Y("y:Q", axis=None, scale=scale)
    tooltip = ["name:N", "rank:Q", alt.Tooltip("distance:Q", format=".2f")]
    node_color = (
        alt.when(alt.datum.rank == 0).then(alt.value(theme.ACCENT_COLOR)).otherwise(alt.value(theme.PRIMARY_COLOR))
    )
    link_color = alt.when("datum.spoke").then(alt.value(theme.MUTED_COLOR)).otherwise(alt.value(theme.PALETTE[3]))
    label = "(datum.rank ? datum.rank + '. ' : '') + (datum.is_nameless ? '' : datum.name)"
    names = nodes.transform_calculate(label=theme.build_wrap_expression(label, 17)).encode(x=x, y=y, text="label:N")
    label_offset = alt.ExprRef(f"-2 - {theme.LINE_HEIGHT} * length(datum.label)")
    layers = [
        links.mark_rule().encode(x=x, y=y, x2="x2:Q", y2="y2:Q", color=link_color),
        nodes.mark_circle(size=170, opacity=1, cursor="pointer").encode(x=x, y=y, color=node_color, tooltip=tooltip),
        theme.draw_halo_text(names, dy=label_offset, lineHeight=theme.LINE_HEIGHT),
    ]
    return theme.combine_layers(layers, width=theme.CHART_WIDTH - 60, height=440)


def neighborhood(edges: Edges, value: str | Sequence[object], *, n: int = 10) -> AltairChart:
    """Draw one value with its nearest neighbors around it, clockwise from the top.

    Parameters
    ----------
    edges : Edges
        The edges within one table.
    value : str or list
        The name or sequence at the center. It must be among the values of `edges`.
    n : int
        The number of neighbors to show.

    Returns
    -------
    Altair chart
        A graph of those values, with a line for each edge among them.
    """
    center = _find_node(edges, value)
    center_edges = Pairs.from_batches(pairs.select_rows(pairs.source == center) for pairs in edges.both_ways())
    neighbors = select_k_nearest(center_edges, n, "first", None)
    nodes = np.append(center, neighbors.target)
    x, y = compute_radial_layout(len(neighbors.target)).T
    names, distances = theme.format_labels(edges.sources.get_spellings(nodes)), np.append(0, neighbors.distance)
    points = pl.DataFrame({"node": nodes.astype(np.uint32), "name": names, "distance": distances, "x": x, "y": y})
    points = points.with_row_index("rank")
    return draw_neighbor_graph(theme.make_chart(points), theme.make_chart(_build_edge_segments(edges, points)))


def _find_node(edges: Edges, value: str | Sequence[object]) -> int:
    nodes = require_single_table(edges, "neighborhood").sources
    comparison = Comparison(measure=edges.measure, normalize=nodes.normalize)
    query = read_nodes(to_series([value], "value").to_frame(), comparison)
    node = nodes.texts.text.index_of(query.texts.align_alphabet(nodes.texts).text[0]) if len(query) else None
    if node is None:
        raise InvalidParameterError(f"value={value!r} is not among the values of edges; pass one from their table")
    return node


def _build_edge_segments(edges: Edges, points: pl.DataFrame) -> pl.DataFrame:
    """Return the endpoints of each edge among `points`. `spoke` marks the edges incident to the center."""
    nodes = points["node"].to_numpy()
    subgraph = Pairs.from_batches(
        pairs.select_rows(np.isin(pairs.source, nodes) & np.isin(pairs.target, nodes)) for pairs in edges.batches()
    )
    links = subgraph.to_frame().join(points, left_on="source", right_on="node")
    links = links.join(points, left_on="target", right_on="node", suffix="2")
    return links.select("x", "y", "x2", "y2", spoke=(pl.col("rank") == 0) | (pl.col("rank2") == 0))
