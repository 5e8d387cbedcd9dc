"""Deduplication: cluster the rows of one table by match probability or by distance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError
from paronym.io.interchange import append_columns
from paronym.joins.leader_clustering import dedupe_by_distance, label_clusters_by_size
from paronym.measures import Measure
from paronym.nodes import Comparison, Nodes
from paronym.normalization import Rules
from paronym.options import MemoryLimit, Numbers, Route, add_option_docs
from paronym.pairs import Pairs, concat_ranges
from paronym.record_linkage import MatchModel
from paronym.record_linkage.clustering import cluster_records
from paronym.record_linkage.labels import warn_of_overruled
from paronym.record_linkage.matching import check_min_probability
from paronym.record_linkage.model import apply_model
from paronym.record_linkage.pipeline import LinkageOptions, score_tables
from paronym.record_linkage.records import Records
from paronym.runtime.parallel import ExecutorLike
from paronym.search import Execution
from paronym.tables import By, On, Table, TableLike


@add_option_docs
def dedupe(
    table: TableLike,
    *,
    on: On | None = None,
    types: Mapping[str, str] | None = None,
    null_values: Sequence[str] = (),
    must_agree: On = (),
    normalize: str | Rules = "fold",
    by: By = None,
    weight: str | None = None,
    min_probability: float = 0.5,
    model: MatchModel | None = None,
    labels: TableLike | None = None,
    max_distance: float | None = None,
    measure: str | Measure | None = None,
    numbers: Numbers = "match",
    route: Route = "auto",
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
) -> pl.DataFrame:
    """Assign each row to a cluster of its duplicates.

    Without `max_distance`, it learns match probabilities from the table, as `pn.match` does, and merges two
    clusters while the mean probability between them is at least `min_probability`.

    With `max_distance`, values are visited by descending weight. A value joins the nearest canonical value within
    that distance, or else becomes canonical. `measure`, `numbers` and `route` apply only in this mode.

    Parameters
    ----------
    table : table
        A frame of Polars, pandas, Arrow or DuckDB, a dict of columns, or the path of a file.
    on : str or list of str
        The columns to compare: one by one, or with `max_distance` as one value joined by spaces.
    max_distance : float, optional
        The maximum distance from a value to its canonical value. `pn.limits` helps to choose it.
    {shared}

    Returns
    -------
    polars.DataFrame
        The table with `cluster` (numbered by descending size) and `cluster_size` (total weight). A row with no
        value to compare is a singleton. Without `max_distance`, it also has `probability` (that the row matches
        the rest of its cluster; 1 for a singleton) and `is_canonical` (true for one representative row per
        cluster). With `max_distance`, it has the `canonical` spelling and the `distance` to it.

    Examples
    --------
    >>> import paronym as pn
    >>> firms = {"name": ["Acme Tools", "Acme Tools", "Acme Tols", "Zenith"]}
    >>> pn.dedupe(firms, on="name").filter("is_canonical")["name"].to_list()
    ['Acme Tools', 'Zenith']
    >>> pn.dedupe(firms, on="name", measure="levenshtein", max_distance=1)["canonical"].to_list()
    ['Acme Tools', 'Acme Tools', 'Acme Tools', 'Zenith']
    """
    comparison = Comparison(on=on, measure=measure, normalize=normalize, by=by, weight=weight, numbers=numbers)
    execution = Execution(route=route, memory_limit=memory_limit, executor=executor)
    table = Table.from_source(table)
    if max_distance is not None:
        if model is not None or labels is not None or min_probability != 0.5:
            raise InvalidParameterError(f"{max_distance=} cannot be combined with model, labels or min_probability")
        if types or null_values or must_agree:
            raise InvalidParameterError(f"{max_distance=} cannot be combined with types, null_values or must_agree")
        return append_columns(table.frame, dedupe_by_distance(table, comparison, max_distance, execution))
    if measure is not None or numbers != "match" or route != "auto":
        raise InvalidParameterError(f"{measure=}, {numbers=} and {route=} require max_distance; pass it, or omit them")
    check_min_probability(min_probability)

    options = apply_model(model, LinkageOptions(comparison, types, null_values, must_agree, labels))
    pairs, records, _ = score_tables([table], options, execution)
    groups = cluster_records(len(records), pairs, records.labels, min_probability, records.constraints)
    same = records.row_labels.filter("same")
    a, b = (groups[records.sources.row_nodes.gather(same[side]).to_numpy()] for side in "ab")
    warn_of_overruled(
        same.filter(a != b), "they would link two rows that are labeled different, or that must_agree separates"
    )
    return append_columns(table.frame, _build_cluster_columns(records, groups, pairs, min_probability))


def _build_cluster_columns(
    records: Records, groups: np.ndarray, pairs: Pairs, min_probability: float
) -> list[pl.Series]:
    record_count = len(records)
    intra_pairs = pairs.select_rows(groups[pairs.source] == groups[pairs.target])
    endpoints = np.concatenate([intra_pairs.source, intra_pairs.target])
    degrees = np.bincount(endpoints, minlength=record_count)
    mean_distance = np.bincount(endpoints, np.tile(intra_pairs.distance, 2), record_count) / degrees.clip(1)

    # Equal rows with too little evidence, such as only "John", are no cluster, unless a third row matches them.
    is_singleton = np.bincount(groups, minlength=record_count)[groups] == 1
    is_split = is_singleton & ((1 - mean_distance).round(6) < min_probability)
    nodes = _split_nodes(records.sources, is_split)
    row_groups = np.append(groups, np.arange(record_count, len(nodes)))
    cluster, cluster_size = label_clusters_by_size(nodes, row_groups)

    canonical_rows = _select_canonical_rows(records, groups, mean_distance)
    is_canonical = (nodes.row_nodes >= record_count).fill_null(True).scatter(canonical_rows, True)
    probability = nodes.expand_to_rows(
        np.pad(1 - mean_distance, (0, len(nodes) - record_count), constant_values=1), "probability"
    )
    return [cluster, probability.fill_null(1), cluster_size, is_canonical.alias("is_canonical")]


def _split_nodes(nodes: Nodes, is_split: np.ndarray) -> Nodes:
    """Move each row of the nodes `is_split` to a new node of its own. Only the row mapping and weights stay valid."""
    if not is_split.any():
        return nodes
    rows_by_node, starts = nodes.rows_by_node
    rows = rows_by_node[concat_ranges(starts[is_split], nodes.row_counts[is_split])]
    return replace(
        nodes,
        row_nodes=nodes.row_nodes.clone().scatter(rows, len(nodes) + np.arange(len(rows))),
        row_counts=np.append(nodes.row_counts * ~is_split, np.ones(len(rows), np.int64)),
        weights=np.append(nodes.weights * ~is_split, nodes.row_weights.gather(rows).to_numpy()),
    )


def _select_canonical_rows(records: Records, groups: np.ndarray, mean_distance: np.ndarray) -> np.ndarray:
    """Select one row per cluster: by weight, then non-null field count, then frequency of its values."""
    filled_counts = np.sum([field.is_filled for field in records.fields], axis=0)
    frequency = np.zeros(len(records), np.int64)
    for field in records.fields:
        values = pl.DataFrame({"group": groups, "cell": field.cell_ids})
        frequency += values.select(pl.len().over("group", "cell")).to_series().to_numpy() * field.is_filled
    order = np.lexsort((mean_distance.round(6), -frequency, -filled_counts, -records.sources.weights))
    return records.sources.find_representative_rows()[order[np.unique(groups[order], return_index=True)[1]]]
