"""Point maps of a table's rows: by cluster, by affix, or by distance to a query name."""

from collections.abc import Iterable

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.clusters import format_cluster_names
from paronym.charts.geo.basemap import Basemap, encode_coordinates
from paronym.charts.geo.markers import draw_markers, resolve_marker_overlaps
from paronym.charts.geo.outlines import Outline, read_outline
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.errors import InvalidParameterError, advise_on_pair_limit, check_positive_int
from paronym.graph.builder import edges
from paronym.io.interchange import ColumnLike
from paronym.measures import Measure
from paronym.normalization import Rules
from paronym.normalization import normalize as normalize_names
from paronym.options import add_option_docs
from paronym.pairs import select_k_nearest
from paronym.spatial import coherence
from paronym.spatial.group_coherence import read_coordinates, read_group_labels, select_separated_groups
from paronym.tables import On, Table, TableLike

MAX_MAP_POINTS, MAX_PANEL_POINTS = 8_000, 2_000
MAX_MARKERS_PER_NAME = 20


@add_option_docs
def cluster_map(
    groups: Clustering | ColumnLike | str | pl.Expr,
    table: TableLike,
    *,
    lat: str = "lat",
    lon: str = "lon",
    outline: Outline | None = None,
    clusters: Iterable[object] | None = None,
    n: int = 7,
    name: str | None = None,
) -> AltairChart:
    """Map the rows of selected clusters. Clicking a legend entry highlights its cluster.

    Parameters
    ----------
    groups : Clustering, column, str or expression
        A clustering of `table`, or a label for each row: the labels, their column's name or an expression.
        For Boolean labels, the true rows are shown.
    table : table
        The rows, with their coordinates.
    clusters : list, optional
        The labels of the clusters to show.
    n : int
        Without `clusters`, the number to show: the most localized, skipping any that overlaps an earlier one.
    name : str, optional
        The column that names a row in its tooltip. By default, the column that was clustered.
    {shared}

    Returns
    -------
    Altair chart
        A map with a dot for each row, or for a random sample of 8,000 if there are more.
    """
    table = Table.from_source(table)
    labels = read_group_labels(table, groups)
    clustering = groups if isinstance(groups, Clustering) else None
    if clustering and name is None and clustering.source.sources.on in table.frame.columns:
        name = str(clustering.source.sources.on)
    names = theme.format_labels(labels if name is None else table.get_column(name))
    rows = read_coordinates(table, lat, lon).with_columns(name=names, label=labels).drop_nulls(["lat", "lon"])
    if rows.is_empty():
        return theme.make_placeholder("No row has coordinates.")

    is_boolean = labels.dtype == pl.Boolean
    if clusters is None and is_boolean:
        clusters = [True]
    elif clusters is None:
        clusters = select_separated_groups(coherence(table, labels, lat=lat, lon=lon, permutations=199), n)
    selected = pl.Series(list(clusters), dtype=labels.dtype).unique(maintain_order=True)
    titles = format_cluster_names(clustering.sizes).gather(selected) if clustering else theme.format_labels(selected)
    legend = pl.DataFrame({"label": selected, "group": titles})
    points = rows.join(legend, on="label", maintain_order="left").drop("label")
    if points.is_empty():
        return theme.make_placeholder("There is no cluster to show.")

    dots = _draw_points(points, 9 if points.height > 3_000 else 22 if points.height > 200 else 70, MAX_MAP_POINTS)
    if is_boolean:
        dots = dots.encode(color=alt.value(theme.PRIMARY_COLOR), tooltip="name:N")
    else:
        dots = _encode_groups(dots, titles.to_list(), "Cluster and its most typical value" if clustering else None)
    title = None
    if points.height > MAX_MAP_POINTS:
        title = theme.make_title("", f"A random {MAX_MAP_POINTS:,} of {points.height:,} rows")
    return Basemap.from_full_extent(read_outline(outline), rows).draw_map([dots], theme.CHART_WIDTH, title)


def _encode_groups(dots: alt.Chart, groups: list[str], title: str | None) -> alt.Chart:
    selection = alt.selection_point(fields=["group"], bind="legend")
    opacity = alt.when(selection).then(alt.value(0.85)).otherwise(alt.value(0.06))
    encodings = theme.encode_color_and_shape("group", groups, title)
    return dots.encode(opacity=opacity, tooltip=["name:N", "group:N"], **encodings).add_params(selection)


@add_option_docs
def affix_map(
    affixes: pl.DataFrame,
    table: TableLike,
    *,
    on: On,
    lat: str = "lat",
    lon: str = "lon",
    normalize: str | Rules = "fold",
    outline: Outline | None = None,
    n: int = 6,
) -> AltairChart:
    """Map the names that have each of the top prefixes and suffixes.

    Parameters
    ----------
    affixes : polars.DataFrame
        The result of `pn.affixes`. Pass the same `table`, `on` and `normalize` as in that call.
    table : table
        The names, with their coordinates.
    on : str or list of str
        The column of names.
    n : int
        The number of leading rows of `affixes` to map.
    {shared}

    Returns
    -------
    Altair chart
        A small map for each affix.
    """
    table, shapes = Table.from_source(table), read_outline(outline)
    rows = read_coordinates(table, lat, lon).with_columns(name=table.read_values(on)).drop_nulls()
    names = rows.select(normalize_names("name", normalize)).to_series()
    maps = []
    for affix in affixes.head(n).iter_rows(named=True):
        has_affix = names.str.starts_with if affix["kind"] == "prefix" else names.str.ends_with
        points = rows.filter(has_affix(affix["text"]))
        subtitle = f"{affix['size']:,} rows, half within {affix['radius_km']:.0f} km"
        if points.height > MAX_PANEL_POINTS:
            subtitle += f"; a random {MAX_PANEL_POINTS:,} are drawn"
        dots = _draw_points(points, size=14, max_points=MAX_PANEL_POINTS)
        dots = dots.encode(color=alt.value(theme.PRIMARY_COLOR), tooltip="name:N")
        title = theme.make_title(affix["affix"], subtitle)
        maps.append(Basemap.from_full_extent(shapes, rows).draw_map([dots], theme.PANEL_WIDTH, title))
    return theme.concat_panels(maps) if maps else theme.make_placeholder("No prefix or suffix is common enough to map.")


@add_option_docs
def lookalike_map(
    name: str,
    table: TableLike,
    *,
    on: On,
    n: int = 10,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    lat: str = "lat",
    lon: str = "lon",
    outline: Outline | None = None,
) -> AltairChart:
    """Map the nearest neighbors of a name, numbered by rank.

    Parameters
    ----------
    name : str
        The query name. If `table` contains it, its rows are drawn in rose.
    table : table
        The names, with their coordinates.
    n : int
        The number of neighbors to show. Each row is marked with its name's rank, up to 20 rows per name.
    {shared}

    Returns
    -------
    Altair chart
        A map, under a list of the names with their distances.
    """
    check_positive_int("n", n)
    table = Table.from_source(table)
    with advise_on_pair_limit("decrease n"):
        graph = edges({"name": [name]}, table, on="name", right_on=on, measure=measure, normalize=normalize, k=n + 1)
    if not len(graph.sources):
        raise InvalidParameterError(f"name={name!r} is empty after normalization; change name or normalize")
    pairs, nodes = graph.collect(), graph.targets
    is_exact = (nodes.texts.text.gather(pairs.target) == graph.sources.texts.text[0]).to_numpy()
    exact, neighbors = pairs.select_rows(is_exact), select_k_nearest(pairs.select_rows(~is_exact), n, "first", None)
    ranks = pl.DataFrame(
        {
            "node": np.append(exact.target, neighbors.target),
            "rank": np.append(np.zeros(len(exact.target), int), np.arange(len(neighbors.target)) + 1),
            "distance": np.append(exact.distance, neighbors.distance),
        }
    )
    names = theme.format_labels(table.read_values(on))
    rows = read_coordinates(table, lat, lon).with_columns(name=names, node=nodes.row_nodes)
    if rows.drop_nulls(["lat", "lon"]).is_empty():
        return theme.make_placeholder("No row has coordinates.")
    matches = ranks.join(rows, on="node", maintain_order="left_right")
    markers = matches.drop_nulls().filter(pl.int_range(pl.len()).over("node") < MAX_MARKERS_PER_NAME)

    basemap = Basemap.from_full_extent(read_outline(outline), rows)
    markers = resolve_marker_overlaps(markers, basemap, basemap.compute_size(theme.CHART_WIDTH))
    legend = " · ".join(map(_format_legend_entry, matches.partition_by("node")))
    subtitle = legend or "No name has anything in common with it."
    title = theme.make_title(f"Names like {name}", subtitle, theme.CHART_WIDTH)
    return basemap.draw_map(draw_markers(theme.make_chart(markers), ["name:N"]), theme.CHART_WIDTH, title)


def _format_legend_entry(rows: pl.DataFrame) -> str:
    """Format one name's legend entry, with no-break spaces so that it stays on one line."""
    rank, name, distance = rows.select("rank", "name", "distance").row(0)
    details = [f"{distance:.2f}"] if rank else ["in rose" if rows.drop_nulls().height else "itself"]
    if rows.height > 1:
        details.append(f"{rows.height:,} places")
    if missing_count := rows.height - rows.drop_nulls().height:
        details.append(f"{missing_count:,} with no coordinates")
    return f"{rank or ''} {name} ({', '.join(details)})".strip().replace(" ", "\N{NO-BREAK SPACE}")


def _draw_points(rows: pl.DataFrame, size: int, max_points: int) -> alt.Chart:
    if rows.height > max_points:
        rows = rows.sample(max_points, seed=0)
    chart = theme.make_chart(rows.with_columns(pl.col("lat", "lon").round(4)))
    return encode_coordinates(chart).mark_point(size=size, filled=True, opacity=0.7)
