"""A common encoding of names and sequences: a sequence is a string with one character per state."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, LimitExceededError
from paronym.pairs import mark_run_starts
from paronym.tables.multicolumn import split_combined_state

FIRST_STATE_CODE_POINT = 33  # The code point of state 0. It is above the space, which pads grams.
MAX_STATES = 55_000  # Code points below the surrogates.
MAX_VALUE_LENGTH = 20_000
WORD_BITS = 64  # A bit-parallel pattern holds this many characters per machine word.
_ENCODE_BATCH_SIZE = 50_000  # Bounds the number of states that exist as strings at once.


@dataclass(frozen=True, eq=False)
class Texts:
    """A column of strings. For lists, `states` holds the state that each character encodes."""

    text: pl.Series
    states: pl.Series | None = None
    channels: int = 1  # If above 1, each state is a combination such as "work+home".

    @classmethod
    def from_series(cls, values: pl.Series) -> Self:
        """Encode a column. States are sorted, so the strings have the same order as their lists."""
        if not isinstance(values.dtype, pl.List):
            return cls(values)
        inner = values.dtype.inner
        if inner.is_nested():
            raise InvalidDataError(f'the states in column "{values.name}" must be scalars, got {inner}')
        dtype = pl.String if inner in (pl.Categorical, pl.Enum, pl.Null) else inner
        chunks = [values.slice(start, _ENCODE_BATCH_SIZE) for start in range(0, len(values) + 1, _ENCODE_BATCH_SIZE)]
        chunk_states = [chunk.explode(keep_nulls=False).unique().cast(dtype) for chunk in chunks]
        states = pl.concat(chunk_states).unique().sort()
        symbol = pl.element().cast(dtype).replace_strict(states, _make_state_symbols(len(states)))
        texts = [chunk.list.eval(symbol.cast(pl.String)).list.join("") for chunk in chunks]
        return cls(pl.concat(texts, rechunk=True), states)

    def to_series(self) -> pl.Series:
        """Decode to the original strings or lists."""
        if self.states is None:
            return self.text
        state = pl.element().replace_strict(_make_state_symbols(len(self.states)), self.states)
        return self.text.str.split("").list.eval(state).cast(pl.List(self.states.dtype))

    def align_alphabet(self, other: Texts) -> Texts:
        """Re-encode in the alphabet of `other`, appending the states that it lacks."""
        if not len(self) or not len(other):
            return self
        if (self.states is None) != (other.states is None):
            raise InvalidDataError("text cannot be compared with lists; both sides must have the same type")
        if self.states is None or other.states is None:
            return self
        if self.channels != other.channels and min(self.channels, other.channels) > 1:
            raise InvalidDataError(f"the two sides have different channel counts: {self.channels} and {other.channels}")
        if self.states.dtype.is_numeric() != other.states.dtype.is_numeric():
            raise InvalidDataError(f"the state types are incompatible: {self.states.dtype} and {other.states.dtype}")
        code_by_state = {state: code for code, state in enumerate(other.states)}
        codes = [code_by_state.setdefault(state, len(code_by_state)) for state in self.states]
        symbols = _make_state_symbols(len(code_by_state))
        text = self.text.str.replace_many({symbols[old]: symbols[new] for old, new in enumerate(codes)})
        return Texts(text, pl.Series(list(code_by_state), strict=False), other.channels)

    def extract_channel(self, channel: int) -> Texts:
        assert self.states is not None
        components = [split_combined_state(state, self.channels)[channel] for state in self.states]
        channel_states = pl.Series(components, dtype=pl.String)
        states = channel_states.unique().sort()
        symbols = channel_states.replace_strict(states, _make_state_symbols(len(states)))
        combined_symbols = _make_state_symbols(len(self.states))
        return Texts(self.text.str.replace_many(combined_symbols.to_list(), symbols.to_list()), states)

    def check_has_words(self, remedy: str) -> None:
        if self.states is not None:
            raise InvalidDataError(f"word-based measures require text, got lists; {remedy}")

    def __len__(self) -> int:
        return len(self.text)

    def iter_batches(self, rows: np.ndarray | None = None) -> Iterator[tuple[slice, Texts]]:
        """Yield `rows` (by default, all) in batches, which bounds the memory of their `codes`."""
        rows = np.arange(len(self)) if rows is None else rows
        for start in range(0, len(rows), _ENCODE_BATCH_SIZE):
            yield (batch := slice(start, start + _ENCODE_BATCH_SIZE)), self[rows[batch]]

    def __getitem__(self, rows: np.ndarray | pl.Series) -> Texts:
        return Texts(self.text.gather(rows), self.states, self.channels)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.text.str.len_chars().cast(pl.Int64).to_numpy(writable=True)

    @cached_property
    def offsets(self) -> np.ndarray:
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.lengths, out=offsets[1:])
        return offsets

    @cached_property
    def codes(self) -> np.ndarray:
        """The concatenated code points: value i is codes[offsets[i]:offsets[i + 1]]."""
        return np.frombuffer(self.text.str.join("").item().encode("utf-32-le"), np.uint32)

    @cached_property
    def max_code_point(self) -> int:
        return int(self.codes.max(initial=0))

    @cached_property
    def strings(self) -> np.ndarray:
        """The values as Python strings, for rapidfuzz."""
        return self.text.to_numpy()


def _make_state_symbols(state_count: int) -> pl.Series:
    if state_count > MAX_STATES:
        raise LimitExceededError(f"the sequences have {state_count:,} states; the limit is {MAX_STATES:,}")
    return pl.Series([chr(FIRST_STATE_CODE_POINT + state) for state in range(state_count)], dtype=pl.String)


def _find_common_prefix(values: list[str]) -> str:
    first, last = min(values, default=""), max(values, default="")
    return first[: next((n for n, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))]


def find_common_affix_lengths(*sides: Texts) -> tuple[int, int]:
    """Find the lengths of the prefix and suffix common to all values, leaving each at least one character."""
    sample = [value for side in sides for value in side.text.gather_every(len(side) // 8 + 1)]
    prefix, suffix = _find_common_prefix(sample), _find_common_prefix([value[::-1] for value in sample])[::-1]
    for side in sides:  # The sample usually has no common affix, which avoids reading all values.
        if prefix:
            prefix = _find_common_prefix([prefix, str(side.text.min()), str(side.text.max())])
        while suffix and not side.text.str.ends_with(suffix).all():
            suffix = suffix[(len(suffix) + 3) // 4 :]
    max_length = min(int(side.lengths.min()) for side in sides) - 1 if prefix or suffix else 0
    return min(len(prefix), max_length), min(len(suffix), max(max_length - len(prefix), 0))


def sort_into_length_bands(lengths: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort by block and length. Return the order and the start of each band (a run of equal block and length)."""
    order = np.argsort(lengths.astype(np.uint16), kind="stable")  # NumPy uses radix sort for 16 bits.
    if blocks[-1] != blocks[0]:
        order = order[np.argsort(blocks[order], kind="stable")]
    return order, np.flatnonzero(mark_run_starts(blocks) | mark_run_starts(lengths[order]))
