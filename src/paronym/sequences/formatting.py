"""Sequence formatting: gap filling, collapsing repeats, truncation and padding, and the text form of spells."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from paronym.errors import LimitExceededError, check_positive_int
from paronym.measures.texts import MAX_VALUE_LENGTH
from paronym.options import MemoryLimit
from paronym.sequences.batching import check_state_memory

State = str | float | None

DEFAULT_PAD = "(gap)"
MEMORY_LIMIT_HINT = "use a coarser resolution, a shorter length or collapse=True, or align fewer ids per call"


@dataclass(frozen=True)
class SequenceFormat:
    """The parameters of `align` that shape its sequences."""

    gap: State  # Or "previous", or "drop".
    collapse: bool
    length: int | None
    pad: State
    memory_limit: MemoryLimit
    origin: str

    @property
    def drops_gaps(self) -> bool:
        return self.gap == "drop"

    def check_result_size(self, trip_count: int, state_count: int, states: pl.Series) -> None:
        """Raise if the result exceeds `memory_limit`. `state_count` is the total before truncation or padding."""
        total = state_count if self.length is None else trip_count * self.length
        check_state_memory(total, states, self.memory_limit, MEMORY_LIMIT_HINT)

    def fill_gaps(self, filled: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
        """Return sorted (`trip`, `state`) rows for all slots, given the `filled` ones."""
        if self.drops_gaps:
            return filled.drop("slot")
        grid = sizes.select("trip", slot=pl.int_ranges("slots")).explode("slot")
        cells = grid.join(filled, on=["trip", "slot"], how="left", maintain_order="left").drop("slot")
        if self.gap is None:
            return cells
        if self.gap == "previous" and self.origin == "common":  # Slots before the first event stay null.
            return cells.with_columns(pl.col("state").forward_fill().over("trip"))
        if self.gap == "previous":
            return cells.with_columns(pl.col("state").forward_fill().backward_fill().over("trip")).drop_nulls()
        return cells.with_columns(_cast_for_fill_value(cells["state"], self.gap).fill_null(self.gap))

    def build_sequences(self, cells: pl.DataFrame, trips: pl.Series) -> pl.Series:
        """Aggregate sorted (`trip`, `state`) rows into a list for each of `trips`."""
        if self.collapse:
            differs_from_previous = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
            cells = cells.filter(differs_from_previous)
        lists = cells.group_by("trip", maintain_order=True).agg(sequence="state")
        sequences = trips.to_frame().join(lists, on="trip", how="left", maintain_order="left")["sequence"].fill_null([])
        if self.length is None:
            return sequences
        return _pad_or_truncate(sequences, self.length, DEFAULT_PAD if self.pad is None else self.pad)


def validate_sequence_length(length: int | None) -> int | None:
    if length is None:
        return None
    check_positive_int("length", length)
    if length > MAX_VALUE_LENGTH:
        raise LimitExceededError(f"length={length:,} exceeds the limit of {MAX_VALUE_LENGTH:,}")
    return int(length)  # A narrow NumPy integer would overflow when multiplied by the trip count.


def _cast_for_fill_value(states: pl.Series, value: State) -> pl.Series:
    """Cast `states` to text if `value` is a string, such as "away"."""
    if not isinstance(value, str):
        return states
    return states.cast(pl.List(pl.String) if states.dtype == pl.List else pl.String)


def _pad_or_truncate(sequences: pl.Series, length: int, pad: State) -> pl.Series:
    truncated = sequences.list.head(length)
    if not (truncated.list.len() < length).any():
        return truncated
    truncated = _cast_for_fill_value(truncated, pad)
    assert isinstance(truncated.dtype, pl.List)
    padding = pl.lit(pad).cast(truncated.dtype.inner).repeat_by(length - pl.col("sequence").list.len())
    return truncated.to_frame().select(pl.concat_list("sequence", padding)).to_series()


def format_spells(sequence: Iterable[object], max_spells: int = 8) -> str:
    """Format a sequence as its spells, such as "Pisa ×3 → Lucca". The missing state is "?"."""
    spells = [("?" if state is None else state, len(list(run))) for state, run in groupby(sequence)]
    labels = [f"{state} ×{duration}" if duration > 1 else str(state) for state, duration in spells[:max_spells]]
    if len(spells) > max_spells:
        labels.append("…")
    return " → ".join(labels)
