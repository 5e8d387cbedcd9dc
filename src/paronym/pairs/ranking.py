"""Sort and deduplicate pairs, and select each source's k nearest neighbors."""

from collections.abc import Iterable

import numpy as np

from paronym.errors import LimitExceededError
from paronym.options import Ties
from paronym.pairs.base import TOLERANCE, Pairs
from paronym.pairs.runs import argsort_integers, mark_run_starts
from paronym.runtime import compiler
from paronym.runtime.parallel import raise_if_cancelled
lazy from paronym.pairs.counting_sort import sort_by_counting

SORT_BATCH_SIZE = 1_500_000  # Larger batches sort no faster per pair.
MIN_COUNTING_SORT_PAIRS = 100_000  # From here a counting sort is faster, but not by enough to repay loading numba.


class BatchOverflowError(LimitExceededError):
    """A batch of sources has more pairs than fit in memory, so the caller must split it."""


def concat_batches(batches: Iterable[Pairs], max_pairs: float) -> Pairs:
    buffered, pair_count = [], 0
    for batch in batches:
        raise_if_cancelled()
        buffered.append(batch)
        if (pair_count := pair_count + len(batch.source)) > max_pairs:
            raise BatchOverflowError
    return Pairs.from_batches(buffered)


def sort_unique_pairs(pairs: Pairs) -> Pairs:
    """Deduplicate, and sort by source and target."""
    if len(pairs.source) >= MIN_COUNTING_SORT_PAIRS and compiler.is_numba_loaded():
        sources, target_count = range(pairs.source.min(), int(pairs.source.max()) + 1), int(pairs.target.max()) + 1
        if len(sources) + target_count <= 4 * len(pairs.source) < 2**32:
            pairs, has_duplicates = sort_by_counting(pairs, sources, target_count)
            if not has_duplicates:
                return pairs
            return pairs.select_rows(mark_run_starts(pairs.source) | mark_run_starts(pairs.target))
    return _sort_unique_by_group(pairs, pairs.source)


def sort_by_distance(pairs: Pairs) -> Pairs:
    """Deduplicate, and sort by source, distance and target. Distances within `TOLERANCE` are equal."""
    pairs = Pairs.from_frame(pairs.to_frame().sort("source", "distance"))
    return _sort_unique_by_group(pairs, label_tie_groups(pairs))


def _sort_unique_by_group(pairs: Pairs, groups: np.ndarray) -> Pairs:
    if not len(groups):
        return pairs
    keys = (groups - groups.min()).astype(np.uint64)
    keys *= int(pairs.target.max()) + 1
    keys += pairs.target
    order = argsort_integers(keys)
    is_first = mark_run_starts(keys.take(order))
    return pairs.select_rows(order if is_first.all() else order[is_first])


def label_tie_groups(pairs: Pairs) -> np.ndarray:
    """Assign increasing labels to the runs of pairs with equal source and distance."""
    is_farther = np.diff(pairs.distance, prepend=0) > TOLERANCE
    return np.cumsum(mark_run_starts(pairs.source) | is_farther)


def compute_ranks(pairs: Pairs, counts: np.ndarray | None, ties: Ties = "first") -> np.ndarray:
    """Count the neighbors of its source that precede each pair or, with `ties="all"`, its tie group.

    `pairs` are sorted by source and distance. `counts` is the number of neighbors that each pair represents.
    """
    ranks = np.arange(len(pairs.source)) if counts is None else np.cumsum(counts) - counts
    source_offsets = np.maximum.accumulate(np.where(mark_run_starts(pairs.source), ranks, 0))
    if ties == "all":
        ranks = np.maximum.accumulate(np.where(mark_run_starts(label_tie_groups(pairs)), ranks, 0))
    return ranks - source_offsets


def select_k_nearest(pairs: Pairs, k: int, ties: Ties, counts: np.ndarray | None) -> Pairs:
    """Select each source's `k` nearest targets, nearest first. `counts` is indexed by target."""
    pairs = sort_by_distance(pairs)
    return pairs.select_rows(compute_ranks(pairs, None if counts is None else counts[pairs.target], ties) < k)


def merge_k_nearest(
    batches: Iterable[Pairs], k: int, ties: Ties, counts: np.ndarray | None, max_pairs: float = np.inf
) -> Pairs:
    """Apply `select_k_nearest` to a stream, in memory proportional to the result of at most `max_pairs` pairs."""
    buffered: list[Pairs] = []
    pair_count, capacity = 0, min(SORT_BATCH_SIZE, max_pairs / 2)
    for batch in batches:
        buffered.append(batch)
        if (pair_count := pair_count + len(batch.source)) > capacity:
            buffered = [select_k_nearest(Pairs.from_batches(buffered), k, ties, counts)]
            if (pair_count := len(buffered[0].source)) > max_pairs:
                raise BatchOverflowError
            capacity = max(capacity, 2 * pair_count)
    return select_k_nearest(Pairs.from_batches(buffered), k, ties, counts)


def select_kth_pairs(pairs: Pairs, k: int, counts: np.ndarray | None) -> Pairs:
    """Select from sorted `pairs` the kth neighbor of each source that has at least `k`."""
    pair_counts = np.ones(len(pairs.target), np.int64) if counts is None else counts[pairs.target]
    ranks = compute_ranks(pairs, pair_counts)
    return pairs.select_rows((ranks < k) & (ranks + pair_counts >= k))
