"""Compiled distances between sparse gram vectors."""

import numpy as np

from paronym.kernels.intrinsics import ONE
from paronym.kernels.jit import compile_inline, compile_kernel, compile_no_alloc_kernel
from paronym.measures.scorers.gram_vectors import QGRAM_FORMULA, GramVectors, compute_gram_distance

# A kernel's cache fingerprint includes those of its compiled globals, so it covers gram_vectors.py through this.
to_gram_distance = compile_inline(compute_gram_distance)


@compile_inline
def combine_gram_weights(formula: int, x: float, y: float) -> float:
    return min(x, y) if formula == QGRAM_FORMULA else x * y  # `np.minimum` measured slower here.


@compile_inline
def compute_dense_overlap(formula: int, dense: np.ndarray, vectors: GramVectors, value: int) -> float:
    """Compute the overlap of `value` with the vector loaded in `dense`."""
    total = 0.0
    for i in range(np.uint64(vectors.starts[value]), np.uint64(vectors.starts[value + 1])):
        total += combine_gram_weights(formula, dense[vectors.grams[i]], vectors.weights[i])
    return total


@compile_inline
def load_dense_vector(dense: np.ndarray, vectors: GramVectors, value: int) -> None:
    for i in range(vectors.starts[value], vectors.starts[value + 1]):
        dense[vectors.grams[i]] = vectors.weights[i]


@compile_inline
def clear_dense_vector(dense: np.ndarray, vectors: GramVectors, value: int) -> None:
    for i in range(vectors.starts[value], vectors.starts[value + 1]):
        dense[vectors.grams[i]] = 0.0


@compile_no_alloc_kernel
def score_gram_pairs(
    formula: int,
    sources: GramVectors,
    targets: GramVectors,
    rows: np.ndarray,
    cols: np.ndarray,
    dense: np.ndarray,
    result: np.ndarray,
) -> None:
    """Write the distance of each (row, col) to `result`. `dense` is zeroed scratch space for one row."""
    for n, row in enumerate(rows):
        if n == 0 or row != rows[n - 1]:
            if n:
                clear_dense_vector(dense, sources, rows[n - 1])
            load_dense_vector(dense, sources, row)
        overlap = compute_dense_overlap(formula, dense, targets, cols[n])
        result[n] = to_gram_distance(formula, overlap, sources.self_overlaps[row], targets.self_overlaps[cols[n]])


@compile_inline
def _assign_posting_list_ids(sources: GramVectors, rows: np.ndarray, dimensions: int) -> tuple[np.ndarray, int]:
    """Return a list ID per gram and the list count. Grams that do not occur in `rows` share list 0."""
    starts, grams = sources.starts, sources.grams
    list_ids, list_count = np.zeros(dimensions, np.uint32), 1
    for row in rows:
        for i in range(starts[row], starts[row + 1]):
            if not list_ids[grams[i]]:
                list_ids[grams[i]] = list_count
                list_count += 1
    return list_ids, list_count


@compile_inline
def _build_tile_postings(
    targets: GramVectors, cols: np.ndarray, list_ids: np.ndarray, list_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counting-sort the grams of `cols`. Return the list offsets and each posting's column and weight."""
    starts, grams, weights = targets.starts, targets.grams, targets.weights
    bounds = np.zeros(list_count + 1, np.uint64)
    for col in cols:
        for i in range(np.uint64(starts[col]), np.uint64(starts[col + 1])):
            bounds[list_ids[grams[i]]] += ONE
    for n in range(list_count):
        bounds[n + 1] += bounds[n]
    columns, col_weights = np.empty(bounds[list_count], np.uint32), np.empty(bounds[list_count])
    for column, col in enumerate(cols):  # Filling each list backward leaves its bound at its start.
        for i in range(np.uint64(starts[col]), np.uint64(starts[col + 1])):
            list_id = list_ids[grams[i]]
            entry = bounds[list_id] - ONE
            bounds[list_id], columns[entry], col_weights[entry] = entry, column, weights[i]
    return bounds, columns, col_weights


@compile_kernel
def score_gram_tile(
    formula: int, dimensions: int, sources: GramVectors, targets: GramVectors, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """Compute the distance matrix of `rows` by `cols` with a small inverted index of `cols`."""
    list_ids, list_count = _assign_posting_list_ids(sources, rows, dimensions)
    bounds, columns, col_weights = _build_tile_postings(targets, cols, list_ids, list_count)
    col_sizes = np.empty(len(cols))
    for column, col in enumerate(cols):
        col_sizes[column] = targets.self_overlaps[col]

    starts, grams, weights, sizes, _ = sources
    result, overlaps = np.empty((len(rows), len(cols))), np.zeros(len(cols))
    for n, row in enumerate(rows):
        for i in range(starts[row], starts[row + 1]):
            weight, list_id = weights[i], list_ids[grams[i]]
            for entry in range(bounds[list_id], bounds[list_id + 1]):
                overlaps[columns[entry]] += combine_gram_weights(formula, weight, col_weights[entry])
        size = sizes[row]
        for column in range(len(cols)):
            result[n, column] = to_gram_distance(formula, overlaps[column], size, col_sizes[column])
            overlaps[column] = 0.0
    return result
