"""CHI2 and EUCLID (Deville and Saporta, 1983): distances between per-period state distributions.

A *cell* is a (period, state) pair. A sequence is a sparse vector of its proportion in each cell.
"""

from typing import Literal, NamedTuple

import numpy as np

from paronym import cost_model
from paronym.errors import LimitExceededError
from paronym.kernels.jit import compile_inline, compile_kernel, compile_no_alloc_kernel
from paronym.measures.base import Measure, PairCost
from paronym.measures.sequences.scorer import SequenceScorer
from paronym.measures.sequences.states import EncodedSequences
from paronym.measures.texts import MAX_STATES, MAX_VALUE_LENGTH, Texts

_LANE_COUNT = 128  # Targets per SIMD pass over one source.
MAX_DISTRIBUTION_CELLS = 50_000_000
PADDING_STATE = MAX_STATES


class PeriodGrid(NamedTuple):
    period_length: int
    state_count: int
    scales: np.ndarray  # Each cell's multiplier, implicitly 0 past the end. An empty array means 1 for all.


class DistributionVectors(NamedTuple):
    """CSR layout: vector i has `values` in ascending `cells`, both sliced by starts[i]:starts[i + 1]."""

    starts: np.ndarray
    cells: np.ndarray
    values: np.ndarray
    squared_norms: np.ndarray


class DistributionScorer(SequenceScorer[EncodedSequences]):
    def __init__(self, measure: Measure, step: int | Literal["all"], targets: Texts, weights: np.ndarray) -> None:
        self.period_length = MAX_VALUE_LENGTH if step == "all" else min(int(step), MAX_VALUE_LENGTH)
        super().__init__(measure, targets, weights)

    def fit_tables(self) -> None:
        self.grid = PeriodGrid(self.period_length, len(self.alphabet), np.zeros(0))
        if self.measure.is_data_dependent:
            self.grid = self.grid._replace(scales=self._compute_chi2_scales())

    def _compute_chi2_scales(self) -> np.ndarray:
        """Compute 1 / sqrt(mean proportion) for each cell."""
        means = np.zeros(max(self._count_cells(self.texts), 1))
        for span, batch in self.texts.iter_batches():
            sequences = EncodedSequences.from_texts(batch)
            starts, cells, shares, _ = _build_vectors(sequences, np.arange(len(batch)), self.grid)
            means += np.bincount(cells, shares * self.weights[span].repeat(np.diff(starts)), len(means))
        return np.sqrt(np.divide(self.weights.sum(), means, out=np.zeros_like(means), where=means > 0))

    def _count_cells(self, texts: Texts) -> int:
        cell_count = -(-int(texts.lengths.max(initial=0)) // self.period_length) * self.grid.state_count
        if cell_count > MAX_DISTRIBUTION_CELLS:
            raise LimitExceededError(
                f"{cell_count:,} (period, state) cells exceed the limit of {MAX_DISTRIBUTION_CELLS:,}; increase step"
            )
        return cell_count

    def encode_texts(self, texts: Texts) -> EncodedSequences:
        self._count_cells(texts)
        return EncodedSequences.from_texts(texts)

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        rows, cols = rows.astype(np.int64), cols.astype(np.int64)
        if self.period_length == 1 and not self.measure.is_data_dependent:
            return _compute_mismatch_tile(self.sources, self.targets, rows, cols)
        sources, targets = _build_vectors(self.sources, rows, self.grid), _build_vectors(self.targets, cols, self.grid)
        return _compute_euclidean_tile(sources, targets)

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        length = len(self.sources.states) / max(len(self.sources.starts) - 1, 1)
        per_cell = cost_model.OM_CELL_SECONDS + cost_model.CELL_PER_POSITION_SECONDS * length / self.period_length
        return PairCost(per_cell, cost_model.OM_PAIR_SECONDS)


@compile_kernel
def _build_vectors(sequences: EncodedSequences, rows: np.ndarray, grid: PeriodGrid) -> DistributionVectors:
    capacity = (sequences.starts[rows + 1] - sequences.starts[rows]).sum()
    starts, cells, values = np.zeros(len(rows) + 1, np.int64), np.empty(capacity, np.int64), np.empty(capacity)
    squared_norms, counts, end = np.zeros(len(rows)), np.zeros(grid.state_count, np.int64), 0
    for n, row in enumerate(rows):
        first, last = sequences.starts[row], sequences.starts[row + 1]
        for period, start in enumerate(range(first, last, grid.period_length)):
            stop = min(start + grid.period_length, last)
            distinct_count = _count_distinct_states(sequences.states, start, stop, counts, cells, end)
            for offset in range(end, end + distinct_count):
                state = cells[offset]
                cells[offset] += period * grid.state_count
                values[offset] = counts[state] / (stop - start) * _get_cell_scale(grid.scales, cells[offset])
                squared_norms[n] += values[offset] * values[offset]
                counts[state], end = 0, end + 1
        starts[n + 1] = end
    return DistributionVectors(starts, cells[:end], values[:end], squared_norms)


@compile_inline
def _count_distinct_states(
    states: np.ndarray, start: int, stop: int, counts: np.ndarray, distinct: np.ndarray, first: int
) -> int:
    """Add a period's states to `counts`, insertion-sort the distinct ones into `distinct[first:]`, and count them."""
    end = first
    for offset in range(start, stop):
        if not counts[states[offset]]:
            index, end = end, end + 1
            while index > first and distinct[index - 1] > states[offset]:
                distinct[index], index = distinct[index - 1], index - 1
            distinct[index] = states[offset]
        counts[states[offset]] += 1
    return end - first


@compile_inline
def _get_cell_scale(scales: np.ndarray, cell: int) -> float:
    if not len(scales):
        return 1.0
    return scales[cell] if cell < len(scales) else 0.0


@compile_kernel
def _compute_euclidean_tile(sources: DistributionVectors, targets: DistributionVectors) -> np.ndarray:
    """Sum products in cell order, as for the squared norms, so that equal vectors have a distance of exactly 0."""
    result = np.empty((len(sources.squared_norms), len(targets.squared_norms)))
    if not result.size:
        return result
    row_of_cell = np.zeros(max(sources.cells.max(), targets.cells.max()) + 1, np.int32)
    products = np.empty(_LANE_COUNT)
    for first in range(0, len(targets.squared_norms), _LANE_COUNT):
        lanes = range(first, min(first + _LANE_COUNT, len(targets.squared_norms)))
        table = _pack_lanes(targets, lanes.start, lanes.stop, row_of_cell)
        for n in range(len(result)):
            span = slice(sources.starts[n], sources.starts[n + 1])
            _compute_dot_products(products, table, row_of_cell, sources.cells[span], sources.values[span])
            for col in lanes:
                square = sources.squared_norms[n] + targets.squared_norms[col] - 2 * products[col - first]
                result[n, col] = np.sqrt(max(square, 0.0))
        row_of_cell[targets.cells[targets.starts[lanes.start] : targets.starts[lanes.stop]]] = 0
    return result


@compile_inline
def _pack_lanes(targets: DistributionVectors, first: int, stop: int, row_of_cell: np.ndarray) -> np.ndarray:
    """Build a dense table with a column per target and a row per occupied cell. Row 0 represents all other cells."""
    row_count = 0
    for cell in targets.cells[targets.starts[first] : targets.starts[stop]]:
        if not row_of_cell[cell]:
            row_count += 1
            row_of_cell[cell] = row_count
    table = np.zeros((row_count + 1, _LANE_COUNT))
    for col in range(first, stop):
        for offset in range(targets.starts[col], targets.starts[col + 1]):
            table[row_of_cell[targets.cells[offset]], col - first] = targets.values[offset]
    return table


@compile_no_alloc_kernel
def _compute_dot_products(
    products: np.ndarray, table: np.ndarray, row_of_cell: np.ndarray, cells: np.ndarray, values: np.ndarray
) -> None:
    """Process four cells per iteration, so that `products` is stored a quarter as often."""
    products[:] = 0.0
    unrolled_count = len(cells) - len(cells) % 4
    for i in range(0, unrolled_count, 4):
        a, b = table[row_of_cell[cells[i]]], table[row_of_cell[cells[i + 1]]]
        c, d = table[row_of_cell[cells[i + 2]]], table[row_of_cell[cells[i + 3]]]
        w, x, y, z = values[i], values[i + 1], values[i + 2], values[i + 3]
        for lane in range(len(products)):
            products[lane] = products[lane] + w * a[lane] + x * b[lane] + y * c[lane] + z * d[lane]
    for i in range(unrolled_count, len(cells)):
        row, value = table[row_of_cell[cells[i]]], values[i]
        for lane in range(len(products)):
            products[lane] += value * row[lane]


@compile_kernel
def _compute_mismatch_tile(
    sources: EncodedSequences, targets: EncodedSequences, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """Handle step=1, where every proportion is 0 or 1, so that a dot product is a count of equal states."""
    result, lengths = np.empty((len(rows), len(cols))), targets.starts[cols + 1] - targets.starts[cols]
    if not result.size:
        return result
    by_position = np.full((lengths.max(), len(cols)), PADDING_STATE, np.uint16)
    for n, col in enumerate(cols):
        by_position[: lengths[n], n] = targets.states[targets.starts[col] : targets.starts[col + 1]]
    equal_counts = np.empty(len(cols), np.uint16)
    for n, row in enumerate(rows):
        source = sources.states[sources.starts[row] : sources.starts[row + 1]]
        _count_equal_states(equal_counts, source, by_position)
        for col in range(len(cols)):
            result[n, col] = np.sqrt(np.float64(len(source) + lengths[col] - 2 * np.int64(equal_counts[col])))
    return result


@compile_no_alloc_kernel
def _count_equal_states(equal_counts: np.ndarray, states: np.ndarray, by_position: np.ndarray) -> None:
    equal_counts[:] = 0
    for position in range(min(len(states), len(by_position))):
        state, target_states = states[position], by_position[position]
        for col in range(len(equal_counts)):
            equal_counts[col] += np.uint16(target_states[col] == state)
