"""Generalized Hamming distance: the sum of the substitution costs at each position."""

import numpy as np

from paronym import cost_model
from paronym.errors import InvalidDataError
from paronym.kernels.jit import compile_kernel, compile_no_alloc_kernel
from paronym.measures.base import EditCosts, Measure, PairCost
from paronym.measures.norms import Norm, normalize_positional_distances
from paronym.measures.sequences.cost_tables import CostSpec
from paronym.measures.sequences.costs import fit_costs
from paronym.measures.sequences.scorer import SequenceScorer
from paronym.measures.sequences.states import EncodedSequences
from paronym.measures.texts import Texts


def to_state_matrix(measure: Measure, texts: Texts, length: int) -> np.ndarray:
    if not length:
        return np.zeros((len(texts), 0), np.uint16)
    if (other_lengths := texts.lengths[texts.lengths != length]).size:
        raise InvalidDataError(
            f"{measure} requires sequences of equal length, but found lengths {other_lengths[0]} and {length}; "
            "align them with length=, or use om"
        )
    return EncodedSequences.from_texts(texts).states.reshape(len(texts), length)


class HammingScorer(SequenceScorer[np.ndarray]):
    def __init__(self, measure: Measure, costs: CostSpec, norm: Norm, targets: Texts, weights: np.ndarray) -> None:
        self.cost_spec, self.norm, self.length = costs, norm, int(targets.lengths.max(initial=0))
        super().__init__(measure, targets, weights)

    def fit_tables(self) -> None:
        self.costs, _, self.max_costs = fit_costs(self.cost_spec, 1.0, self.texts, self.weights, self.alphabet)

    def encode_texts(self, texts: Texts) -> np.ndarray:
        return to_state_matrix(self.measure, texts, self.length)

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        a, b = self.sources[rows], self.targets[cols]
        raw = _compute_hamming_tile(self.costs, a, np.ascontiguousarray(b.T))
        if self.norm == "none":
            return raw
        max_costs = np.full(raw.shape, self.max_costs.substitution)
        if self.measure.is_data_dependent:  # Only an unseen state can exceed the maximum cost among the seen states.
            are_seen = np.ix_(a.max(axis=1) < self.seen_state_count, b.max(axis=1) < self.seen_state_count)
            max_costs[are_seen] = self.costs[: self.seen_state_count, : self.seen_state_count].max()
        return normalize_positional_distances(self.norm, raw, self.length, max_costs * self.length)

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        a, b = self.sources[row], self.targets[col]
        return EditCosts.from_position_costs(a, b, self.costs[a, b])

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        return PairCost(cost_model.CELL_PER_POSITION_SECONDS * self.length, cost_model.OM_PAIR_SECONDS)


@compile_kernel
def _compute_hamming_tile(costs: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Score `sources`, with a row per sequence, against `targets`, with a row per position."""
    result = np.zeros((len(sources), targets.shape[1]))
    gathered, row_of_state = np.empty((len(sources), targets.shape[1])), np.empty(len(costs), np.int64)
    for position in range(len(targets)):
        # Sources with the same state at this position have the same costs, so gather them once per state.
        row_of_state[sources[:, position]] = -1
        row_count = 0
        for n, state in enumerate(sources[:, position]):
            if row_of_state[state] < 0:
                row_of_state[state], row_count = row_count, row_count + 1
                _gather_costs(gathered[row_of_state[state]], costs[state], targets[position])
            _accumulate_costs(result[n], gathered[row_of_state[state]])
    return result


@compile_no_alloc_kernel
def _gather_costs(gathered: np.ndarray, costs: np.ndarray, states: np.ndarray) -> None:
    for col in range(len(gathered)):
        gathered[col] = costs[states[col]]


@compile_no_alloc_kernel
def _accumulate_costs(totals: np.ndarray, costs: np.ndarray) -> None:
    for col in range(len(costs)):
        totals[col] += costs[col]
