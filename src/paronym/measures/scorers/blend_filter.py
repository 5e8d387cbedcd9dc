"""A single-pass filter of a blend's tile, for which NumPy would need several passes."""

import numpy as np

from paronym.kernels.intrinsics import ZERO
from paronym.kernels.jit import compile_inline, compile_kernel


@compile_inline
def _find_true_cells(is_close: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows, cols, n = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64), ZERO
    for row in range(is_close.shape[0]):
        for col in range(is_close.shape[1]):  # Branchless, because `is_close` is unpredictable.
            rows[n], cols[n] = row, col
            n += np.uint64(is_close[row, col])
    return rows[:count], cols[:count]


@compile_kernel
def filter_candidate_cells(
    other_terms: np.ndarray,
    scale: float,
    scores: np.ndarray,
    weight: float,
    a: np.ndarray,
    b: np.ndarray,
    coefficients: tuple[float, float, float],
    radii: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find the cells where scale * other_terms + weight * score / denominator is within the row's radius.

    `a` and `b` are the row and column lengths, and `coefficients` is `EditDistance.denominator_coefficients`.
    Returns the rows, columns, scale * other_terms and scores of those cells.
    """
    constant, max_factor, sum_factor = coefficients
    is_close, lengths, count = np.empty(other_terms.shape, np.bool_), b.astype(np.float64), 0
    for row in range(len(other_terms)):
        row_length, radius = float(a[row]), radii[row]
        for col in range(other_terms.shape[1]):
            max_length = row_length if row_length > lengths[col] else lengths[col]
            denominator = constant + max_factor * max_length + sum_factor * (row_length + lengths[col])
            is_close[row, col] = weight * scores[row, col] <= (radius - scale * other_terms[row, col]) * denominator
            if is_close[row, col]:
                count += 1
    rows, cols = _find_true_cells(is_close, count)
    subtotals, raw_scores = np.empty(count), np.empty(count)
    for cell in range(count):
        subtotals[cell], raw_scores[cell] = scale * other_terms[rows[cell], cols[cell]], scores[rows[cell], cols[cell]]
    return rows, cols, subtotals, raw_scores
