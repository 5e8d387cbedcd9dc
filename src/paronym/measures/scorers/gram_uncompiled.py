"""The distances of gram_kernels.py in NumPy and SciPy, for jobs that take less time than loading numba.

Sums run in the same order, so results are bitwise identical. `width` is the number of distinct grams.
"""

import numpy as np
lazy from scipy.sparse import csr_array

from paronym.measures.scorers.gram_vectors import QGRAM_FORMULA, GramVectors, compute_gram_distance
from paronym.pairs import Pairs, concat_ranges

# A job within both limits takes only a few milliseconds longer in NumPy than in numba.
MAX_SMALL_JOB_CELLS, MAX_SMALL_JOB_GRAMS = 250_000, 40_000
SPARSE_CELL_BATCH_SIZE = 400_000  # Temporary arrays of this many pairs fit in the CPU cache.


def is_small_job(sources: GramVectors, targets: GramVectors) -> bool:
    cell_count = len(sources.self_overlaps) * len(targets.self_overlaps)
    return cell_count <= MAX_SMALL_JOB_CELLS and len(sources.grams) + len(targets.grams) <= MAX_SMALL_JOB_GRAMS


def compute_gram_distance_matrix(formula: int, sources: GramVectors, targets: GramVectors) -> np.ndarray:
    """Compute all distances with NumPy alone, for a job too small to justify importing SciPy."""
    rows, cols = (np.arange(len(side.self_overlaps)).repeat(np.diff(side.starts)) for side in (sources, targets))
    by_gram = np.argsort(targets.grams, kind="stable")
    first, stop = (np.searchsorted(targets.grams[by_gram], sources.grams, side) for side in ("left", "right"))
    left, right = np.arange(len(rows)).repeat(stop - first), by_gram[concat_ranges(first, stop - first)]
    a, b = sources.self_overlaps[:, None], targets.self_overlaps
    x, y = sources.weights[left], targets.weights[right]
    overlaps = np.minimum(x, y) if formula == QGRAM_FORMULA else x * y
    overlap = np.bincount(rows[left] * len(b) + cols[right], overlaps, a.size * b.size).reshape(len(a), len(b))
    return compute_gram_distance(formula, overlap, a, b)


def count_shared_grams(sources: GramVectors, targets: GramVectors, width: int) -> int:
    """Count the common grams, summed over all pairs."""
    return int(np.bincount(sources.grams, minlength=width) @ np.bincount(targets.grams, minlength=width))


def score_sparse_pairs(
    formula: int, width: int, sources: GramVectors, targets: GramVectors, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """Compute the distance of each (row, col). `QGRAM_FORMULA` is unsupported: its overlap is not a product."""
    overlaps = (_to_csr(sources, rows, width) * _to_csr(targets, cols, width)) @ np.ones(width)
    return compute_gram_distance(formula, overlaps, sources.self_overlaps[rows], targets.self_overlaps[cols])


def find_overlapping_pairs(
    formula: int,
    width: int,
    sources: GramVectors,
    targets: GramVectors,
    rows: np.ndarray,
    cols: np.ndarray,
    radii: np.ndarray,
) -> Pairs:
    """Find the pairs with a common gram that are within their row's radius. `QGRAM_FORMULA` is unsupported."""
    row_matrix, col_matrix = _to_csr(sources, rows, width), _to_csr(targets, cols, width).T.tocsr()
    a, b, batches = sources.self_overlaps[rows], targets.self_overlaps[cols], []
    batch_size = max(SPARSE_CELL_BATCH_SIZE // len(cols), 1)
    for start in range(0, len(rows), batch_size):
        batch = slice(start, start + batch_size)
        overlaps = row_matrix[batch] @ col_matrix
        counts, col = np.diff(overlaps.indptr), overlaps.indices
        distances = compute_gram_distance(formula, overlaps.data, a[batch].repeat(counts), b.take(col))
        cells = np.flatnonzero(distances <= radii[batch].repeat(counts))
        row = np.searchsorted(overlaps.indptr[1:], cells, "right")
        batches.append(Pairs(rows[batch][row], cols[col[cells]], distances[cells]))
    return Pairs.from_batches(batches)


def _to_csr(vectors: GramVectors, values: np.ndarray, width: int) -> csr_array:
    counts = vectors.starts[values + 1] - vectors.starts[values]
    entries, starts = concat_ranges(vectors.starts[values], counts), np.append(0, counts.cumsum()).astype(np.int32)
    return csr_array((vectors.weights[entries], vectors.grams[entries].view(np.int32), starts), (len(values), width))
