"""The UDFs that sql/row_functions.sql calls."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import paronym as pn
from paronym.duckdb_functions.udf import POSITION, UdfOptions, define_table_udf
from paronym.tables import On, Table
lazy from paronym.cluster.pipelines import find_representatives, run_discrepancy_analysis


def find_matched_positions(
    join_function: Callable[..., pl.DataFrame], left: Table, right: Table, options: UdfOptions
) -> pl.DataFrame:
    """Return the positions `a` and `b` of the rows that `join_function` pairs, and the columns that it adds."""
    left, right = (replace(table, frame=table.frame.with_row_index("\0", 1)) for table in (left, right))
    joined = join_function(left, right, **options).get_columns()
    positions = {"a": joined[0]}
    if len(joined) > left.frame.width:  # Not a semi or an anti join.
        positions["b"] = joined[left.frame.width]
    return pl.DataFrame(positions | _map_columns_by_name(joined[left.frame.width + right.frame.width :]))


def compute_dedupe_columns(table: Table, on: On, options: UdfOptions) -> pl.DataFrame:
    """Return the columns that `pn.dedupe` adds, with `canonical` replaced by `b`, the position of a row with it."""
    columns = _map_columns_by_name(pn.dedupe(table, on=on, **options).get_columns()[table.frame.width :])
    if (canonical := columns.pop("canonical", None)) is not None:
        values, cluster = table.read_values(on), columns["cluster"].to_numpy()
        canonical_rows = (values == canonical.cast(values.dtype)).arg_true().to_numpy()
        position_by_cluster = np.zeros(len(cluster), np.uint32)  # Index 0 of a DuckDB list yields null.
        position_by_cluster[cluster[canonical_rows]] = canonical_rows + 1
        columns["b"] = pl.Series(position_by_cluster[cluster])
    return pl.DataFrame(columns)


def _map_columns_by_name(columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Key result columns by name, without the suffix that is added on a collision with an input column."""
    return {column.name.partition("_pn")[0]: column for column in columns}


def _resolve_model_options(labels: Table, options: UdfOptions) -> UdfOptions:
    if "model" in options:
        options["model"] = pn.MatchModel.load(options["model"])
    return options | {"labels": labels if labels.frame.height else None}


@define_table_udf(a=POSITION, b=POSITION, distance=float, rank=int, ties=int, margin=float, mutual=bool)
def run_pn_join_rows(left: Table, right: Table, **options: Any) -> pl.DataFrame:
    return find_matched_positions(pn.join, left, right, options)


@define_table_udf(a=POSITION, b=POSITION, probability=float)
def run_pn_match(left: Table, right: Table, labels: Table, **options: Any) -> pl.DataFrame:
    return find_matched_positions(pn.match, left, right, _resolve_model_options(labels, options))


@define_table_udf(
    a=POSITION,
    b=POSITION,
    cluster=int,
    distance=float,
    probability=float,
    size_in_rows=int,
    size_in_weight=float,
    is_canonical=bool,
)
def run_pn_dedupe_rows(table: Table, labels: Table, on: On, **options: Any) -> pl.DataFrame:
    size_column = "size_in_weight" if "weight" in options else "size_in_rows"
    columns = compute_dedupe_columns(table, on, _resolve_model_options(labels, options))
    return columns.rename({"cluster_size": size_column}).with_row_index("a", 1)


@define_table_udf(column=str, type=str)
def run_pn_infer_types(table: Table, right: Table, has_right: bool, **options: Any) -> pl.DataFrame:
    return pn.infer_types(table, right if has_right else None, **options)


@define_table_udf(
    a=POSITION, rank=int, density=float, assigned_weight=float, covered_weight=float, coverage=float, estimated=bool
)
def run_pn_representatives(table: Table, **options: Any) -> pl.DataFrame:
    return find_representatives(table, **options).with_columns(a=pl.col("row") + 1)


@define_table_udf(term=str, F=float, R2=float, p=float, df=int, rows=int, estimated=bool)
def run_pn_discrepancy(table: Table, **options: Any) -> pl.DataFrame:
    return run_discrepancy_analysis(table, **options)
