"""LSD radix sort of pairs: a counting sort by target, then a stable one by source."""

import numpy as np

from paronym.kernels.jit import compile_no_alloc_kernel
from paronym.pairs.base import Pairs


def sort_by_counting(pairs: Pairs, sources: range, target_count: int) -> tuple[Pairs, bool]:
    """Return `pairs` sorted by source and target, and whether there are duplicates. All ids must be in range."""
    size = len(pairs.source)
    result, buffers = Pairs.make_empty(size), (np.empty(size, np.uint32), np.empty(size))
    cursors = np.zeros(len(sources) + 1, np.uint32), np.zeros(target_count + 1, np.uint32)
    return result, _run_counting_sort(pairs, np.uint32(sources.start), *cursors, *buffers, result)


@compile_no_alloc_kernel
def _run_counting_sort(
    pairs: Pairs,
    min_source: np.uint32,
    source_cursors: np.ndarray,
    target_cursors: np.ndarray,
    sources: np.ndarray,
    distances: np.ndarray,
    result: Pairs,
) -> bool:
    """`source_cursors` and `target_cursors` start as zeros, then hold the output index of each node's next pair."""
    for n in range(len(sources)):
        source_cursors[pairs.source[n] - min_source + np.uint32(1)] += 1
        target_cursors[pairs.target[n] + np.uint32(1)] += 1
    for cursors in (source_cursors, target_cursors):
        for n in range(1, len(cursors)):
            cursors[n] += cursors[n - 1]
    for source in range(len(source_cursors) - 1):
        result.source[source_cursors[source] : source_cursors[source + 1]] = source + min_source

    for n in range(len(sources)):
        index = target_cursors[pairs.target[n]]
        sources[index], distances[index] = pairs.source[n] - min_source, pairs.distance[n]
        target_cursors[pairs.target[n]] += 1

    start = np.uint32(0)
    for target in range(len(target_cursors) - 1):
        for n in range(start, target_cursors[target]):
            index = source_cursors[sources[np.uint64(n)]]
            result.target[index], result.distance[index] = target, distances[np.uint64(n)]
            source_cursors[sources[np.uint64(n)]] += 1
        start = target_cursors[target]

    duplicate_count = 0
    for n in range(len(sources) - 1):
        duplicate_count += (result.source[n] == result.source[n + 1]) & (result.target[n] == result.target[n + 1])
    return duplicate_count > 0
