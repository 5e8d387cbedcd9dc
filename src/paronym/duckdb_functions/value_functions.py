"""The UDFs that sql/value_functions.sql calls. A distinct value is identified by its first row's position."""

from dataclasses import replace
from typing import Any

import polars as pl

import paronym as pn
from paronym.duckdb_functions.row_functions import compute_dedupe_columns, find_matched_positions
from paronym.duckdb_functions.udf import POSITION, UdfOptions, define_table_udf
from paronym.errors import InvalidParameterError, advise_on_pair_limit, check_positive_int
from paronym.measures import parse_measure
from paronym.tables import On, Table
lazy from paronym.cluster.pipelines import run_clustering


def read_value_keys(table: Table, on: On, options: UdfOptions) -> pl.DataFrame:
    """Read each row's `value` and block columns, which together identify a distinct value."""
    measure = options.get("measure", "auto")
    if measure != "auto" and not parse_measure(measure).uses_only_on_column:
        raise InvalidParameterError(f"measure={measure} reads other columns; use pn_join_rows or pn_dedupe_rows")
    blocks = {f"by{i}": column for i, column in enumerate(table.get_columns(options.get("by")))}
    return pl.DataFrame({"value": table.read_values(on)} | blocks)


def _find_first_positions(keys: pl.DataFrame) -> pl.Series:
    """Return, for each row, the position of the first row with equal `keys`."""
    return keys.with_row_index("position", 1).select(pl.col("position").min().over(keys.columns)).to_series()


def select_distinct_values(keys: pl.DataFrame, **columns: pl.Series) -> pl.DataFrame:
    """Select from `columns` the first row of each distinct non-null value, with its position as `a`."""
    is_first = (keys.to_struct() if keys.width > 1 else keys.to_series()).is_first_distinct()
    return pl.DataFrame(columns).with_row_index("a", 1).filter(is_first & keys["value"].is_not_null())


@define_table_udf(a=POSITION, b=POSITION, distance=float)
def run_pn_pairs(table: Table, on: On, **options: Any) -> pl.DataFrame:
    keys = read_value_keys(table, on, options)
    with advise_on_pair_limit("increase memory_limit, decrease max_distance, or pass k or by"):
        edges = pn.edges(table, on=on, **options)
    if edges.sources.row_counts.max(initial=0) > 1:
        return _expand_to_spelling_pairs(keys, edges)
    position = pl.lit(pl.Series(edges.sources.find_representative_rows() + 1))
    return edges.pairs.select(a=position.gather("source"), b=position.gather("target"), distance="distance").collect()


def _expand_to_spelling_pairs(keys: pl.DataFrame, edges: pn.Edges) -> pl.DataFrame:
    """Expand each edge to all pairs of its nodes' spellings, and add the pairs within each node at distance 0."""
    spellings = select_distinct_values(keys, node=edges.sources.row_nodes, value=keys["value"]).drop_nulls().lazy()
    other_spellings = spellings.rename({"a": "b", "value": "other"})
    across_nodes = edges.pairs.join(spellings, left_on="source", right_on="node")
    across_nodes = across_nodes.join(other_spellings, left_on="target", right_on="node")
    is_directed = edges.k or keys["value"].dtype == pl.List
    is_pair = pl.col("a") != pl.col("b") if is_directed else pl.col("value") < pl.col("other")
    within_nodes = spellings.join(other_spellings, on="node").filter(is_pair).with_columns(distance=0.0)
    return pl.concat(frame.select("a", "b", "distance") for frame in (across_nodes, within_nodes)).collect()


@define_table_udf(a=POSITION, b=POSITION, distance=float)
def run_pn_join(left: Table, right: Table, **options: Any) -> pl.DataFrame:
    left_keys = read_value_keys(left, options["left_on"], options)
    right_keys = read_value_keys(right, options["right_on"], options)
    a = _find_first_positions(left_keys)
    b = _find_first_positions(right_keys.select("value"))  # The result has only the left row's block columns.
    if not options.get("one_to_one"):  # With one_to_one, duplicate rows get different matches.
        left, a = _select_rows(left, a, a.is_first_distinct().arg_true())
        if not _needs_all_rows(right_keys, options):
            key_ids = _find_first_positions(right_keys) if right_keys.width > 1 else b
            right, b = _select_rows(right, b, _select_first_occurrences(key_ids, options.get("k", 1)))
    matches = find_matched_positions(pn.join, left, right, options)
    sides = {side: first.gather(matches[side] - 1) for side, first in {"a": a, "b": b}.items() if side in matches}
    return matches.with_columns(**sides).unique(list(sides), maintain_order=True)


def _select_rows(table: Table, positions: pl.Series, rows: pl.Series) -> tuple[Table, pl.Series]:
    return replace(table, frame=table.frame[rows]), positions.gather(rows)


def _needs_all_rows(keys: pl.DataFrame, options: UdfOptions) -> bool:
    """Check for a sequence measure whose substitution costs are estimated from all rows, duplicates included."""
    is_sequence = keys["value"].dtype == pl.List
    return is_sequence and "measure" in options and parse_measure(options["measure"]).is_data_dependent


def _select_first_occurrences(key_ids: pl.Series, k: int) -> pl.Series:
    """Return the indices of each key's first `k` rows. Further duplicates could only repeat the same pairs."""
    check_positive_int("k", k)
    order = key_ids.to_frame("key_id").select(pl.arg_sort_by("key_id", maintain_order=True)).to_series()
    sorted_ids = key_ids.gather(order)
    return order.filter(sorted_ids.ne_missing(sorted_ids.shift(k))).sort()


@define_table_udf(a=POSITION, b=POSITION, cluster=int, distance=float)
def run_pn_dedupe(table: Table, on: On, **options: Any) -> pl.DataFrame:
    if "max_distance" not in options:
        raise InvalidParameterError("pn_dedupe needs max_distance := …; pass it, or use pn_dedupe_rows")
    keys = read_value_keys(table, on, options)
    return select_distinct_values(keys, **compute_dedupe_columns(table, on, options).to_dict())


@define_table_udf(a=POSITION, b=POSITION, cluster=int)
def run_pn_clusters(table: Table, on: On, **options: Any) -> pl.DataFrame:
    keys = read_value_keys(table, on, options)
    result = run_clustering(table, on=on, **options)
    medoids = pl.Series(result.source.sources.find_representative_rows()[result.medoids] + 1)
    return select_distinct_values(keys, b=medoids.gather(result.labels.replace(-1, None)), cluster=result.labels)
