"""Conversion of DuckDB's Arrow output to Polars. Types and values that Polars cannot represent are cast to text."""

import re

import polars as pl
import pyarrow as pa
lazy from duckdb import DuckDBPyRelation

from paronym.io.from_arrow import format_out_of_range, walk_arrays
from paronym.runtime.database import cancel_query_on_sigint, connect_duckdb

type ArrowVector = pa.Array | pa.ChunkedArray  # One argument, or the result, for a batch of rows.

# Regular expressions for the names of DuckDB types.
FOREIGN_TYPES = "INTERVAL|UUID|BIT|BIGNUM|UHUGEINT|VARIANT|GEOMETRY|TIME WITH TIME ZONE"
HUGEINT_AS_DECIMAL = r"DECIMAL\(38, ?0\)"


def _cast_types_to_varchar(relation: DuckDBPyRelation, type_pattern: str) -> DuckDBPyRelation:
    """Cast to VARCHAR the types that match `type_pattern` at any depth, and whole columns that contain a union."""
    # The first group matches quoted field names and enum values, which must not be replaced.
    pattern = re.compile(rf"""("[^"]*"|'[^']*')|\b(?:{type_pattern})(?!\w)""")
    columns = []
    for position, (name, dtype) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        target_type = pattern.sub(lambda match: match[1] or "VARCHAR", str(dtype))
        if re.search(r"\bUNION\(", target_type):
            target_type = "VARCHAR"
        value = f"#{position}" if target_type == str(dtype) else f"#{position}::{target_type}"
        escaped = name.replace('"', '""')
        columns.append(f'{value} AS "{escaped}"')
    return relation.project(", ".join(columns)).project("*")  # The second projection renames duplicate names.


def convert_relation(relation: DuckDBPyRelation, keep_dates: bool = False) -> pl.DataFrame:
    return convert_table(_cast_types_to_varchar(relation, FOREIGN_TYPES).to_arrow_table(), keep_dates)


def convert_table(table: pa.Table, keep_dates: bool = False) -> pl.DataFrame:
    columns = zip(table.columns, table.column_names, strict=True)
    return pl.DataFrame([convert_column(column, name, keep_dates) for column, name in columns])


def convert_column(column: ArrowVector, name: str, keep_dates: bool = False) -> pl.Series:
    """Convert `column` to Polars. `keep_dates` keeps the type of infinite dates, for a caller that only writes them."""
    if any(_is_foreign(array.type) for array in walk_arrays(column)):
        column = _cast_in_duckdb(column, FOREIGN_TYPES)
    if any(map(_has_decimal_overflow, walk_arrays(column))):
        column = _cast_in_duckdb(column, HUGEINT_AS_DECIMAL)
    has_times = any(pa.types.is_time(array.type) for array in walk_arrays(column))
    formatted = format_out_of_range(column, name) if has_times or not keep_dates else None
    return pl.Series(name, column) if formatted is None else formatted


def _is_foreign(dtype: pa.DataType) -> bool:
    # The setting arrow_lossless_conversion produces extension types, and arrow_output_list_view produces list views.
    checks = pa.types.is_interval, pa.types.is_union, pa.types.is_list_view, pa.types.is_large_list_view
    return isinstance(dtype, pa.BaseExtensionType) or any(check(dtype) for check in checks)


def _cast_in_duckdb(column: ArrowVector, type_pattern: str) -> pa.ChunkedArray:
    # A new database has the default Arrow settings, regardless of those of the user's database.
    with connect_duckdb() as connection, cancel_query_on_sigint(connection):
        return _cast_types_to_varchar(
            connection.from_arrow(pa.table({"value": column})), type_pattern
        ).to_arrow_table()[0]


def _has_decimal_overflow(array: pa.Array) -> bool:
    # DuckDB exports HUGEINT as a decimal of precision 38, but a value can have 39 digits.
    if array.type != pa.decimal128(38, 0):
        return False
    return not pl.Series(array).to_physical().is_between(-(10**38), 10**38, closed="none").all()
