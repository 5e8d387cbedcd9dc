"""Sorting of pairs and of integer keys."""

import numpy as np
import pytest

from paronym.pairs import Pairs, argsort_integers, ranking


@pytest.mark.parametrize("seed", range(3))
def test_sort_unique_pairs_sorts_and_deduplicates_by_counting_sort(seed, monkeypatch):
    monkeypatch.setattr(ranking, "MIN_COUNTING_SORT_PAIRS", 1)
    source, target = np.random.default_rng(seed).integers([[7], [0]], 40 * (seed + 1), (2, 500), dtype=np.uint32)
    actual = ranking.sort_unique_pairs(Pairs(source, target, source / (target + 1)))
    assert actual.to_frame().rows() == [(a, b, a / (b + 1)) for a, b in sorted(set(zip(source, target, strict=True)))]


@pytest.mark.parametrize("max_key", [100, 2**63])
def test_argsort_integers_is_stable_for_small_and_large_keys(max_key):
    keys = np.random.default_rng(0).integers(max_key, size=250).repeat(2)
    assert argsort_integers(keys).tolist() == sorted(range(500), key=keys.__getitem__)
