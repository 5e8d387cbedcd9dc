"""`align`: convert timestamped events or intervals to one sequence per id."""

import warnings
from collections.abc import Iterable
from datetime import timedelta
from typing import get_args

import polars as pl

from paronym.errors import InvalidParameterError, LimitExceededError, check_choice, check_flags
from paronym.io.interchange import append_columns
from paronym.measures.texts import MAX_VALUE_LENGTH
from paronym.options import MemoryLimit, add_option_docs
from paronym.sequences.batching import iter_sequence_batches
from paronym.sequences.events import EventColumns, read_events, split_into_trips
from paronym.sequences.formatting import SequenceFormat, State, validate_sequence_length
from paronym.sequences.slots import Origin, compute_tick_intervals, parse_time_span, select_dominant_states
from paronym.sequences.states import MISSING_STATE_SENTINEL, Channels, Missing, read_states
from paronym.tables import Table, TableLike

SEASON_MONTHS = {"winter": (12, 1, 2), "spring": (3, 4, 5), "summer": (6, 7, 8), "autumn": (9, 10, 11)}
DEFAULT_SEASONS = {month: season for season, months in SEASON_MONTHS.items() for month in months}


@add_option_docs
def align(
    events: TableLike,
    *,
    id: str | Iterable[str],
    time: str,
    state: str | Iterable[str],
    end: str | None = None,
    resolution: str | int | timedelta | None = None,
    origin: Origin = "first",
    gap: State = "previous",
    length: int | None = None,
    pad: State = None,
    split_after: str | int | timedelta | None = None,
    collapse: bool = False,
    keep: str | Iterable[str] = (),
    missing: Missing = (),
    time_zone: str | None = None,
    date_format: str | None = None,
    seasons: dict[int, str] | None = None,
    memory_limit: MemoryLimit = None,
) -> pl.DataFrame:
    """Convert timestamped events to one sequence of states for each id.

    Parameters
    ----------
    events : table
        A frame, a dict of columns or the path of a file, with a row for each event, in any order.
    id : str or list of str
        The columns that identify the subject of each event.
    time : str
        The column of start times: dates, times, months ("2003-06"), quarters ("2003Q2"), or integers such as years.
    state : str or list of str
        The column of states, such as towns. An event with a null state fills no slot. Several columns are
        channels, and each gives a column of sequences under its own name.
    end : str, optional
        The column of end times. Without it, events are instants. An end that is a month, a quarter or an integer
        is inclusive, unless the next event starts then. A null end means that the spell is ongoing.
    resolution : str, int or timedelta, optional
        The slot length, such as "6h", "1d", "1mo", "1q" or "1y", or an integer for integer times. A slot gets the
        state with the most time, then the most events, then the earliest. Without it, each event is one position.
    origin : "first", "midnight", "week" or "common"
        Where the slots begin: at the id's first event, at the midnight before it, or on its week's Monday; or
        for all ids at the table's first event, so that a position is the same time in every sequence.
    gap : "previous", "drop", None or a state
        How to fill an empty slot: with the previous state, by dropping it, with the missing state, or with this state.
    length : int, optional
        Truncate or pad every sequence to this length.
    pad : state, optional
        The padding state, by default "(gap)".
    split_after : str, int or timedelta, optional
        Begin a new sequence after a pause longer than this. A column `part` numbers each id's sequences.
    collapse : bool
        Merge consecutive repeats of a state.
    keep : str or list of str
        Columns to copy from each sequence's first event.
    missing : state or list of states
        Codes, such as -9, for the missing state. Unlike a null state, such a code fills its slots, with nulls.
    time_zone : str, optional
        The time zone of the slots, such as "Europe/Rome". Naive times are interpreted in it.
    date_format : str, optional
        A format such as "%d/%m/%Y", for text that could be day first or month first.
    seasons : dict, optional
        The season of each month, from 1 to 12. By default, the northern meteorological seasons.
    {shared}

    Returns
    -------
    polars.DataFrame
        A row for each sequence: its id, `sequence`, `start`, `duration`, `season` and the `keep` columns.
        Integer times have no season.

    Examples
    --------
    >>> import paronym as pn
    >>> visits = {"who": [1, 1], "day": ["2024-07-01", "2024-07-03"], "town": ["Pisa", "Lucca"]}
    >>> pn.sequences.align(visits, id="who", time="day", state="town", resolution="1d")["sequence"].to_list()
    [['Pisa', 'Pisa', 'Lucca']]
    """
    check_flags(collapse=collapse)
    check_choice("origin", origin, get_args(Origin))
    layout = SequenceFormat(gap, collapse, validate_sequence_length(length), pad, memory_limit, origin)
    if origin == "common" and resolution is None:
        raise InvalidParameterError('origin="common" requires a resolution')
    columns = EventColumns(time=time, end=end, time_zone=time_zone, date_format=date_format)
    table = Table.from_source(events)
    ids, keep_columns = table.read_keys(id), table.get_columns(keep)
    table.check_no_total_row(ids)
    states = read_states(table, state, missing, MISSING_STATE_SENTINEL)
    channels = Channels.from_columns(states)
    rows = split_into_trips(read_events(table, ids, channels.states, columns), split_after)
    if len(states) > 1 and gap == "previous":  # An event may set only one channel.
        channels = Channels.from_columns([_fill_channel_forward(column, rows) for column in states])
        rows = rows.with_columns(state=channels.states)
    trips = rows.group_by("trip", maintain_order=True).agg(
        pl.col("row", "part").first(),
        start=pl.col("time").first(),
        duration=pl.col("end").max() - pl.col("time").first(),
    )
    trip_ids = pl.DataFrame([column.gather(trips["row"]) for column in ids])

    if resolution is None:
        layout.check_result_size(trips.height, rows.height, rows["state"])
        sequence = layout.build_sequences(rows.select("trip", "state").drop_nulls(), trips["trip"])
    else:
        slot = parse_time_span("resolution", resolution, rows["time"])
        sequence = _build_slot_sequences(compute_tick_intervals(rows, origin, slot), slot.ticks, trip_ids, layout)

    added = channels.split_sequences(sequence)
    if missing != ():
        added = [_replace_missing_sentinel(column) for column in added]
    added += [trips["start"], trips["duration"]]
    if trips["start"].dtype.is_temporal():
        month = trips["start"].dt.month().alias("season")
        added.append(month.replace_strict(seasons or DEFAULT_SEASONS, default=None, return_dtype=pl.String))
    if split_after is not None:
        added.insert(0, trips["part"])
    first_values = [column.gather(trips["row"]) for column in keep_columns if column.name not in trip_ids.columns]
    return append_columns(append_columns(trip_ids, added), first_values, "_first")


def _replace_missing_sentinel(sequences: pl.Series) -> pl.Series:
    if sequences.dtype != pl.List(pl.String):
        return sequences
    return sequences.list.eval(pl.element().replace(MISSING_STATE_SENTINEL, None))


def _fill_channel_forward(states: pl.Series, events: pl.DataFrame) -> pl.Series:
    ordered = events.select("trip", state=states.gather(events["row"]))
    return ordered.select(pl.col("state").forward_fill().over("trip")).to_series().alias(states.name)


def _build_slot_sequences(
    intervals: pl.DataFrame, slot_ticks: int, trip_ids: pl.DataFrame, layout: SequenceFormat
) -> pl.Series:
    if layout.length is not None and not layout.drops_gaps:
        intervals = intervals.with_columns(pl.col("last").clip(upper_bound=layout.length - 1))
    sizes = intervals.group_by("trip", maintain_order=True).agg(
        slots=pl.col("last").max() + 1,
        covered=(pl.col("last") + 1 - pl.col("begin") // slot_ticks).clip(0).sum(),  # Overlaps count twice.
        interval_count=pl.len().cast(pl.Int64),
        end=pl.col("end").max(),
    )
    _check_lengths(sizes, trip_ids)
    layout.check_result_size(sizes.height, _compute_max_state_count(sizes, layout), intervals["state"])

    batches, filled_count = [], 0
    state_counts = sizes["covered"] if layout.drops_gaps else sizes["covered"] + sizes["slots"]
    for trips, batch in iter_sequence_batches(intervals, "trip", state_counts + (layout.length or 0)):
        filled = select_dominant_states(batch, slot_ticks).collect()
        filled_count += filled.height
        cells = layout.fill_gaps(filled, sizes[trips])
        batches.append(layout.build_sequences(cells, sizes["trip"][trips]).to_frame())
    _warn_on_poor_resolution(sizes["slots"], filled_count)
    # A string `pad` casts numeric states to text only in the batches that it pads, so relax the dtypes.
    return pl.concat(batches, how="vertical_relaxed", rechunk=False).to_series()


def _compute_max_state_count(sizes: pl.DataFrame, layout: SequenceFormat) -> int:
    """Return an upper bound on the total length of the sequences."""
    states = pl.min_horizontal("slots", "covered") if layout.drops_gaps else pl.col("slots")
    if layout.collapse:  # A state can change only on entering or leaving a slot where an interval begins or ends.
        states = pl.min_horizontal(states, 4 * pl.col("interval_count") + 1)
    return sizes.select(states.sum()).item()


def _check_lengths(sizes: pl.DataFrame, trip_ids: pl.DataFrame) -> None:
    if (sizes["slots"] > MAX_VALUE_LENGTH).any():
        trip, slot_count, end = sizes.select("trip", "slots", "end").sort("slots").row(-1)
        name = ", ".join(f"{column}={value}" for column, value in trip_ids.row(trip, named=True).items())
        raise LimitExceededError(
            f"the sequence of {name} ends at {str(end)[:10]} and would have {slot_count:,} slots, over the limit "
            f"of {MAX_VALUE_LENGTH:,}; check its dates, set split_after, or use a coarser resolution"
        )


def _warn_on_poor_resolution(lengths: pl.Series, filled_count: int) -> None:
    if lengths.is_empty():
        return
    if (gap_share := 1 - filled_count / int(lengths.sum())) > 0.5:
        advice = "try a coarser resolution, split_after, or no resolution"
        warnings.warn(f"{gap_share:.0%} of the slots are gaps; {advice}", stacklevel=4)
    if (single_share := (lengths == 1).sum() / len(lengths)) > 0.5:
        advice = "try a finer resolution, or none"
        warnings.warn(f"{single_share:.0%} of the sequences have one slot; {advice}", stacklevel=4)
