"""Maps of sequences whose states are geographic locations."""

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.geo.basemap import PANEL_SIZE, Basemap, Layers, encode_coordinates
from paronym.charts.geo.markers import draw_markers, resolve_marker_overlaps
from paronym.charts.geo.outlines import Outline, read_outline
from paronym.charts.sequences.figure import Panel, SequenceFigure, with_figure_docs
from paronym.charts.style import Style, format_state_labels, format_state_names
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.cluster.centers import find_medoid
from paronym.measures.sequences.states import EncodedSequences
from paronym.options import add_option_docs
from paronym.sequences.groups import GroupBy, SequenceGroups, Sequences, Weight, read_sequence_groups
from paronym.spatial.group_coherence import read_coordinates
from paronym.tables import On, Table, TableLike

MAX_BUBBLES, MAX_PANEL_MARKERS = 1_000, 12
MIN_ARROW_SEGMENT_PIXELS = 36  # Shorter segments get no arrow.
IS_MEDOID = pl.col("trip") == 0


@add_option_docs
def routes(
    clustering: Clustering,
    locations: TableLike,
    *,
    state: str = "name",
    lat: str = "lat",
    lon: str = "lon",
    outline: Outline | None = None,
    examples: int = 15,
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
) -> AltairChart:
    """Map the route of each cluster's medoid, over the routes of a sample of its members.

    Parameters
    ----------
    clustering : Clustering
        A clustering of sequences whose states are locations.
    locations : table
        A row for each location, with its coordinates.
    state : str
        The column of `locations` whose values match the states of the sequences.
    examples : int
        The number of members to draw under each medoid.
    by, weight : column, optional
        A group and a weight for each row, overriding those of `clustering`.
    style : Style, optional
        The labels of the locations.
    {shared}

    Returns
    -------
    Altair chart
        A small map for each cluster, each at its own scale. The medoid's locations are numbered by first visit.
    """
    figure = SequenceFigure.from_groups(read_sequence_groups(clustering, by=by, weight=weight), style)
    points, shapes = _locate_states(figure, locations, state, lat, lon), read_outline(outline)

    def draw_panel(panel: Panel) -> AltairChart:
        if by is None and weight is None:
            medoid = clustering.medoids[panel.group_index]
        else:
            medoid = find_medoid(figure.groups.graph, panel.group.nodes, panel.group.weights)
        nodes = np.append(medoid, panel.group.sample_systematic(examples))
        waypoints = _list_waypoints(figure.groups, nodes).join(points, on="code", maintain_order="left")
        if waypoints.is_empty():
            return theme.make_placeholder("No state of this group has coordinates.")
        # Each panel has its own extent; in a shared one, a short route would shrink to a point.
        basemap = Basemap.from_row_extent(shapes, _filter_central_waypoints(waypoints), points)
        visited = (
            waypoints.filter(IS_MEDOID).unique("code", keep="first", maintain_order=True).with_row_index("rank", 1)
        )
        layers = _draw_route_layers(waypoints, visited.head(MAX_PANEL_MARKERS), basemap)
        return basemap.draw_panel(layers, _make_panel_title(panel, visited))

    return figure.draw_panels(draw_panel, shared_scales=())


def _list_waypoints(groups: SequenceGroups, nodes: np.ndarray) -> pl.DataFrame:
    """Return one row per spell, in order. `trip` is the index in `nodes`, and `code` is the state."""
    spells, _ = EncodedSequences.from_texts(groups.sequences[nodes]).to_spells()
    visits = {"trip": np.arange(len(nodes)).repeat(spells.lengths), "code": spells.states.astype(np.uint32)}
    return pl.DataFrame(visits).with_row_index("step")


def _locate_states(figure: SequenceFigure, locations: TableLike, state: str, lat: str, lon: str) -> pl.DataFrame:
    """Return the `code`, label (`place`), `lat` and `lon` of each state that has coordinates in `locations`."""
    table, states = Table.from_source(locations, "the table of places"), figure.groups.states
    coordinates = read_coordinates(table, lat, lon).with_columns(name=format_state_names(table.get_column(state)))
    coordinates = coordinates.drop_nulls().unique("name", keep="first")
    labels = pl.DataFrame({"name": format_state_names(states), "place": format_state_labels(states, figure.style)})
    points = labels.with_row_index("code").join(coordinates, on="name", maintain_order="left")
    return points.select("code", "place", "lat", "lon")


def _filter_central_waypoints(waypoints: pl.DataFrame) -> pl.DataFrame:
    """Keep the medoid's waypoints, and others between the 35th and 65th percentiles on both axes."""
    is_inside = [axis.is_between(axis.quantile(0.35), axis.quantile(0.65)) for axis in (pl.col("lat"), pl.col("lon"))]
    central = waypoints.filter(IS_MEDOID | pl.all_horizontal(is_inside))
    return central if central.height else waypoints


def _make_panel_title(panel: Panel, markers: pl.DataFrame) -> alt.Title:
    return theme.make_title(panel.name, f"{panel.group.format_size()}\n{_format_marker_legend(markers)}")


def _format_marker_legend(markers: pl.DataFrame) -> str:
    rows = markers["rank", "place"].head(MAX_PANEL_MARKERS).rows()
    entries = [f"{rank}\N{NO-BREAK SPACE}{label}" for rank, label in rows]
    if markers.height > MAX_PANEL_MARKERS:
        entries.append(f"and {markers.height - MAX_PANEL_MARKERS} more")
    return " · ".join(entries)


def _draw_route_layers(waypoints: pl.DataFrame, markers: pl.DataFrame, basemap: Basemap) -> Layers:
    route, member_routes = waypoints.filter(IS_MEDOID), waypoints.filter(~IS_MEDOID)
    members = encode_coordinates(theme.make_chart(member_routes)).encode(detail="trip:N", order="step:Q")
    medoid = encode_coordinates(theme.make_chart(route)).encode(order="step:Q")
    return [
        members.mark_line(color=theme.MUTED_COLOR, strokeWidth=1, opacity=0.6, clip=True),
        medoid.mark_line(color=theme.ACCENT_COLOR, strokeWidth=2.5, strokeJoin="round"),
        _draw_arrows(route, basemap.to_pixels(route, PANEL_SIZE)),
        *draw_markers(theme.make_chart(resolve_marker_overlaps(markers, basemap, PANEL_SIZE)), ["place:N"]),
    ]


def _draw_arrows(route: pl.DataFrame, pixels: np.ndarray) -> alt.Chart:
    """Draw an arrow past the midpoint of each segment, so that those of opposite directions do not overlap."""
    dx, dy = np.diff(pixels, axis=0).T
    step = (pl.col("lon", "lat").shift(-1) - pl.col("lon", "lat") + 180) % 360 - 180
    arrows = route.select(pl.col("lon", "lat") + 0.62 * step).head(len(dx))
    arrows = arrows.with_columns(angle=np.degrees(np.arctan2(dx, -dy)))
    arrows = arrows.filter(np.hypot(dx, dy) >= MIN_ARROW_SEGMENT_PIXELS)
    chart = encode_coordinates(theme.make_chart(arrows)).encode(angle=alt.Angle("angle:Q", scale=None))
    return chart.mark_point(shape="triangle", filled=True, color=theme.ACCENT_COLOR, size=110, opacity=1)


@add_option_docs
@with_figure_docs
def place_heat(
    source: Sequences,
    locations: TableLike,
    *,
    on: On = "sequence",
    state: str = "name",
    lat: str = "lat",
    lon: str = "lon",
    outline: Outline | None = None,
    by: GroupBy = None,
    weight: Weight = None,
    style: Style | None = None,
) -> AltairChart:
    """Map the time spent at each location, as circles whose size and color show its share of all positions.

    Parameters
    ----------
    {figure}
    locations : table
        A row for each location, with its coordinates.
    state : str
        The column of `locations` whose values match the states of the sequences.
    {shared}

    Returns
    -------
    Altair chart
        A map of up to 1,000 of the most visited locations. The clusters of a clustering are pooled, unless it is
        also passed as `by`.
    """
    source = source.source if isinstance(source, Clustering) else source
    figure = SequenceFigure.from_groups(read_sequence_groups(source, on, by, weight), style)
    points, shapes = _locate_states(figure, locations, state, lat, lon), read_outline(outline)
    if points.is_empty() or not figure.panels:
        return theme.make_placeholder("No state has coordinates.")
    top_locations = {
        panel.group_index: _select_top_locations(points, figure.groups.count_states(panel.group).states)
        for panel in figure.panels
    }
    # Fit the extent to 95% of the time, so that rarely visited outliers do not compress the rest.
    share = pl.col("share")
    core = pl.concat(rows.filter(share.cum_sum() - share <= 0.95 * share.sum()) for rows in top_locations.values())
    basemap = Basemap.from_row_extent(shapes, core if core.height else points, points)

    def draw_panel(panel: Panel) -> AltairChart:
        rows = top_locations[panel.group_index]
        is_single_panel = len(top_locations) == 1
        size = basemap.compute_size(theme.CHART_WIDTH) if is_single_panel else PANEL_SIZE
        markers = rows.join(core, on="code", how="semi", maintain_order="left").head(8 if is_single_panel else 3)
        markers = markers.with_row_index("rank", 1)
        marker_layers = draw_markers(theme.make_chart(resolve_marker_overlaps(markers, basemap, size)), ["place:N"])
        layers = [_draw_bubbles(rows, 1600 if is_single_panel else 900), *marker_layers]
        if is_single_panel:
            title = theme.make_title("From the busiest", _format_marker_legend(markers), theme.CHART_WIDTH)
            return basemap.draw_map(layers, theme.CHART_WIDTH, title)
        return basemap.draw_panel(layers, _make_panel_title(panel, markers))

    return figure.draw_panels(draw_panel, shared_scales=("color", "size"))


def _select_top_locations(points: pl.DataFrame, durations: np.ndarray) -> pl.DataFrame:
    rows = points.with_columns(share=durations[points["code"]] / durations.sum()).filter(pl.col("share") > 0)
    return rows.sort("share", "place", descending=True).head(MAX_BUBBLES)


def _draw_bubbles(rows: pl.DataFrame, max_size: int) -> alt.Chart:
    legend = alt.Legend(orient="bottom", format="%", title="Share of all positions", tickCount=3, gradientLength=140)
    chart = encode_coordinates(theme.make_chart(rows))
    return chart.mark_circle(opacity=0.75, stroke="white", strokeWidth=0.5, clip=True).encode(
        size=alt.Size("share:Q", scale=alt.Scale(range=[8, max_size]), legend=legend),
        color=alt.Color("share:Q", scale=alt.Scale(scheme="viridis", reverse=True), legend=legend),
        tooltip=["place:N", alt.Tooltip("share:Q", format=".1%")],
    )
