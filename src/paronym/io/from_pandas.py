"""Conversion of pandas data to Polars, without importing pandas."""

from collections import Counter
from collections.abc import Iterator
from types import NoneType
from typing import Any

import polars as pl
lazy import pyarrow as pa

from paronym.errors import InvalidDataError
from paronym.io.from_arrow import convert_arrow_array


def convert_pandas_frame(frame: Any) -> pl.DataFrame:
    """Convert the columns of a pandas DataFrame. The index is dropped."""
    name_counts = Counter(str(name) for name in frame.columns)
    if duplicates := [name for name, count in name_counts.items() if count > 1]:
        raise InvalidDataError(f"the pandas column names {duplicates} occur more than once; rename or drop the columns")
    return pl.DataFrame({str(name): convert_pandas_series(column, str(name)) for name, column in frame.items()})


def convert_pandas_series(column: Any, name: str) -> pl.Series:
    """Convert a pandas Series. Types that Polars lacks, such as Period, Interval and UUID, become text."""
    if hasattr(column.dtype, "pyarrow_dtype"):
        return convert_arrow_array(pa.array(column), name)
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    try:
        series = pl.Series(name, pl.from_pandas(column))
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        values = replace_missing(column.tolist())
        if len(value_types := {type(leaf).__name__ for leaf in _iter_leaves(values)}) > 1:
            type_names = ", ".join(sorted(value_types))
            raise InvalidDataError(f'pandas column "{name}" mixes the types {type_names}; cast it to one') from error
        return pl.Series(name, _format_leaves(values))
    is_uuid = series.dtype == pl.Binary and any(hasattr(value, "urn") for value in column.dropna().head(1))
    if is_uuid or isinstance(series.dtype, pl.BaseExtension):
        return pl.Series(name, _format_leaves(replace_missing(column.tolist())), pl.String)
    return series


def replace_missing(value: Any) -> Any:
    """Replace NaN, `pd.NA` and `pd.NaT` with None, also in nested lists."""
    if isinstance(value, list | tuple):
        is_plain = set(map(type, value)) <= {str, int, NoneType}  # Much faster than a call for each element.
        return list(value) if is_plain else [replace_missing(element) for element in value]
    is_missing = value != value if isinstance(value, float) else type(value).__name__ in ("NAType", "NaTType")
    return None if is_missing else value


def _iter_leaves(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for element in value:
            yield from _iter_leaves(element)
    elif value is not None:
        yield value


def _format_leaves(value: object) -> Any:
    if isinstance(value, list):
        return [_format_leaves(element) for element in value]
    return None if value is None else str(value)
