"""Average-linkage clustering of scored pairs: two clusters merge while their mean match probability is high.

Connected components would chain, so that one false match merges two entities. Only candidate pairs are scored, so the
mean is over those, with a minimum denominator so that a few pairs cannot merge two large clusters.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from paronym.pairs import Pairs
from paronym.record_linkage.records import find_conflicts

# The weight of a labeled pair. One "different" must outweigh every "same" between two clusters.
SAME_LABEL_WEIGHT, DIFFERENT_LABEL_WEIGHT = 1e6, 1e12


def cluster_records(
    record_count: int, pairs: Pairs, labels: Pairs, min_probability: float, constraints: np.ndarray
) -> np.ndarray:
    """Return each record's cluster, identified by one of its records. A pair's distance is 1 - its probability.

    No cluster gets two different non-negative values in any row of `constraints`.
    """
    label_votes = np.where(labels.distance == 0, SAME_LABEL_WEIGHT, DIFFERENT_LABEL_WEIGHT)
    votes = np.concatenate([np.ones(len(pairs.source)), label_votes])
    a, b, distance = Pairs.from_batches([pairs, labels])
    is_inside = _is_same_component(record_count, a, b, 1 - distance >= min_probability) & (a != b)
    links = pl.DataFrame({"a": a, "b": b, "sum": ((1 - distance) * votes).round(6), "votes": votes}).filter(is_inside)
    groups, sizes, rng = np.arange(record_count, dtype=np.uint32), np.ones(record_count), np.random.default_rng(0)
    constraints = constraints.copy()
    while True:
        links = links.group_by("a", "b").sum().sort("a", "b")
        a, b, total, votes = (column.to_numpy() for column in links)
        min_votes = 2 * np.minimum(sizes[a], sizes[b]) - 1
        mean = (total / np.maximum(votes, min_votes)).round(6)
        is_allowed = ~find_conflicts(constraints, a, b) & (votes < DIFFERENT_LABEL_WEIGHT)
        if not len(likely := np.flatnonzero((mean >= min_probability) & is_allowed)):
            return groups
        # Near ties are broken at random, so that many clusters can merge per round. Labeled pairs go first.
        rank = mean[likely].round(2) + rng.random(len(likely)) / 1_000 + (votes[likely] >= SAME_LABEL_WEIGHT)
        merging = likely[_is_mutual_best(record_count, a[likely], b[likely], rank)]
        parents = np.arange(record_count, dtype=np.uint32)
        parents[b[merging]] = a[merging]
        sizes[a[merging]] += sizes[b[merging]]
        constraints[:, a[merging]] = np.maximum(constraints[:, a[merging]], constraints[:, b[merging]])
        groups, a, b = parents[groups], parents[a], parents[b]
        links = links.with_columns(a=np.minimum(a, b), b=np.maximum(a, b)).filter(a != b)


def _is_same_component(record_count: int, a: np.ndarray, b: np.ndarray, is_likely: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs within one component of the `is_likely` pairs. No other pair can affect a merge."""
    graph = sparse.coo_array(
        (np.ones(is_likely.sum(), bool), (a[is_likely], b[is_likely])), shape=(record_count, record_count)
    )
    component = connected_components(graph, directed=False)[1]
    return component[a] == component[b]


def _is_mutual_best(record_count: int, a: np.ndarray, b: np.ndarray, rank: np.ndarray) -> np.ndarray:
    best = np.zeros(record_count)
    np.maximum.at(best, a, rank)
    np.maximum.at(best, b, rank)
    return (best[a] == rank) & (best[b] == rank)
