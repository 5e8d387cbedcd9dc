"""The name explorer: precomputed nearest-neighbor lists, packed as 16-bit integers for the page."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import altair as alt
import numpy as np
import polars as pl

from paronym.charts import theme
from paronym.charts.clusters import format_cluster_names
from paronym.charts.export import to_vega_lite
from paronym.charts.geo.basemap import Basemap, encode_coordinates
from paronym.charts.geo.markers import draw_markers
from paronym.charts.geo.outlines import Outline, read_outline
from paronym.charts.neighbors import compute_radial_layout, draw_neighbor_graph
from paronym.charts.theme import AltairChart
from paronym.cluster import Clustering
from paronym.errors import InvalidDataError, InvalidParameterError, LimitExceededError
from paronym.graph import find_edges
from paronym.measures import Blend, Measure, parse_measure
from paronym.measures.columns import ColumnSpec
from paronym.nodes import Comparison, Nodes, read_nodes, resolve_measure
from paronym.normalization import Rules
from paronym.normalization.steps import LETTER_EXPANSIONS
from paronym.options import add_option_docs
from paronym.pages.formatting import format_count
from paronym.pages.widgets.blend_neighbors import find_neighbors_by_blend
from paronym.pairs import Pairs, compute_ranks
from paronym.search import Neighborhood, SearchQuery
from paronym.spatial.group_coherence import read_coordinates
from paronym.tables import On, Table, TableLike

NEIGHBOR_COUNT = 10
UINT16_SENTINEL = 65_535  # Marks an absent node or neighbor.
MAX_EXPLORER_ITEMS, EXPLORER_SAMPLE_SIZE = 40_000, 5_000
MAX_LISTED_MEMBERS = 30  # Per cluster button.


@add_option_docs
class Explorer:
    """A figure for `Page.section` that shows the 10 nearest neighbors of a selected name, on a map or as a graph.

    Parameters
    ----------
    table : table
        A frame of Polars, pandas, Arrow or DuckDB, a dict of columns, or the path of a file.
    measures : list of str or Measure
        The measures that the reader can choose from. Several become the stops of a slider.
    slider : pair of str
        The labels of the slider's two ends.
    switched : list of str or Measure
        For each stop of the slider, the measure to use when the switch is on. Without it, there is no switch.
    switch : str
        The label of the switch.
    lat, lon : str, optional
        The columns of latitudes and longitudes, in degrees. With them, the names are shown on a map.
    detail : str, optional
        A column that distinguishes rows with the same name, such as a town's region.
    clustering : Clustering, optional
        A clustering of the same table. Its clusters become buttons that highlight their members.
    clusters : list of int
        The clusters that get a button. By default, the 20 largest.
    start : str, optional
        The name to show first. By default, one that has close neighbors.
    {shared}

    Attributes
    ----------
    note : str
        A sentence that says how the names were sampled, if there were over 40,000. Otherwise it is empty.
        The explorer shows it too.

    Examples
    --------
    >>> import paronym as pn
    >>> explorer = pn.pages.Explorer({"name": ["Lyon", "Lyons", "Nice"]}, on="name")
    >>> page = pn.Page("Towns").section("Explore", "Type a name.", explorer)
    """

    def __init__(
        self,
        table: TableLike,
        *,
        on: On,
        measures: Sequence[str | Measure | None] = (None,),
        slider: tuple[str, str] = ("", ""),
        switched: Sequence[str | Measure] = (),
        switch: str = "",
        normalize: str | Rules = "fold",
        lat: str | None = None,
        lon: str | None = None,
        outline: Outline | None = None,
        detail: str | None = None,
        clustering: Clustering | None = None,
        clusters: Sequence[int] = range(20),
        start: str | None = None,
    ) -> None:
        table = Table.from_source(table)
        if isinstance(measures, str | Measure) or not measures:
            raise InvalidParameterError(f'{measures=} must be a non-empty list, such as ["osa"]')
        all_measures = [resolve_measure(table, on, measure) for measure in (*measures, *switched)]
        if len(switched) not in (0, len(measures)):
            raise InvalidParameterError(f"{switched=} must have the same length as measures, {len(measures)}")
        points = _read_optional_coordinates(table, lat, lon)
        has_map = not points.drop_nulls().is_empty()
        nodes = _read_nodes_for_measures(table, on, all_measures, normalize)
        sources = _sample_source_nodes(nodes)
        lists = NeighborLists(nodes, sources, _find_neighbors_by_measure(nodes, all_measures, sources))

        attributes = points.with_columns(
            pl.col("lat", "lon").round(4),
            name=_to_display_text(table.read_values(on)),
            detail=_to_display_text(table.get_column(detail)) if detail else None,
            twins=nodes.expand_to_rows(_find_canonical_nodes(nodes, (ColumnSpec(),)), "twins"),
            cluster=clustering.labels if clustering else None,
        )
        is_by_row = nodes.row_counts.sum() <= MAX_EXPLORER_ITEMS
        items = lists.build_items(attributes, ["name", "detail", "lat", "lon"] if is_by_row else ["name"])
        self.row_counts, notes = _describe_excluded_rows(nodes, sources)
        if has_map and not is_by_row and items["rows"].sum() > items.height:
            notes.append("Rows that have the same spelling are shown once, at the place of the first.")
        elif has_map and (missing := items.filter(pl.any_horizontal(pl.col("lat", "lon").is_null()))["rows"].sum()):
            rows_text = format_count(int(missing), "row has", "rows have")
            notes.append(f"{rows_text} no coordinates, and cannot be on the map.")
        self.note = notes[0] if len(sources) < len(nodes) else ""

        start_index = items.filter(pl.col("node") < len(sources))["name"].index_of(start) if start else None
        if has_map:
            chart = _draw_explorer_map(points, outline)
        else:
            chart = draw_neighbor_graph(_make_named_data_chart("near"), _make_named_data_chart("links"))

        # Read by explorer.js.
        self.payload: dict[str, object] = {
            "k": NEIGHBOR_COUNT,
            "scale": lists.distance_scale,
            "listed": len(sources),
            "start": items["node"].index_of(lists.choose_start_node()) if start_index is None else start_index,
            "map": has_map,
            "stops": len(measures),
            "slider": slider,
            "switch": switch,
            "detail": detail,
            "sample": self.note,
            "notes": " ".join(notes),
            "letters": LETTER_EXPANSIONS,
            "ring": compute_radial_layout(NEIGHBOR_COUNT).tolist(),
            "items": items.to_dict(as_series=False),
            "clusters": [_build_cluster_button(clustering, i) for i in clusters if clustering and i < clustering.k],
            "chart": to_vega_lite(chart),
            "settings": list(map(lists.pack_neighbors, all_measures, lists.neighbors, strict=False)),
        }


@dataclass(frozen=True)
class NeighborLists:
    """The nodes embedded in the page, reindexed: `sources` first, then the other nodes in their neighbor lists."""

    nodes: Nodes
    sources: np.ndarray
    neighbors: list[Pairs]  # One per measure.

    @cached_property
    def page_indices(self) -> np.ndarray:
        """Each node's index in the page, or `UINT16_SENTINEL` if it is not embedded."""
        neighbors = np.concatenate([pairs.target for pairs in self.neighbors])
        embedded = np.concatenate([self.sources, np.setdiff1d(neighbors, self.sources)])
        indices = np.full(len(self.nodes), UINT16_SENTINEL, np.uint16)
        indices[embedded] = np.arange(len(embedded))
        return indices

    @cached_property
    def distance_scale(self) -> int:
        """The factor applied before rounding: 100 if the scaled distances fit in 16 bits, and otherwise 1."""
        return 100 if max(pairs.distance.max(initial=0) for pairs in self.neighbors) < 650 else 1

    def build_items(self, attributes: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        """Build the searchable items: the rows of the embedded nodes, grouped by `keys`.

        Items are sorted by node, and a node's first item has its most frequent spelling.
        """
        is_first = pl.col("row").is_in(pl.Series(self.nodes.find_representative_rows()).implode())
        rows = attributes.with_columns(node=self.nodes.expand_to_rows(self.page_indices, "node")).with_row_index("row")
        rows = rows.filter(pl.col("node") != UINT16_SENTINEL).sort("node", ~is_first, "row").drop("row")
        return rows.group_by("node", *keys, maintain_order=True).agg(pl.all().first(), rows=pl.len())

    def choose_start_node(self) -> int:
        """Choose the source of the pair at the 5th percentile of distance."""
        pairs = self.neighbors[0]
        if not len(pairs.source):
            return 0
        pair_index = np.argsort(pairs.distance)[len(pairs.source) // 20]
        return int(self.page_indices[pairs.source[pair_index]])

    def pack_neighbors(self, measure: Measure, pairs: Pairs) -> dict[str, object]:
        distances = (pairs.distance * self.distance_scale).round().clip(0, UINT16_SENTINEL)
        return {
            "measure": str(measure),
            "byName": measure.uses_only_on_column,
            "neighbors": self._encode_base64(pairs, self.page_indices[pairs.target]),
            "distances": self._encode_base64(pairs, distances),
        }

    def _encode_base64(self, pairs: Pairs, values: np.ndarray) -> str:
        """Encode `NEIGHBOR_COUNT` uint16 `values` per source node, compressed with zlib."""
        by_node = np.full((len(self.nodes), NEIGHBOR_COUNT), UINT16_SENTINEL, "<u2")
        by_node[pairs.source, compute_ranks(pairs, None)] = values
        return base64.b64encode(zlib.compress(by_node[self.sources].tobytes())).decode()


def _to_display_text(column: pl.Series) -> pl.Series:
    return column if column.dtype == pl.String else theme.format_labels(column)


def _read_optional_coordinates(table: Table, lat: str | None, lon: str | None) -> pl.DataFrame:
    if lat and lon:
        return read_coordinates(table, lat, lon)
    return pl.DataFrame(schema={"lat": float, "lon": float}).clear(table.frame.height)


def _read_nodes_for_measures(table: Table, on: On, measures: list[Measure], normalize: str | Rules) -> Nodes:
    """Read nodes with every column that `measures` use. A leading placeholder term makes `on` the first column."""
    terms = ((1.0, parse_measure("hamming")), *(term for measure in measures for term in measure.terms))
    nodes = read_nodes(table, Comparison(on=on, measure=Blend(terms), normalize=normalize))
    if not len(nodes):
        raise InvalidDataError(f'column "{on}" of {table.name} has only blank values')
    return nodes


def _sample_source_nodes(nodes: Nodes) -> np.ndarray:
    if len(nodes) <= MAX_EXPLORER_ITEMS:
        return np.arange(len(nodes), dtype=np.uint32)
    return np.sort(np.random.default_rng(0).choice(len(nodes), EXPLORER_SAMPLE_SIZE, replace=False)).astype(np.uint32)


def _describe_excluded_rows(nodes: Nodes, sources: np.ndarray) -> tuple[list[tuple[str, int]], list[str]]:
    """Describe the rows that are not searchable, as row counts and as notes for the search box."""
    row_counts, notes = [], []
    if len(sources) < len(nodes):
        row_counts.append(("Outside the explorer's sample", int(np.delete(nodes.row_counts, sources).sum())))
        sample_text = f"A random {len(sources):,} of the {len(nodes):,} distinct values"
        notes.append(f"{sample_text} can be looked up; their neighbours come from all.")
    if blank_count := nodes.row_nodes.null_count():
        notes.append(f"{format_count(blank_count, 'row is', 'rows are')} blank, and cannot be looked up.")
    return row_counts, notes


def _find_canonical_nodes(nodes: Nodes, columns: tuple[ColumnSpec, ...]) -> np.ndarray:
    """Return, for each node, the first node that equals it in `columns`."""
    frame = pl.DataFrame({str(n): key for n, key in enumerate(nodes.columns.to_sort_keys(columns))})
    return frame.with_row_index().select(pl.col("index").min().over(frame.columns)).to_series().to_numpy()


def _find_neighbors_by_measure(nodes: Nodes, measures: list[Measure], sources: np.ndarray) -> list[Pairs]:
    if len(measures) == 1:
        neighborhood = Neighborhood(k=NEIGHBOR_COUNT, ties="first")
        query = SearchQuery.from_nodes(nodes, nodes, neighborhood, scorer=nodes.fit_scorer(measures[0]))
        return [find_edges(query, sources=sources).collect()]
    if len(nodes) > MAX_EXPLORER_ITEMS:
        raise LimitExceededError(
            f"several measures require scoring all pairs, which is limited to {MAX_EXPLORER_ITEMS:,} distinct values, "
            f"but table has {len(nodes):,}; pass one measure or fewer rows"
        )
    canonical_nodes = [_find_canonical_nodes(nodes, measure.columns) for measure in measures]
    return find_neighbors_by_blend(nodes, measures, canonical_nodes, NEIGHBOR_COUNT)


def _build_cluster_button(clustering: Clustering, cluster: int) -> dict[str, object]:
    members = clustering.ranked[clustering.node_labels[clustering.ranked] == cluster]
    row_count = int((clustering.labels == cluster).sum())
    size_text = f"{format_count(row_count, 'row')}, with {format_count(len(members), 'distinct value')}."
    if len(members) > MAX_LISTED_MEMBERS:
        size_text += f" The {MAX_LISTED_MEMBERS} most typical:"
    name = format_cluster_names(clustering.sizes[[cluster]])[0]
    spellings = clustering.source.sources.get_spellings(members[:MAX_LISTED_MEMBERS])
    return {"cluster": cluster, "name": name, "size": size_text, "members": _to_display_text(spellings).to_list()}


def _make_named_data_chart(name: str) -> alt.Chart:
    """Create a chart whose data set `name` is supplied by explorer.js."""
    return alt.Chart(alt.NamedData(name))


def _draw_explorer_map(points: pl.DataFrame, outline: Outline | None) -> AltairChart:
    all_points, members = (encode_coordinates(_make_named_data_chart(name)) for name in ("all", "members"))
    tooltip, size = alt.Tooltip("label:N", title="name"), 5 if points.height > 3_000 else 25
    layers = [
        all_points.mark_square(size=size, color=theme.MUTED_COLOR, opacity=0.6).encode(tooltip=[tooltip]),
        members.mark_circle(size=24, color=theme.PALETTE[2], opacity=0.9).encode(tooltip=[tooltip]),
        *draw_markers(_make_named_data_chart("near"), [tooltip]),
    ]
    # `all_points` already draws the background points.
    basemap = replace(Basemap.from_full_extent(read_outline(outline), points), background_points=None)
    return basemap.draw_map(layers, theme.CHART_WIDTH + 20)
