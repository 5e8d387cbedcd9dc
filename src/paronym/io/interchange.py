"""Conversion of any library's table or column to Polars, and preparation of columns for output."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Protocol

import polars as pl
lazy import pyarrow as pa

from paronym.errors import InvalidDataError, InvalidParameterError, get_first_line
from paronym.io.from_arrow import convert_arrow_array, format_out_of_range, read_arrow_stream
from paronym.io.from_pandas import convert_pandas_frame, convert_pandas_series, replace_missing
from paronym.io.text_casts import cast_to_text
lazy from paronym.io.from_duckdb import convert_relation

# Polars treats a name such as "^a$" as a regex, even in Series methods. `normalize_column` appends this
# zero-width space to such a name, and `append_columns` removes it.
_NAME_ESCAPE_SUFFIX = "\u200b"


class ArrowStream(Protocol):
    """A table or column that implements the Arrow PyCapsule interface, as pandas, Arrow and DuckDB do."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


ColumnLike = pl.Series | ArrowStream | Iterable[object]
FrameLike = pl.DataFrame | pl.LazyFrame | ArrowStream | Mapping[str, ColumnLike]


def convert_to_series(values: Any, name: str) -> pl.Series:
    if hasattr(values, "iloc"):
        values = convert_pandas_series(values, name)
    elif _is_arrow_array(values):
        values = convert_arrow_array(values, name)
    elif hasattr(values, "tolist") and not hasattr(values, "__arrow_c_array__"):
        values = values[:, 0] if values.shape[1:] == (1,) else values
        values = values.tolist() if values.dtype.kind == "O" or values.ndim > 1 else values
    if isinstance(values, list | tuple):
        values = replace_missing(values)
        value_types = {type(value) for value in values if value is not None}
        if len(value_types) > 1 and all(issubclass(value_type, Real) for value_type in value_types):
            return pl.Series(name, values, strict=False)
    try:
        return normalize_column(pl.Series(name, values))
    except TypeError as error:
        raise InvalidDataError(f"{name} must contain values of one type: {get_first_line(error)}") from error


def convert_to_frame(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if hasattr(source, "iloc"):  # Through Arrow, pandas would bring its index as a column.
        return convert_pandas_frame(source.to_frame() if source.ndim == 1 else source)
    if type(source).__name__ == "DuckDBPyRelation":  # By name, so that other sources do not import DuckDB.
        return convert_relation(source)
    if isinstance(source, dict) or hasattr(source, "__arrow_c_stream__"):
        try:
            if isinstance(source, dict):
                return pl.DataFrame({name: _convert_dict_value(values, name) for name, values in source.items()})
            return read_arrow_stream(source)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError) as error:
            raise InvalidDataError(f"the {type(source).__name__} cannot be read as a table: {error}") from error
    raise InvalidParameterError(
        f"a {type(source).__name__} is not a table; pass a Polars, pandas, Arrow or DuckDB table, or the path of a file"
    )


def _is_arrow_array(values: object) -> bool:
    """Check the module name first, so that other values do not trigger the import of pyarrow."""
    return type(values).__module__.startswith("pyarrow") and isinstance(values, pa.Array | pa.ChunkedArray)


def _convert_dict_value(values: Any, name: str) -> Any:
    is_column = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1 or _is_arrow_array(values)
    return convert_to_series(values, name) if is_column else values


def normalize_column(column: pl.Series) -> pl.Series:
    """Cast categoricals to text and arrays to lists, so that no result depends on the storage type."""
    if column.name.startswith("^") and column.name.endswith("$"):
        column = column.alias(column.name + _NAME_ESCAPE_SUFFIX)
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return column.arr.to_list() if column.dtype == pl.Array else column


def get_original_name(column: pl.Series) -> str:
    return column.name.removesuffix(_NAME_ESCAPE_SUFFIX)


def append_columns(frame: pl.DataFrame, columns: Iterable[pl.Series], suffix: str = "_pn") -> pl.DataFrame:
    """Append `columns` to `frame`. A new column whose name is already in use gets `suffix`."""
    frame = frame.rename(lambda name: name.removesuffix(_NAME_ESCAPE_SUFFIX))
    columns, used_names = [column.alias(get_original_name(column)) for column in columns], set(frame.columns)
    requested_names = {column.name for column in columns}
    for index, column in enumerate(columns):
        name = column.name
        while name in used_names or (name != column.name and name in requested_names):
            name += suffix or "_"
        used_names.add(name)
        columns[index] = column.alias(name)
    return frame.hstack(columns)


def flatten_column(column: pl.Series) -> pl.Series:
    """Keep numbers, booleans, dates and times, and cast every other dtype to text, for a CSV or Excel cell."""
    # Polars reads an `infinity` date from Parquet, but panics when it formats one.
    may_be_infinite = column.dtype in (pl.Date, pl.Datetime) or column.dtype.is_nested()
    if may_be_infinite and (text := format_out_of_range(column.to_arrow(), column.name)) is not None:
        return text
    is_scalar = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    return column if is_scalar else cast_to_text(column)
