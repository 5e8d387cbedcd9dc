"""Discretization of time into slots, and selection of each slot's dominant state.

Slots follow wall-clock time, so that "6h" from midnight stays at 0, 6, 12 and 18 o'clock across daylight saving
changes. A resolution under two hours follows elapsed time, since a clock change would add or drop entire slots.
All times are first converted to integer *ticks*.
"""

import re
from numbers import Integral
from typing import Literal, NamedTuple

import polars as pl

from paronym.errors import InvalidParameterError

Origin = Literal["first", "midnight", "week", "common"]

TICKS_PER_SECOND = 1_000_000
TICKS_PER_HOUR = 3600 * TICKS_PER_SECOND
TICKS_PER_DAY = 24 * TICKS_PER_HOUR
TICKS_PER_MONTH = 31 * TICKS_PER_DAY  # The calendar scale stretches every month to 31 days.
_CLOCK_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
_CALENDAR_UNIT_TICKS = {"mo": TICKS_PER_MONTH, "q": 3 * TICKS_PER_MONTH, "y": 12 * TICKS_PER_MONTH}


class TimeSpan(NamedTuple):
    ticks: int
    scale: Literal["clock", "calendar", "number"]
    alignment: int  # A common axis, or one of calendar slots, begins at a multiple of this.

    def to_ticks(self, times: pl.Expr) -> pl.Expr:
        if self.scale == "number":
            return times
        if self.ticks >= 2 * TICKS_PER_HOUR:
            times = times.dt.replace_time_zone(None)
        if self.scale == "clock":
            return times.dt.epoch("us")
        months = times.dt.year().cast(pl.Int64) * 12 + times.dt.month() - 1
        month_offset = (times - times.dt.truncate("1mo")).dt.total_microseconds()
        return months * TICKS_PER_MONTH + month_offset * 31 // times.dt.days_in_month()


def parse_time_span(name: str, duration: object, times: pl.Series) -> TimeSpan:
    """Parse the argument `name`: a timedelta, text such as "6h", "1h30m" or "3mo", or an integer for integer times."""
    text = str(duration).strip()
    if times.dtype.is_integer():
        count = duration if isinstance(duration, Integral) else text.lower().removesuffix("y")
        if not str(count).isdecimal() or not int(count):
            raise InvalidParameterError(f"{name}={duration!r} must be a positive integer, as the times are integers")
        return TimeSpan(int(count), "number", 1)
    if re.fullmatch(r"\d+ ?M", text):
        raise InvalidParameterError(f'{name}="{text}" is ambiguous; use "{text[:-1]}m" (minutes) or "{text[:-1]}mo"')
    if (match := re.fullmatch(r"([1-9]\d{0,2}) ?(mo|q|y)", text.lower())) is not None:
        return TimeSpan(int(match[1]) * _CALENDAR_UNIT_TICKS[match[2]], "calendar", _CALENDAR_UNIT_TICKS[match[2]])
    ticks = 0
    if hasattr(duration, "total_seconds"):
        ticks = round(duration.total_seconds() * TICKS_PER_SECOND)
    elif re.fullmatch(r"(\d+ ?[smhdw])+", text := text.lower().replace("min", "m")):
        seconds = sum(int(count) * _CLOCK_UNIT_SECONDS[unit] for count, unit in re.findall(r"(\d+) ?(\w)", text))
        ticks = seconds * TICKS_PER_SECOND
    if ticks <= 0:
        examples = '"30m", "6h", "1d", "1w", "1mo", "1q" or "1y"'
        raise InvalidParameterError(f"{name}={duration!r} must be a duration such as {examples}")
    return TimeSpan(ticks, "clock", min(ticks, TICKS_PER_DAY))


def compute_tick_intervals(events: pl.DataFrame, origin: Origin, slot: TimeSpan) -> pl.DataFrame:
    """Add `begin` and `finish`, in ticks from the trip's origin, and `last`, the index of the event's last slot."""
    origin_ticks = _compute_origin_ticks(origin, slot)
    begin, finish = (slot.to_ticks(pl.col(name)) - origin_ticks for name in ("time", "end"))
    # When daylight saving ends, a later event can have an earlier wall-clock time.
    timed = events.with_columns(begin=begin.clip(0), finish=pl.max_horizontal(begin, finish, 0))
    return timed.with_columns(last=pl.max_horizontal("begin", pl.col("finish") - 1) // slot.ticks)


def _compute_origin_ticks(origin: Origin, slot: TimeSpan) -> pl.Expr:
    first = pl.col("time").min() if origin == "common" else pl.col("time").min().over("trip")
    if origin in ("midnight", "week"):
        if slot.scale != "clock":
            raise InvalidParameterError(f'origin="{origin}" requires a resolution of weeks or less; use "first"')
        return slot.to_ticks(first.dt.truncate("1d" if origin == "midnight" else "1w"))
    if origin == "first" and slot.scale == "clock":
        return slot.to_ticks(first)
    return slot.to_ticks(first) // slot.alignment * slot.alignment


def select_dominant_states(intervals: pl.DataFrame, slot_ticks: int) -> pl.LazyFrame:
    """Select each slot's state: the one with the most time, then the most events, then the earliest."""
    keys = ["trip", "state"]
    # Overlapping intervals of one state count their shared time once.
    covered_until = pl.col("finish").cum_max().shift().over(keys).fill_null(0)
    slot = pl.col("slot")
    time = pl.min_horizontal("finish", (slot + 1) * slot_ticks) - pl.max_horizontal("uncovered_from", slot * slot_ticks)
    precedence = pl.when("is_spell").then(-pl.col("begin")).otherwise("begin")  # As in from_spells, a later one wins.
    is_first_of_slot = slot.ne_missing(slot.shift()) | pl.col("trip").ne_missing(pl.col("trip").shift())
    return (
        intervals.lazy()
        .drop_nulls("state")
        .with_columns(uncovered_from=pl.max_horizontal("begin", covered_until))
        .with_columns(slot=pl.int_ranges(pl.col("begin") // slot_ticks, pl.col("last") + 1))
        .explode("slot")
        .group_by(*keys, "slot")
        .agg(time.clip(0).sum().alias("ticks"), pl.len(), precedence.min().alias("begin"))
        .sort("trip", "slot", "ticks", "len", "begin", "state", descending=[False, False, True, True, False, False])
        .filter(is_first_of_slot)
        .select("trip", "slot", "state")
    )
