"""Weighted linkage by the nearest-neighbor chain algorithm (Müllner, 2011). SciPy's does not support weights."""

import numpy as np

from paronym.kernels.jit import compile_inline, compile_kernel
from paronym.pairs import Pairs
from paronym.runtime.parallel import raise_if_cancelled

SINGLE, COMPLETE, AVERAGE, WARD = range(4)
MERGE_BATCH_CELLS = 5_000_000  # A kernel cannot be interrupted, so each call reads about this many distances.


def run_nn_chain(distances: np.ndarray, weights: np.ndarray, method: int) -> Pairs:
    """Return every merge as (a node of one cluster, a node of the other, height).

    A cluster occupies the matrix row and column of one of its nodes. An absorbed cluster has size 0.
    """
    node_count = len(weights)
    batch_size = max(MERGE_BATCH_CELLS // max(node_count, 1), 1)
    matrix, sizes = np.empty_like(distances), weights.copy()
    for start in range(0, node_count, batch_size):
        raise_if_cancelled()
        _init_matrix_rows(matrix, distances, sizes, method, start, min(start + batch_size, node_count))

    merge_count = max(node_count - 1, 0)
    merges = Pairs.make_empty(merge_count)
    chain, length = np.empty(node_count + 1, np.int64), 0
    for start in range(0, merge_count, batch_size):
        raise_if_cancelled()
        stop = min(start + batch_size, merge_count)
        length = _run_merge_batch(matrix, sizes, method, chain, length, merges, start, stop)
    return merges


@compile_kernel
def _init_matrix_rows(
    matrix: np.ndarray, distances: np.ndarray, sizes: np.ndarray, method: int, start: int, stop: int
) -> None:
    for i in range(start, stop):
        for j in range(len(sizes)):
            matrix[i, j] = distances[i, j]
            if method == WARD:  # Squared, with each node treated as a cluster of identical points.
                matrix[i, j] *= distances[i, j] * (2 * sizes[i] * sizes[j] / (sizes[i] + sizes[j]))
        matrix[i, i] = np.inf


@compile_kernel
def _run_merge_batch(
    matrix: np.ndarray,
    sizes: np.ndarray,
    method: int,
    chain: np.ndarray,
    length: int,
    merges: Pairs,
    start: int,
    stop: int,
) -> int:
    """Perform the merges from `start` to `stop`, and return the remaining length of `chain`."""
    for merge in range(start, stop):
        length = _extend_chain(matrix, sizes, chain, length)
        a, b = chain[length - 1], chain[length - 2]
        length -= 2
        height = matrix[a, b]
        merges.source[merge], merges.target[merge] = a, b
        merges.distance[merge] = np.sqrt(max(height, 0.0)) if method == WARD else height
        _merge_clusters(matrix, sizes, method, a, b)
    return length


@compile_inline
def _extend_chain(matrix: np.ndarray, sizes: np.ndarray, chain: np.ndarray, length: int) -> int:
    """Push nearest neighbors until the last two clusters are reciprocal nearest neighbors. Return the new length."""
    if not length:
        chain[0] = np.argmax(sizes)
        length = 1
    while True:
        last = chain[length - 1]
        nearest = np.argmin(matrix[last])
        if length > 1 and matrix[last, chain[length - 2]] <= matrix[last, nearest]:
            return length
        chain[length] = nearest
        length += 1


@compile_inline
def _merge_clusters(matrix: np.ndarray, sizes: np.ndarray, method: int, a: int, b: int) -> None:
    """Merge `a` into `b`, and update its distances by the Lance-Williams formulas."""
    height, size_a, size_b = matrix[a, b], sizes[a], sizes[b]
    sizes[a], sizes[b] = 0.0, size_a + size_b
    for c in range(len(sizes)):
        if sizes[c] and c != b:
            to_a, to_b, size_c = matrix[a, c], matrix[b, c], sizes[c]
            if method == WARD:
                squares = (size_a + size_c) * to_a + (size_b + size_c) * to_b - size_c * height
                distance = squares / (size_a + size_b + size_c)
            elif method == AVERAGE:
                distance = (size_a * to_a + size_b * to_b) / (size_a + size_b)
            elif method == SINGLE:
                distance = min(to_a, to_b)
            else:
                distance = max(to_a, to_b)
            matrix[b, c] = matrix[c, b] = distance
        matrix[c, a] = np.inf
