"""Single-pass top-k selection by insertion, which prunes pairs before they are sorted."""

import numpy as np

from paronym.kernels.jit import compile_inline, compile_llvm_inline, compile_no_alloc_kernel
from paronym.pairs.base import MAX_TOP_K, TOLERANCE, Pairs


@compile_inline
def update_top_k_radius(top_distances: np.ndarray, distance: float, radius: float) -> float:
    """Insert `distance` into the ascending `top_distances` (empty without k), and return the reduced `radius`."""
    if not len(top_distances):
        return radius
    n = len(top_distances) - 1
    if distance < top_distances[n]:
        while n and top_distances[n - 1] > distance:
            top_distances[n] = top_distances[n - 1]
            n -= 1
        top_distances[n] = distance
    return min(radius, top_distances[-1] + TOLERANCE)


@compile_inline
def is_ranked_after(distance: float, target: int, other_distance: float, other_target: int) -> bool:
    return distance > other_distance or (distance == other_distance and target > other_target)


@compile_llvm_inline
def insert_top_k(top_distances: np.ndarray, targets: np.ndarray, row: int, distance: float, target: int) -> bool:
    """Insert `target` into the top-k list `row`, and return whether it qualified. The lower target wins a tie."""
    n = top_distances.shape[1] - 1
    if is_ranked_after(distance, target, top_distances[row, n], targets[row, n]):
        return False
    while n and is_ranked_after(top_distances[row, n - 1], targets[row, n - 1], distance, target):
        top_distances[row, n], targets[row, n] = top_distances[row, n - 1], targets[row, n - 1]
        n -= 1
    top_distances[row, n], targets[row, n] = distance, target
    return True


def prune_to_top_k(pairs: Pairs, k: int) -> Pairs:
    """Prune `pairs`, which must be distinct and grouped by source."""
    if k > MAX_TOP_K:
        return pairs
    is_top_k = np.empty(len(pairs.source), bool)
    _mark_top_k(pairs.source, pairs.distance, np.empty(k), is_top_k)
    return pairs.select_rows(np.flatnonzero(is_top_k))


@compile_no_alloc_kernel
def _mark_top_k(sources: np.ndarray, distances: np.ndarray, top_distances: np.ndarray, is_top_k: np.ndarray) -> None:
    """Mark the pairs that are no farther than their source's kth nearest neighbor, ties included."""
    start = 0
    while start < len(sources):
        top_distances[:], radius, stop = np.inf, np.inf, start
        while stop < len(sources) and sources[stop] == sources[start]:
            radius = update_top_k_radius(top_distances, distances[stop], radius)
            stop += 1
        for n in range(start, stop):
            is_top_k[n] = distances[n] <= radius
        start = stop
