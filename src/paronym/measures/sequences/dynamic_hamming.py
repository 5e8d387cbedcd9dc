"""The Dynamic Hamming distance (Lesnard, 2010), with sparse costs so that alphabets can be large."""

import numpy as np
from scipy import sparse

from paronym import cost_model
from paronym.measures.base import EditCosts, Measure, PairCost, Radii, Scorer
from paronym.measures.columns import Columns
from paronym.measures.norms import Norm, normalize_positional_distances
from paronym.measures.sequences.hamming import to_state_matrix
from paronym.measures.sequences.states import compute_symmetric_rates, get_state_alphabet
from paronym.measures.texts import Texts

MAX_DHD_COST = 4.0


class DynamicHammingScorer(Scorer[np.ndarray]):
    def __init__(self, measure: Measure, norm: Norm, targets: Texts, weights: np.ndarray) -> None:
        self.norm, self.texts, self.length = norm, targets, int(targets.lengths.max(initial=0))
        self.measure = measure
        super().__init__(measure, self._to_position_major(targets))
        alphabet = [*get_state_alphabet(targets), None]  # The last entry represents every unseen state.
        self.state_count, shape = len(alphabet), (len(alphabet), len(alphabet))
        step_rates = [
            compute_symmetric_rates(sparse.csr_array((weights, (before, after)), shape), alphabet)
            for before, after in zip(self.targets, self.targets[1:], strict=False)
        ] or [sparse.csr_array(shape)]
        # The first and last positions have one adjacent transition, which counts twice.
        adjacent = zip(step_rates[:1] + step_rates, step_rates + step_rates[-1:], strict=True)
        self.transition_rates = [before + after for before, after in adjacent][: self.length]
        self.max_raw_distance = sum(MAX_DHD_COST - self._find_min_rate(rates) for rates in self.transition_rates)

    def _find_min_rate(self, rates: sparse.csr_array) -> float:
        """Return the minimum rate between two different states, which is 0 unless every pair has a transition."""
        cells, seen_count = rates.tocoo(), self.state_count - 1
        off_diagonal = cells.data[(cells.row != cells.col) & (cells.data > 0)]
        return float(off_diagonal.min()) if 0 < len(off_diagonal) == seen_count * (seen_count - 1) else 0.0

    def _to_position_major(self, texts: Texts) -> np.ndarray:
        return np.ascontiguousarray(to_state_matrix(self.measure, texts, self.length).T)

    def encode_sources(self, sources: Columns) -> np.ndarray:
        return self._to_position_major(sources.get_texts(self.measure.on).align_alphabet(self.texts))

    def _compute_position_costs(self, position: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, b = np.broadcast_arrays(a, b)
        cells = (np.minimum(side.ravel(), self.state_count - 1) for side in (a, b))
        rates = self.transition_rates[position][tuple(cells)].reshape(a.shape)
        return np.where(a == b, 0.0, MAX_DHD_COST - rates)

    def _apply_norm(self, raw: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        if self.norm == "none":
            return raw
        max_distance: np.ndarray | float = self.max_raw_distance
        if max_distance != MAX_DHD_COST * self.length:  # An unseen state has rate 0, and so the maximum cost.
            has_unseen = self._has_unseen_state(self.sources[:, rows]) | self._has_unseen_state(self.targets[:, cols])
            max_distance = np.where(has_unseen, MAX_DHD_COST * self.length, max_distance)
        return normalize_positional_distances(self.norm, raw, self.length, max_distance)

    def _has_unseen_state(self, by_position: np.ndarray) -> np.ndarray:
        return by_position.max(axis=0, initial=0) >= self.state_count - 1

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        total = np.zeros(len(rows))
        for position in range(self.length if len(rows) else 0):
            total += self._compute_position_costs(position, self.sources[position, rows], self.targets[position, cols])
        return self._apply_norm(total, rows, cols)

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        total = np.zeros((len(rows), len(cols)))
        for position in range(self.length):
            a, row = np.unique(self.sources[position, rows], return_inverse=True)
            b, col = np.unique(self.targets[position, cols], return_inverse=True)
            total += self._compute_position_costs(position, a[:, None], b).take(col, axis=1).take(row, axis=0)
        return self._apply_norm(total, rows[:, None], cols)

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        a, b = self.sources[:, row], self.targets[:, col]
        costs = [self._compute_position_costs(i, a[[i]], b[[i]]) for i in range(len(a))]
        return EditCosts.from_position_costs(a, b, np.concatenate(costs))

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        per_cell = cost_model.DHD_CELL_PER_POSITION_SECONDS * self.length
        return PairCost(per_cell, cost_model.DHD_PAIR_PER_POSITION_SECONDS * self.length)
