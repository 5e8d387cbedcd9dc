"""`cluster_records`: from pairwise match probabilities to clusters."""

import random
from itertools import combinations

import numpy as np
import pytest

from paronym.pairs import Pairs
from paronym.record_linkage.clustering import cluster_records


def cluster_links(record_count, links):
    a, b, probability = (np.array(column) for column in zip(*links, strict=True))
    pairs = Pairs(a.astype(np.uint32), b.astype(np.uint32), 1 - probability)
    groups = cluster_records(record_count, pairs, Pairs.make_empty(), 0.5, constraints=np.empty((0, record_count), int))
    return {frozenset(np.flatnonzero(groups == label).tolist()) for label in groups}


def test_cluster_records_does_not_merge_cliques_on_single_link():
    cliques = [(a, b, 0.9) for first in (0, 3) for a, b in combinations(range(first, first + 3), 2)]
    assert cluster_links(6, [*cliques, (2, 3, 0.85)]) == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}


@pytest.mark.parametrize("seed", range(10))
def test_cluster_records_leaves_no_mergeable_clusters(seed):
    rng = random.Random(seed)
    links = [(a, b, rng.random()) for a, b in combinations(range(14), 2) if rng.random() < 0.5]
    groups = cluster_links(14, links)
    assert 1 < len(groups) < 14
    for first, second in combinations(groups, 2):
        cross_probabilities = [p for a, b, p in links if {a, b} & first and {a, b} & second]
        assert sum(cross_probabilities) / max(len(cross_probabilities), 2 * min(len(first), len(second)) - 1) < 0.5
