"""Converting Arrow data to Polars, including the values and types that Polars would corrupt or panic on."""

from collections.abc import Iterator

import polars as pl
lazy import pyarrow as pa

from paronym.errors import InvalidDataError
from paronym.io.text_casts import cast_to_text

_MAX_DAYS = 95_000_000  # Polars formats dates only within about 262,000 years of 1970.
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_DAY = 86_400


def read_arrow_stream(stream: object) -> pl.DataFrame:
    table = pa.RecordBatchReader.from_stream(stream).read_all()
    return pl.DataFrame([convert_arrow_array(*pair) for pair in zip(table.columns, table.column_names, strict=True)])


def convert_arrow_array(array: pa.Array | pa.ChunkedArray, name: str) -> pl.Series:
    """Convert an array. UUIDs, pandas periods and intervals, and out-of-range dates and times become text."""
    if (text := format_out_of_range(array, name)) is not None:
        return text
    extension_name = getattr(array.type, "extension_name", None)
    if extension_name in ("arrow.uuid", "pandas.period", "pandas.interval"):
        values = array.to_pylist() if extension_name == "arrow.uuid" else array.to_pandas()
        is_valid = array.is_valid().to_pylist()
        texts = [str(value) if valid else None for value, valid in zip(values, is_valid, strict=True)]
        return pl.Series(name, texts, pl.String)
    series = pl.Series(name, array)
    if extension_name == "arrow.bool8":
        return series.ext.storage() != 0
    return series.ext.storage() if extension_name == "arrow.json" else series


def format_out_of_range(array: pa.Array | pa.ChunkedArray, name: str) -> pl.Series | None:
    """Return `array` as text if it contains `infinity`, `-infinity` or `24:00:00`, and otherwise None.

    Raise if such a value is nested in a list, struct or map.
    """
    if not _contains_temporal_type(array.type):
        return None
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    for leaf in (nested for nested in walk_arrays(array) if _is_temporal_type(nested.type)):
        literals = _find_out_of_range_literals(leaf, name)
        if not literals.count():
            continue
        if leaf is not array:
            raise InvalidDataError(
                f'column "{name}" contains the nested {leaf.type} value {literals.drop_nulls()[0]}, '
                "which Polars cannot represent; cast the column to text"
            )
        in_range = pl.Series(name, array).set(literals.is_not_null(), None)
        text = in_range.dt.to_string("iso") if in_range.dtype == pl.Time else cast_to_text(in_range)
        return text.fill_null(literals)
    return None


def _is_temporal_type(data_type: pa.DataType) -> bool:
    return pa.types.is_date32(data_type) or pa.types.is_timestamp(data_type) or pa.types.is_time(data_type)


def _contains_temporal_type(data_type: pa.DataType) -> bool:
    child_types = (data_type.field(index).type for index in range(data_type.num_fields))
    return _is_temporal_type(data_type) or any(map(_contains_temporal_type, child_types))


def walk_arrays(column: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    """Yield each chunk, and every array nested in it."""
    for array in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        yield array
        if pa.types.is_struct(array.type):
            for field in array.flatten():
                yield from walk_arrays(field)
        elif pa.types.is_nested(array.type) and not pa.types.is_union(array.type):
            yield from walk_arrays(array.values if pa.types.is_map(array.type) else array.flatten())


def _find_out_of_range_literals(array: pa.Array, name: str) -> pl.Series:
    """Return the SQL literal of each out-of-range value, and null for every other value."""
    bit_width = array.type.bit_width
    ticks = pl.Series(array.view(pa.int32() if bit_width == 32 else pa.int64())).cast(pl.Int64)
    ticks_per_day = 1 if pa.types.is_date32(array.type) else _TICKS_PER_SECOND[array.type.unit] * _SECONDS_PER_DAY
    infinity = 2 ** (bit_width - 1) - 1
    if pa.types.is_time(array.type):
        literal_by_ticks = {ticks_per_day: "24:00:00"}
    else:
        literal_by_ticks = {infinity: "infinity", -infinity: "-infinity", -infinity - 1: "-infinity"}
    literals = ticks.replace_strict(literal_by_ticks, default=None, return_dtype=pl.String)
    overflows = literals.is_null() & ((ticks // ticks_per_day).abs() > _MAX_DAYS)
    if overflows.any():
        raise InvalidDataError(
            f'column "{name}" contains a date {ticks.filter(overflows)[0] // ticks_per_day:,} days from 1970, '
            "which Polars cannot represent; cast the column to text"
        )
    return literals
