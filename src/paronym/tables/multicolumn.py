"""Combination of several columns into one value: concatenated text, or a multichannel sequence."""

import re

import polars as pl
lazy import pyarrow as pa

from paronym.io.text_casts import cast_to_text


def join_with_spaces(texts: list[pl.Series]) -> pl.Series:
    """Concatenate the non-null `texts` of each row with spaces. The result is null if all are null."""
    parts = [pl.lit(text) for text in texts]
    has_value = pl.any_horizontal(part.is_not_null() for part in parts)
    return pl.select(pl.when(has_value).then(pl.concat_str(parts, separator=" ", ignore_nulls=True))).to_series()


def combine_channels(channels: list[pl.Series]) -> pl.Series:
    """Combine `channels`, whose lengths are equal in each row, into one sequence of combined states."""
    lengths = channels[0].list.len()
    states = _combine_states([channel.filter(lengths > 0).explode() for channel in channels])
    offsets = pa.array([0, *lengths.fill_null(0).cast(pl.Int64).cum_sum()], pa.int64())
    return pl.Series(pa.LargeListArray.from_arrays(offsets, states.to_arrow(), mask=lengths.is_null().to_arrow()))


def _combine_states(channels: list[pl.Series]) -> pl.Series:
    """Build states such as "work+home", with "?" for a null. Escaping keeps the encoding injective."""
    states = [pl.lit(cast_to_text(channel)) for channel in channels]
    has_value = pl.any_horizontal(state.is_not_null() for state in states)
    escaped = [state.str.replace_all(r"[+?\\]", r"\$0").fill_null("?") for state in states]
    return pl.select(pl.when(has_value).then(pl.concat_str(escaped, separator="+"))).to_series()


def split_combined_state(state: str | None, channel_count: int) -> list[str | None]:
    """Invert `_combine_states` for one state."""
    if state is None:
        return [None] * channel_count
    parts = re.findall(r"((?:\\.|[^+\\])*)\+", state + "+", re.DOTALL)
    return [None if part == "?" else re.sub(r"\\(.)", r"\1", part) for part in parts]
