"""Event parsing: read times in one time zone, sort the events, and split them into trips (sessionization)."""

import re
from dataclasses import dataclass

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError
from paronym.io.text_casts import replace_missing_with_null
from paronym.sequences.slots import parse_time_span
from paronym.tables import Table

_INTEGER_PATTERN = r"^-?\d{1,5}(\.0+)?$"  # Years, ages or waves. Longer runs of digits are dates.
_MONTH_FORMATS_BY_PATTERN = {
    r"^\d{4}-\d\d?$": "%Y-%m",
    r"^\d{4}/\d\d?$": "%Y/%m",
    r"^\d\d?/\d{4}$": "%m/%Y",
    r"^\pL{3,} \d{4}$": "%B %Y",
}
_QUARTER_PATTERN = r"(?i)^(\d{4})[- ]?Q([1-4])$"
_COMPACT_DATE_PATTERN = r"^(19|20)\d\d(0[1-9]|1[012])([0-3]\d)?$"


@dataclass(frozen=True)
class EventColumns:
    time: str
    end: str | None
    time_zone: str | None
    date_format: str | None


def read_events(table: Table, ids: list[pl.Series], states: pl.Series, columns: EventColumns) -> pl.DataFrame:
    """Return sorted events with `row`, `owner` (an integer per id), `time`, `end`, `state` and `is_spell`."""
    for column in ids:
        table.raise_on_invalid_rows(column, column.is_null(), "is not an id; drop the rows with a null id")
    times, _ = _read_times(table, columns.time, columns)
    table.raise_on_invalid_rows(times, times.is_null(), "is not a time; drop the rows with a null time")
    ends, period = (times, None) if columns.end is None else _read_times(table, columns.end, columns)
    if ends.null_count() == len(ends):
        ends, period = times, None
    if ends.dtype.is_integer() != times.dtype.is_integer():
        raise InvalidDataError(f'one of "{columns.time}" and "{columns.end}" contains integers, and the other dates')
    if ends.dtype != times.dtype:
        raise InvalidDataError(f'"{columns.time}" and "{columns.end}" are in different time zones; set time_zone')
    if period is None:
        ends = ends.fill_null(times)  # With no end, an event is an instant.
    table.raise_on_invalid_rows(ends, ends < times, f'is before its "{columns.time}"')

    keys = {f"id{n}": column for n, column in enumerate(ids)}
    events = pl.DataFrame(keys | {"time": times, "end": ends, "state": states})
    events = events.with_row_index("row").sort(*keys, "time", "end", "state")
    events = events.with_columns(owner=pl.struct(*keys).rle_id())
    return events.with_columns(is_spell=False) if period is None else _resolve_spell_ends(events, period)


def _resolve_spell_ends(events: pl.DataFrame, period: str) -> pl.DataFrame:
    """Make each inclusive end exclusive, unless the next spell starts there. Extend a null end as far as possible."""
    next_start = pl.col("time").shift(-1).over("owner")
    end = pl.coalesce("end", next_start, pl.max_horizontal(pl.max("time"), pl.max("end")))
    exclusive_end = end + 1 if period == "number" else end.dt.offset_by(period)
    return events.with_columns(end=pl.when(end == next_start).then(end).otherwise(exclusive_end), is_spell=True)


def split_into_trips(events: pl.DataFrame, split_after: object) -> pl.DataFrame:
    """Add `trip`, an index over the table, and `part`, the trip's index within its owner."""
    follows_break = pl.lit(False)
    if split_after is not None:
        max_pause = parse_time_span("split_after", split_after, events["time"])
        start, previous_end = pl.col("time"), pl.col("end").cum_max().shift().over("owner")
        pause = max_pause.to_ticks(start) - max_pause.to_ticks(previous_end)
        if max_pause.scale == "clock":  # A pause is elapsed time, unaffected by daylight saving changes.
            pause = (start - previous_end).dt.total_microseconds()
        follows_break = (pause > max_pause.ticks).fill_null(False)
    break_count = pl.col("follows_break").cum_sum()
    return events.with_columns(follows_break=follows_break).with_columns(
        part=break_count.over("owner").cast(pl.Int64), trip=pl.col("owner") + break_count
    )


def _read_times(table: Table, name: str, columns: EventColumns) -> tuple[pl.Series, str | None]:
    """Read integers or datetimes, and the period that a value denotes if it is an integer, month, quarter or year."""
    column, date_format = table.get_column(name), columns.date_format
    if not (column.dtype.is_numeric() or column.dtype == pl.String) or not column.count():
        return _apply_time_zone(table, table.read_datetimes(name), columns.time_zone), None
    text = replace_missing_with_null(table.read_values(name).str.strip_chars())

    def match_all(pattern: str) -> bool:
        return all(values.str.contains(pattern).all() for values in (text.drop_nulls().head(1), text))

    if date_format is None and column.dtype.is_numeric() and match_all(_COMPACT_DATE_PATTERN):
        raise InvalidDataError(f'column "{name}" of {table.name} looks like dates; set date_format, such as "%Y%m"')
    if date_format is None and (column.dtype.is_numeric() or match_all(_INTEGER_PATTERN)):
        return read_integer_column(table, name, allow_nulls=True), "number"

    period = None
    if date_format is None and match_all(_QUARTER_PATTERN):
        first_month = text.str.extract(_QUARTER_PATTERN, 2).cast(pl.Int64) * 3 - 2
        text = text.str.extract(_QUARTER_PATTERN, 1) + "-" + first_month.cast(pl.String)
        date_format, period = "%Y-%m", "3mo"
    month_formats = (month_format for pattern, month_format in _MONTH_FORMATS_BY_PATTERN.items() if match_all(pattern))
    date_format = date_format or next(month_formats, None)
    if date_format is not None and not re.search(r"%-?[deFDxjsc+]", date_format):
        period = period or ("1mo" if re.search(r"%-?[mbBh]", date_format) else "1y")
        text = text.str.replace_all(r"\b(\d)\b", "0$1")  # With no day, Polars reads only months of two digits.
    times = Table(text.alias(column.name).to_frame(), table.name).read_datetimes(column.name, date_format)
    return _apply_time_zone(table, times, columns.time_zone), period


def read_integer_column(table: Table, name: str, allow_nulls: bool = False) -> pl.Series:
    numbers = table.read_numbers(name)
    table.raise_on_invalid_rows(numbers, (numbers % 1 != 0).fill_null(not allow_nulls), "is not an integer")
    return numbers.cast(pl.Int64)


def _apply_time_zone(table: Table, times: pl.Series, zone: str | None) -> pl.Series:
    """Convert aware `times` to `zone`, and localize naive ones in it."""
    times = times.dt.cast_time_unit("us")
    if zone is None:
        return times
    try:
        if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
            return times.dt.convert_time_zone(zone)
        localized = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    except pl.exceptions.PolarsError as error:
        raise InvalidParameterError(f'unknown time_zone "{zone}"; use a name such as "Europe/Rome"') from error
    table.raise_on_invalid_rows(times, localized.is_null() & times.is_not_null(), f"does not exist in {zone}")
    return localized
