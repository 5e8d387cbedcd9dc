"""`pn.dashboard`: a report on any table of names or of sequences."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from paronym import charts
from paronym.charts.geo.outlines import Outline
from paronym.cluster import Clustering
from paronym.cluster.dbscan import dbscan
from paronym.cluster.kmedoids.fitting import kmedoids
from paronym.errors import InvalidParameterError, advise_on_pair_limit
from paronym.graph.all_pairs import all_pairs
from paronym.graph.builder import edges
from paronym.joins.thresholds import limits
from paronym.measures import Measure
from paronym.nodes import Comparison, Nodes, read_nodes, resolve_measure
from paronym.normalization import Rules
from paronym.options import add_option_docs
from paronym.pages.formatting import describe_measure, format_count, format_percent
from paronym.pages.page import Page
from paronym.pages.sections import results
from paronym.pages.sections.row_counts import (
    RowCount,
    add_row_counts,
    count_rows_by_outcome,
    describe_cluster_sizes,
    describe_nodes,
)
from paronym.pages.sections.spatial import SpatialSections
from paronym.pages.widgets.explorer import Explorer
from paronym.tables import On, Table, TableLike
lazy from paronym.knn import KNN, split

MAX_TRAINING_ROWS, MAX_TEST_ROWS = 300_000, 10_000
MAX_LIMITS_SAMPLE_SIZE = 5_000  # The `sample` passed to `limits`.
MAX_SEQUENCE_COMPARISONS = 20_000_000  # Bounds the sample size times the number of distinct sequences.


@dataclass(frozen=True)
class DashboardInput:
    """The column that a dashboard reports on, and its comparison options."""

    table: Table
    on: On
    measure: Measure
    normalize: str | Rules
    weight: str | None
    nodes: Nodes

    @property
    def options(self) -> dict[str, Any]:
        return {"on": self.on, "measure": self.measure, "normalize": self.normalize}


@add_option_docs
def dashboard(
    table: TableLike,
    *,
    on: On,
    measure: str | Measure | None = None,
    normalize: str | Rules = "fold",
    max_distance: float | None = None,
    k: int | Iterable[int] | None = None,
    weight: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    outline: Outline | None = None,
    label: str | None = None,
    title: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Page:
    """Create a report on a column of names or sequences, as a self-contained HTML page.

    For names, the page has a nearest-neighbor explorer, charts for choosing `max_distance`, and
    clusters. For sequences, it has clusters with their descriptions and plots.

    Parameters
    ----------
    table : table
        A frame of Polars, pandas, Arrow or DuckDB, a dict of columns, or the path of a file.
    max_distance : float, optional
        For names, the maximum distance of a pair in the clustering. By default, it is chosen from the data.
    k : int or list of int, optional
        The number of clusters for k-medoids, or several to try. Without it, names are clustered by DBSCAN,
        and for sequences 2 to 8 are tried.
    lat, lon : str, optional
        The columns of latitudes and longitudes, in degrees. With them, names are shown on maps.
    label : str, optional
        A column to predict from the values. The page then shows the accuracy on held-out rows.
    title : str, optional
        The main heading. By default, it names the column.
    out : path, optional
        An HTML file to write the page to.
    {shared}

    Returns
    -------
    Page
        The report, which a notebook displays inline. More sections can be added to it.

    Examples
    --------
    >>> import paronym as pn
    >>> page = pn.dashboard({"town": ["Lyon", "Lyons", "Nice"]}, on="town", out="towns.html")
    >>> page.title
    'Which values of “town” are alike?'
    """
    if (lat is None) != (lon is None):
        raise InvalidParameterError(f"a map needs both lat and lon, but got {lat=} and {lon=}; pass both or neither")
    table = Table.from_source(table)
    resolved_measure = resolve_measure(table, on, measure)
    nodes = read_nodes(table, Comparison(on=on, measure=resolved_measure, normalize=normalize))
    inputs, values = DashboardInput(table, on, resolved_measure, normalize, weight, nodes), table.read_values(on)
    if label is not None:
        table.get_column(label)  # Fail early if the column is missing.
    measure_text = f" Values are compared by {describe_measure(resolved_measure)}." if len(nodes) > 1 else ""
    page = Page(title or f"Which values of “{values.name}” are alike?", describe_nodes(nodes) + measure_text)
    if not len(nodes):
        page.section("Nothing to compare", "The column is empty, so there are no pairs and no clusters.")
        row_counts = count_rows_by_outcome(nodes)
    elif values.dtype == pl.List:
        row_counts = _add_sequence_sections(page, inputs, k)
    else:
        spatial = SpatialSections(table, lat, lon, outline) if lat and lon else None
        row_counts = _add_name_sections(page, inputs, max_distance, k, spatial)
    if len(nodes) and label is not None:
        row_counts += _add_prediction(page, inputs, label, is_measure_given=measure is not None)
    add_row_counts(page, row_counts)
    if out is not None:
        page.save(out)
    return page


def _add_sequence_sections(page: Page, inputs: DashboardInput, k: int | Iterable[int] | None) -> list[RowCount]:
    node_count = len(inputs.nodes)
    pairs = all_pairs(inputs.table, **inputs.options, weight=inputs.weight)
    clustering = kmedoids(pairs, k=k or range(min(2, node_count), min(8, node_count) + 1))
    results.add_sequences(page, clustering)
    sample_size = max(50, min(MAX_LIMITS_SAMPLE_SIZE, MAX_SEQUENCE_COMPARISONS // node_count))
    _add_limits(page, inputs, limits(inputs.table, **inputs.options, sample=sample_size), sample_size)
    return count_rows_by_outcome(inputs.nodes, clustering)


def _add_name_sections(
    page: Page,
    inputs: DashboardInput,
    max_distance: float | None,
    k: int | Iterable[int] | None,
    spatial: SpatialSections | None,
) -> list[RowCount]:
    thresholds = limits(inputs.table, **inputs.options, numbers="ignore", sample=MAX_LIMITS_SAMPLE_SIZE)
    note = ""
    if max_distance is None:
        max_distance = _choose_max_distance(thresholds, share=0.5 if k else 0.2)
        note = "The limit was chosen from the distances above. " if max_distance else ""
    with advise_on_pair_limit("decrease max_distance"):
        graph = edges(inputs.table, **inputs.options, weight=inputs.weight, max_distance=max_distance)
    clustering = kmedoids(graph, k=k) if k else dbscan(graph, min_size=2)

    options: dict[str, Any] = {
        "on": inputs.on,
        "normalize": inputs.normalize,
        **(spatial.map_options if spatial else {}),
    }
    explorer = Explorer(inputs.table, measures=[inputs.measure], clustering=clustering, **options)
    page.section("Explore", "Type or pick a name to see its other spellings, and up to 10 of its nearest.", explorer)
    _add_limits(page, inputs, thresholds, MAX_LIMITS_SAMPLE_SIZE)
    pairs = format_count(graph.count, "pair of distinct values lies", "pairs of distinct values lie")
    lead = f"{pairs if graph.count else 'There are no pairs of distinct values'} within {max_distance:g} of each other."
    _add_clusters(page, clustering, lead, note, is_kmedoids=bool(k))
    row_counts = count_rows_by_outcome(inputs.nodes, clustering) + explorer.row_counts
    return row_counts + _add_maps(page, inputs, clustering, spatial) if spatial else row_counts


def _choose_max_distance(thresholds: pl.DataFrame, share: float) -> float:
    """Return the smallest positive limit that matches `share` of the values that have any match."""
    candidates = thresholds.filter(pl.col("limit") > 0, pl.col("matched") >= share * pl.col("matched").max())
    return candidates["limit"][0] if candidates.height else 0.0


def _add_limits(page: Page, inputs: DashboardInput, thresholds: pl.DataFrame, sample_size: int) -> None:
    if (node_count := len(inputs.nodes)) > 1:
        scope = (
            f"All {node_count:,}" if node_count <= sample_size else f"A random {sample_size:,} of the {node_count:,}"
        )
        results.add_limits(page, thresholds, f"{scope} distinct values were tried, each against all the others.")


def _add_clusters(page: Page, clustering: Clustering, lead: str, note: str, is_kmedoids: bool) -> None:
    if is_kmedoids:
        finding = results.summarize_clustering(clustering)
        note += f"A value joins the nearest of the most typical ones. {results.SILHOUETTE_NOTE}"
    else:
        finding = describe_cluster_sizes(clustering)
        note += "A cluster is two or more rows that such pairs, or equal values, link together."
    figures = [results.build_members_table(clustering), charts.cluster_sizes(clustering)] if clustering.k else []
    note += " The 20 largest are shown." if clustering.k > 20 else ""
    page.section("Clusters", f"{lead} {finding}", *figures, note=note)


def _add_maps(page: Page, inputs: DashboardInput, clustering: Clustering, spatial: SpatialSections) -> list[RowCount]:
    is_used = inputs.nodes.row_nodes.is_not_null()
    missing_count = spatial.count_missing_coordinates(is_used)
    if missing_count == is_used.sum():
        page.section("On the map", "There is no map: the coordinates are missing from every row that has a value.")
    else:
        spatial.add_clusters(page, clustering, spatial.compute_cluster_coherence(clustering))
        spatial.add_affixes(page, inputs.on, inputs.normalize)
    return [("On no map, as they have no coordinates", missing_count)]


def _add_prediction(page: Page, inputs: DashboardInput, label: str, is_measure_given: bool) -> list[RowCount]:
    heading, is_used = f"Predicting “{label}”", inputs.nodes.row_nodes.is_not_null()
    rows = pl.DataFrame({"value": inputs.table.read_values(inputs.on), "label": inputs.table.read_keys(label)[0]})
    rows = rows.filter(is_used, pl.col("label").cast(pl.String).is_in(["", "NaN"]).not_())
    row_counts = [("Left out of the prediction, as they have no label", int(is_used.sum()) - rows.height)]
    train, test = split(rows, on="value", fractions=(0.8, 0.2), normalize=inputs.normalize)
    if min(train.height, test.height) < 2:
        page.section(heading, "Too few different values have a label to learn from some and to test on others.")
        return row_counts
    train, test = _sample_rows(train, MAX_TRAINING_ROWS), _sample_rows(test, MAX_TEST_ROWS)

    # KNN compares one column, so it cannot use a multi-column measure.
    measure = inputs.measure if is_measure_given and inputs.measure.uses_only_on_column else "auto"
    model = KNN(measure=measure, normalize=inputs.normalize).fit(train["value"], train["label"])
    evaluation = model.evaluate(test["value"], test["label"])
    baseline = (test["label"] == train["label"].mode().sort()[0]).sum() / test.height
    examples = test.unique("value", keep="first", maintain_order=True).head(3)
    predictions = model.top(examples["value"])
    page.section(
        heading,
        "For values that it has never seen, "
        f"the prediction is right {format_percent(evaluation.accuracy, 1)} of the time. "
        f"Always giving the commonest label would be right {format_percent(baseline, 1)} of the time.",
        charts.probabilities(predictions.with_columns(truth=examples["label"].gather(predictions["row"]))),
        note=f"Learned from {train.height:,} rows and tested on {test.height:,}, drawn at random with no value on both "
        f"sides. Here, a value's neighbours are found by {describe_measure(model.model_.measure)}.",
    )
    results.add_evaluation(page, evaluation)
    unused_count = rows.height - train.height - test.height
    return [*row_counts, ("Left out of the prediction by its sampling", unused_count)] if unused_count else row_counts


def _sample_rows(rows: pl.DataFrame, max_rows: int) -> pl.DataFrame:
    if rows["value"].dtype != pl.String:  # Sequences are slower to compare.
        max_rows //= 10
    return rows.sample(min(rows.height, max_rows), seed=0)
