"""Optimal Matching by dynamic programming, vectorized across targets with SIMD.

The distance is the cost of deleting both sequences, minus the maximum saving from aligning pairs of their items.
Maximizing the saving takes one addition per cell, where the standard recurrence takes three.
"""

from typing import NamedTuple

import numpy as np

from paronym import cost_model
from paronym.kernels.intrinsics import to_int64
from paronym.kernels.jit import compile_inline, compile_kernel, compile_no_alloc_kernel
from paronym.measures.base import EditCosts, Measure, PairCost
from paronym.measures.norms import Norm, normalize_distances
from paronym.measures.sequences.cost_tables import CostSpec, IndelSpec
from paronym.measures.sequences.costs import MaxCosts, fit_costs
from paronym.measures.sequences.scorer import SequenceScorer
from paronym.measures.sequences.states import EncodedSequences
from paronym.measures.texts import Texts

_LANE_COUNT = 32  # Targets per SIMD pass over one source.
PROFILE_CACHE_SIZE = 16  # A profile holds the saving of one source item against each item of each lane.


class OMParameters(NamedTuple):
    costs: CostSpec
    indel: IndelSpec
    norm: Norm = "none"
    expcost: float = 0.0
    otto: float = 1.0


class AlignmentItems(NamedTuple):
    """The units of alignment: each sequence's states, spells or transitions.

    An item's *extra* is its indel cost beyond that of its state. Two items with equal keys save their common extra.
    """

    starts: np.ndarray
    states: np.ndarray
    lengths: np.ndarray  # In states, not items.
    has_unseen_state: np.ndarray  # Per sequence: whether it has a state absent from the fitted data.
    repeats: np.ndarray = np.zeros(0, np.uint16)  # For spells, the duration minus 1.
    next_states: np.ndarray = np.zeros(0, np.uint16)  # For transitions, the destination state.
    rate: float = 0.0  # The extra for each repeat, or for a transition to a different state.


class OMScorer(SequenceScorer[AlignmentItems]):
    def __init__(self, measure: Measure, parameters: OMParameters, targets: Texts, weights: np.ndarray) -> None:
        self.parameters = parameters
        super().__init__(measure, targets, weights)

    def fit_tables(self) -> None:
        costs = fit_costs(self.parameters.costs, self.parameters.indel, self.texts, self.weights, self.alphabet)
        substitution, self.indels, self.max_costs_unseen = costs
        self.savings = self.indels[:, None] + self.indels - substitution
        self.max_costs = self.max_costs_unseen
        if self.measure.is_data_dependent:
            seen = slice(self.seen_state_count)
            self.max_costs = MaxCosts(self.indels[seen].max(initial=0), substitution[seen, seen].max(initial=0))

    def encode_texts(self, texts: Texts) -> AlignmentItems:
        starts, states = EncodedSequences.from_texts(texts)
        has_unseen = np.zeros(len(texts), bool)
        if self.measure.is_data_dependent and len(texts):
            has_unseen = np.maximum.reduceat(states, starts[:-1]) >= self.seen_state_count
        return AlignmentItems(starts, states, texts.lengths, has_unseen)

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        # Lanes are padded to their longest sequence, so group targets of similar length.
        order = np.argsort(self.targets.starts[cols + 1] - self.targets.starts[cols])
        rows, cols = rows.astype(np.int64), cols.astype(np.int64)
        raw = _compute_om_tile(self.savings, self.indels, self.sources, self.targets, rows, cols, order)
        return raw if self.parameters.norm == "none" else self._apply_norm(raw, rows[:, None], cols)

    def _apply_norm(self, raw: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        m, n = self.sources.lengths[rows], self.targets.lengths[cols]

        def normalize_by(max_costs: MaxCosts) -> np.ndarray:
            indel, substitution = max_costs.indel, min(max_costs.substitution, 2 * max_costs.indel)

            def compute_max_distance() -> np.ndarray:
                return abs(m - n) * indel + np.minimum(m, n) * substitution

            return normalize_distances(self.parameters.norm, raw, m * indel, n * indel, compute_max_distance)

        # Select the maximum costs per pair, so that no distance depends on the other sequences in the tile.
        in_source, in_target = self.sources.has_unseen_state[rows], self.targets.has_unseen_state[cols]
        if in_source.any() or in_target.any():
            return np.where(in_source | in_target, normalize_by(self.max_costs_unseen), normalize_by(self.max_costs))
        return normalize_by(self.max_costs)

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        (a, key_a, extra_a), (b, key_b, extra_b) = _unpack_items(self.sources, row), _unpack_items(self.targets, col)
        delete, insert, are_equal = self.indels[a] + extra_a, self.indels[b] + extra_b, key_a[:, None] == key_b
        saved = self.savings[np.ix_(a, b)] + 2 * np.where(are_equal, np.minimum(extra_a[:, None], extra_b), 0)
        substitute = (delete[:, None] + insert - saved).round(12).clip(0)
        return EditCosts(are_equal & (substitute == 0), substitute, delete, insert)

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        m, n = (len(side.states) / max(len(side.lengths), 1) for side in (self.sources, self.targets))
        per_cell = cost_model.OM_CELL_SECONDS + cost_model.OM_CELL_PER_ENTRY_SECONDS * m * n
        return PairCost(per_cell, cost_model.OM_PAIR_SECONDS + cost_model.OM_PAIR_PER_ENTRY_SECONDS * m * n)


class OMSpellScorer(OMScorer):
    def encode_texts(self, texts: Texts) -> AlignmentItems:
        items = super().encode_texts(texts)
        spells, durations = EncodedSequences(items.starts, items.states).to_spells()
        repeats = (durations - 1).astype(np.uint16)
        return items._replace(starts=spells.starts, states=spells.states, repeats=repeats, rate=self.parameters.expcost)

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        a = self.sources.repeats[self.sources.starts[row] : self.sources.starts[row + 1]]
        b = self.targets.repeats[self.targets.starts[col] : self.targets.starts[col + 1]]
        return super().compute_edit_costs(row, col)._replace(durations=(a + 1, b + 1))


class OMTransitionsScorer(OMScorer):
    """Costs are relative to the maximum substitution cost. `otto` weights the state, and 1 - `otto` the transition."""

    def fit_tables(self) -> None:
        super().fit_tables()
        unit = self.max_costs.substitution or 1.0
        self.savings, self.indels = (self.parameters.otto / unit * costs for costs in (self.savings, self.indels))
        self.transition_cost = (1 - self.parameters.otto) * float(self.max_costs.indel) / unit

    def encode_texts(self, texts: Texts) -> AlignmentItems:
        items = super().encode_texts(texts)
        next_states, last_offsets = np.roll(items.states, -1), items.starts[1:] - 1
        next_states[last_offsets] = items.states[last_offsets]
        return items._replace(next_states=next_states, rate=self.transition_cost)


@compile_inline
def _get_item_key(items: AlignmentItems, offset: int) -> int:
    return to_int64(items.states[offset]) << 16 | (to_int64(items.next_states[offset]) if len(items.next_states) else 0)


@compile_inline
def _get_extra_cost(items: AlignmentItems, offset: int) -> float:
    if len(items.next_states):
        return items.rate if items.next_states[offset] != items.states[offset] else 0.0
    return items.rate * items.repeats[offset] if len(items.repeats) else 0.0


def _unpack_items(items: AlignmentItems, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the states, keys and extras of sequence `row`."""
    offsets = range(items.starts[row], items.starts[row + 1])
    keys = np.array([_get_item_key(items, offset) for offset in offsets])
    return items.states[offsets], keys, np.array([_get_extra_cost(items, offset) for offset in offsets])


@compile_inline
def _sum_indel_costs(indels: np.ndarray, items: AlignmentItems, row: int) -> float:
    total = 0.0
    for offset in range(items.starts[row], items.starts[row + 1]):
        total += indels[items.states[offset]] + _get_extra_cost(items, offset)
    return total


@compile_inline
def _count_items(items: AlignmentItems, row: int) -> int:
    return items.starts[row + 1] - items.starts[row]


@compile_inline
def _pack_lanes(targets: AlignmentItems, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Interleave states, keys and extras, with item j at j * _LANE_COUNT + lane. The longest target must be last."""
    cell_count = _count_items(targets, lanes[-1]) * _LANE_COUNT
    states, keys, extras = np.zeros(cell_count, np.uint16), np.zeros(cell_count, np.int64), np.zeros(cell_count)
    for lane, col in enumerate(lanes):
        for j, offset in enumerate(range(targets.starts[col], targets.starts[col + 1])):
            states[j * _LANE_COUNT + lane] = targets.states[offset]
            keys[j * _LANE_COUNT + lane] = _get_item_key(targets, offset)
            extras[j * _LANE_COUNT + lane] = _get_extra_cost(targets, offset)
    return states, keys, extras


@compile_inline
def _compute_max_savings(
    savings: np.ndarray, sources: AlignmentItems, targets: AlignmentItems, rows: np.ndarray, lanes: np.ndarray
) -> np.ndarray:
    """Compute the maximum saving for each of `rows` against the targets `lanes`, at most _LANE_COUNT of them."""
    states, keys, extras = _pack_lanes(targets, lanes)
    profiles = _allocate_aligned(PROFILE_CACHE_SIZE + 1, len(states))
    cached_states = np.full(PROFILE_CACHE_SIZE, -1)
    table = _allocate_aligned(2, len(states) + _LANE_COUNT)  # The recurrence needs only two rows.
    above, below = table[0], table[1]
    below[:] = 0.0
    saved = np.empty((len(rows), len(lanes)))
    for n, row in enumerate(rows):
        above[:] = 0.0
        for offset in range(sources.starts[row], sources.starts[row + 1]):
            state, extra = sources.states[offset], _get_extra_cost(sources, offset)
            slot = PROFILE_CACHE_SIZE if extra else state % PROFILE_CACHE_SIZE  # Extras repeat too rarely to cache.
            if extra or cached_states[slot] != state:
                key = _get_item_key(sources, offset)
                _fill_profile(profiles[slot], savings[state], key, extra, states, keys, extras)
            if not extra:
                cached_states[slot] = state
            _advance_dp_row(above, below, profiles[slot])
            above, below = below, above
        for lane, col in enumerate(lanes):
            saved[n, lane] = above[_count_items(targets, col) * _LANE_COUNT + lane]
    return saved


@compile_kernel
def _compute_om_tile(
    savings: np.ndarray,
    indels: np.ndarray,
    sources: AlignmentItems,
    targets: AlignmentItems,
    rows: np.ndarray,
    cols: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Compute the distances from `rows` to `cols`. `order` sorts `cols` by item count."""
    result = np.empty((len(rows), len(cols)))
    deletions = np.array([_sum_indel_costs(indels, sources, row) for row in rows])
    for first in range(0, len(cols), _LANE_COUNT):
        indices = order[first : first + _LANE_COUNT]
        lanes = cols[indices]
        insertions = np.array([_sum_indel_costs(indels, targets, col) for col in lanes])
        saved = _compute_max_savings(savings, sources, targets, rows, lanes)
        for n in range(len(rows)):
            for lane, index in enumerate(indices):
                result[n, index] = max(0.0, deletions[n] + insertions[lane] - saved[n, lane])
    return result


@compile_kernel
def _allocate_aligned(row_count: int, column_count: int) -> np.ndarray:
    """Allocate a matrix aligned to a cache line, so that no SIMD load straddles two lines."""
    buffer = np.empty(row_count * column_count + 8)
    padding = -np.int64(buffer.ctypes.data) % 64 // 8
    return buffer[padding : padding + row_count * column_count].reshape(row_count, column_count)


@compile_no_alloc_kernel
def _fill_profile(
    profile: np.ndarray,
    savings: np.ndarray,
    key: int,
    extra: float,
    states: np.ndarray,
    keys: np.ndarray,
    extras: np.ndarray,
) -> None:
    for cell in range(len(profile)):
        shared = min(extra, extras[cell]) if keys[cell] == key else 0.0
        profile[cell] = savings[states[cell]] + 2 * shared


@compile_no_alloc_kernel
def _advance_dp_row(above: np.ndarray, below: np.ndarray, profile: np.ndarray) -> None:
    """Apply the recurrence: the maximum saving either aligns the two items or skips one of them."""
    step = np.uint64(_LANE_COUNT)  # Unsigned, as a check for negative indices prevents vectorization.
    for cell in range(np.uint64(len(profile))):
        diagonal, up, left = above[cell] + profile[cell], above[cell + step], below[cell]
        best = diagonal if diagonal > up else up
        below[cell + step] = best if best > left else left
