"""Integer-encoded state sequences, and their weighted state and transition counts."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from paronym.errors import InvalidDataError
from paronym.measures.texts import FIRST_STATE_CODE_POINT, MAX_STATES, Texts
from paronym.pairs import mark_run_starts

assert MAX_STATES <= 2**16, "states are stored in 16 bits"


def get_state_alphabet(texts: Texts) -> list[object]:
    """Return the states, in which None is the missing state."""
    if texts.states is None:
        raise InvalidDataError("this measure compares sequences; pass a list column, not text")
    return texts.states.to_list()


class EncodedSequences(NamedTuple):
    """Sequence i is states[starts[i]:starts[i + 1]], where each state is an index into the alphabet."""

    starts: np.ndarray
    states: np.ndarray

    @classmethod
    def from_texts(cls, texts: Texts) -> Self:
        if len(texts):
            get_state_alphabet(texts)
        states = np.empty(texts.offsets[-1], np.uint16)
        for span, batch in texts.iter_batches():
            start = texts.offsets[span.start]
            states[start : start + len(batch.codes)] = batch.codes - np.uint32(FIRST_STATE_CODE_POINT)
        return cls(texts.offsets, states)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def compute_positions(self) -> np.ndarray:
        """Return each state's zero-based position in its sequence."""
        return np.arange(len(self.states)) - self.starts[:-1].repeat(self.lengths)

    def to_spells(self) -> tuple[EncodedSequences, np.ndarray]:
        """Run-length encode the sequences, returning each spell's state and duration."""
        is_first = mark_run_starts(self.states)
        is_first[self.starts[:-1]] = True
        spell_starts = np.flatnonzero(is_first)
        spells = EncodedSequences(np.searchsorted(spell_starts, self.starts), self.states[spell_starts])
        return spells, np.diff(spell_starts, append=len(is_first))


class StateCounts(NamedTuple):
    states: np.ndarray
    transitions: sparse.csr_array
    padded_total: float  # The total weight of all positions, with sequences padded to the maximum length.

    @classmethod
    def from_texts(cls, sequences: Texts, weights: np.ndarray, size: int, rows: np.ndarray | None = None) -> Self:
        """Sum `weights`, one for each of `rows` (by default all), over an alphabet of `size` states."""
        states, transitions, max_length = np.zeros(size), sparse.csr_array((size, size)), 0
        for span, batch in sequences.iter_batches(rows):
            starts, codes = EncodedSequences.from_texts(batch)
            state_weights = weights[span].astype(np.float64).repeat(batch.lengths)
            states += np.bincount(codes, state_weights, size)
            state_weights[starts[1:] - 1] = 0  # No transition crosses a sequence boundary.
            transitions += sparse.csr_array((state_weights[:-1], (codes[:-1], codes[1:])), shape=(size, size))
            max_length = max(max_length, batch.lengths.max())
        return cls(states, transitions, weights.sum() * max_length)

    def merge_states(self, new_state: np.ndarray) -> StateCounts:
        """Aggregate the counts, mapping state i to `new_state[i]`."""
        mapping = sparse.csr_array((np.ones(len(new_state)), (np.arange(len(new_state)), new_state)))
        transitions = sparse.csr_array(mapping.T @ self.transitions @ mapping)
        return StateCounts(self.states @ mapping, transitions, self.padded_total)


def compute_transition_rates(transitions: sparse.csr_array) -> sparse.csr_array:
    """Compute p(j|i), the proportion of the transitions from state i that lead to j."""
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(transitions.sum(axis=1), 1e-305)) @ transitions)


def compute_symmetric_rates(transitions: sparse.csr_array, alphabet: list[object]) -> sparse.csr_array:
    """Compute p(j|i) + p(i|j). Transitions to the missing state count in the denominator, but have rate 0."""
    non_null_mask = sparse.diags_array(np.array([float(state is not None) for state in alphabet]))
    rates = non_null_mask @ compute_transition_rates(transitions) @ non_null_mask
    return sparse.csr_array(rates + rates.T)
