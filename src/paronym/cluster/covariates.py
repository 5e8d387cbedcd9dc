"""Per-row covariates, such as sex or region, and their cross-tabulation with clusters."""

from collections.abc import Mapping
from typing import cast

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.io.interchange import ColumnLike, get_original_name
from paronym.io.text_casts import cast_to_text, replace_na_with_null
from paronym.nodes import Nodes
from paronym.tables import Table, TableLike, is_table, to_series
from paronym.tables.numbers import rank_natural_order


def is_covariate_table(covariates: object) -> bool:
    return is_table(covariates) or isinstance(covariates, Mapping)


def read_covariates(nodes: Nodes, covariates: TableLike | ColumnLike) -> list[pl.Series]:
    if isinstance(covariates, str):
        raise InvalidParameterError(f'expected a column, not the name "{covariates}"; pass table["{covariates}"]')
    if is_covariate_table(covariates):
        table = Table.from_source(cast(TableLike, covariates), "the covariates")
    else:
        table = Table(to_series(covariates, str(getattr(covariates, "name", None) or "covariate")).to_frame())
    row_count = len(nodes.row_nodes)
    if table.frame.height != row_count or not table.frame.width:
        raise InvalidDataError(f"the covariates have {table.frame.height:,} rows, but the table has {row_count:,}")
    return [_infer_column_type(table, column) for column in table.read_keys(table.frame.columns)]


def _infer_column_type(table: Table, column: pl.Series) -> pl.Series:
    """Parse numeric columns. CSV columns arrive as text, in which R writes a missing value as NA."""
    if column.dtype == pl.String:
        column = replace_na_with_null(column)
        if column.str.contains(r"^-?\d+([.,]\d+)?$").all() and column.str.contains("[.,]").any():
            return table.read_numbers(column)
    return table.read_numbers(column) if column.dtype.is_numeric() else column


def compute_crosstab(nodes: Nodes, labels: pl.Series, covariates: TableLike | ColumnLike) -> pl.DataFrame:
    tables = []
    for column in read_covariates(nodes, covariates):
        rows = pl.DataFrame({"level": column, "cluster": labels, "weight": nodes.row_weights}).drop_nulls("cluster")
        counts = rows.group_by("level", "cluster").agg(rows=pl.len().cast(pl.Int64), weight=pl.sum("weight"))
        grid = counts.select("level").unique().join(counts.select("cluster").unique(), how="cross")
        cells = grid.join(counts, on=["level", "cluster"], how="left", nulls_equal=True)
        cells = cells.with_columns(pl.col("rows", "weight").fill_null(0))
        cells = cells.sort(pl.lit(rank_natural_order(cells["level"])), "cluster", nulls_last=True)
        share = (pl.col("weight") / pl.col("weight").sum().over("level")).fill_nan(None)
        cells = cells.with_columns(share=share).with_columns(cast_to_text(cells["level"]))
        tables.append(cells.select(pl.lit(get_original_name(column)).alias("covariate"), pl.all()))
    return pl.concat(tables)
