"""Connected components by union-find, which accepts its edges in batches."""

import numpy as np

from paronym.kernels.jit import compile_inline, compile_kernel


@compile_inline
def _find_root(parents: np.ndarray, node: int | np.int64) -> int | np.int64:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compile_kernel
def union_edges(parents: np.ndarray, sources: np.ndarray, targets: np.ndarray, max_merges: int) -> int:
    """Union the endpoints of each edge in order, stopping after `max_merges`. Return the merge count."""
    merge_count = 0
    for edge in range(len(sources)):
        if merge_count >= max_merges:
            break
        a = _find_root(parents, np.int64(sources[edge]))
        b = _find_root(parents, np.int64(targets[edge]))
        if a != b:
            parents[max(a, b)] = min(a, b)
            merge_count += 1
    return merge_count


def find_roots(parents: np.ndarray) -> np.ndarray:
    """Return each node's root, which is the smallest node of its component."""
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents
