"""Datetime parsing that rejects input that is ambiguous between day-first and month-first formats."""

import polars as pl

from paronym.errors import InvalidDataError, InvalidParameterError, get_first_line
from paronym.io.text_casts import replace_missing_with_null

_DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d.%m.%Y"]
_DATE_FORMATS += ["%d %B %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y%m%d"]
_TIME_FORMATS = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z", ""]
_FORMAT_ADVICE = 'specify date_format (--date-format), such as "%d/%m/%Y %H:%M"'


def parse_datetimes(column: pl.Series, date_format: str | None, table_name: str) -> pl.Series:
    """Convert `column` to datetimes. Without `date_format`, text must have exactly one interpretation."""
    if isinstance(column.dtype, pl.Datetime):
        return column
    if column.dtype == pl.Date or column.null_count() == len(column):
        return column.cast(pl.Datetime("us"))
    location = f'column "{column.name}" of {table_name}'
    if column.dtype != pl.String:
        raise InvalidDataError(f"{location} has the type {column.dtype}; expected dates or times")
    text = replace_missing_with_null(column.str.strip_chars())
    if date_format:
        candidates = [_parse_with_user_format(text, date_format)]
    else:
        text = text.str.replace(r"(\d)T(\d)", "$1 $2").str.replace_all(r"\s+", " ")
        first_value = text.drop_nulls().head(1)
        formats = [pattern for pattern in _DATE_FORMATS if _parse_with_date_format(first_value, pattern).count()]
        candidates = [_parse_with_date_format(text, pattern) for pattern in formats]
    failure_masks = [parsed.is_null() & text.is_not_null() for parsed in candidates]
    complete = [parsed for parsed, failed in zip(candidates, failure_masks, strict=True) if not failed.any()]
    if not complete:
        row = min(failure_masks or [text.is_not_null()], key=lambda failed: failed.sum()).arg_true()[0]
        problem = "cannot be parsed as a date"
    elif (differs := complete[0] != complete[-1]).any():
        row, problem = differs.arg_true()[0], "could be day first or month first"
    else:
        return complete[0]
    raise InvalidDataError(f'"{column[row]}" in {location} (row {row + 1}) {problem}; {_FORMAT_ADVICE}')


def _parse_with_user_format(text: pl.Series, date_format: str) -> pl.Series:
    try:
        return _to_datetime(text, date_format)
    except pl.exceptions.PolarsError as error:
        raise InvalidParameterError(f"{date_format=} is invalid ({get_first_line(error)}); {_FORMAT_ADVICE}") from error


def _to_datetime(text: pl.Series, date_format: str) -> pl.Series:
    times = text.str.to_datetime(date_format, time_unit="us", strict=False)
    # %Y also parses "24" as the year 24, but with two digits the position of the year is ambiguous.
    return pl.select(pl.when(times.dt.year() >= 1000).then(times)).to_series().alias(text.name)


def _parse_with_date_format(text: pl.Series, date_format: str) -> pl.Series:
    """Try every time format on each cell, because spreadsheets omit zero seconds or midnight per cell."""
    times = text.clear(len(text))
    for time_format in _TIME_FORMATS:
        parsed = _to_datetime(text, date_format + time_format)
        if times.null_count() == len(times):
            times = parsed
        elif parsed.dtype == times.dtype:
            times = times.fill_null(parsed)
        if times.null_count() == text.null_count():
            break
    return times
