"""Brute-force search: score every pair in each block, when no filter is cheaper."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from paronym.pairs import TOLERANCE, Pairs, merge_k_nearest, select_kth_pairs
from paronym.search.blocks import Blocks, estimate_block_costs
from paronym.search.query import SearchQuery

ROUND_GROWTH_FACTOR = 8  # The ratio of target counts between successive rounds of a k-NN search.


class ExhaustiveRoute:
    def __init__(self, query: SearchQuery, radius: float) -> None:
        self.query, self.pair_filter, self.radius = query, query.pair_filter, radius
        self.scorer = query.scorer.to_uncompiled() if query.is_uncompiled else query.scorer

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        radii = np.full(self.pair_filter.source_count, self.radius)
        if self.pair_filter.k is None:
            yield from self._score_blocks(sources, np.arange(self.pair_filter.target_count, dtype=np.uint32), radii)
        else:
            yield self._find_k_nearest(sources, self.pair_filter.k, radii)

    def _score_blocks(self, sources: np.ndarray, targets: np.ndarray, radii: np.ndarray) -> Iterator[Pairs]:
        source_blocks, target_blocks = self.pair_filter.source_blocks, self.pair_filter.target_blocks
        blocks = Blocks.from_labels(sources, source_blocks[sources], targets, target_blocks[targets])
        return blocks.score_candidates(self.scorer, self.pair_filter, radii, self.query.pair_capacity)

    def _find_k_nearest(self, sources: np.ndarray, k: int, radii: np.ndarray) -> Pairs:
        """Search in rounds, since the kth distance in a subset of the targets is an upper bound on that in all of them.

        Each round thus retains about `ROUND_GROWTH_FACTOR * k` pairs per source, however many it scores.
        """
        query, ties, counts = self.query, self.query.neighborhood.ties, self.query.target_counts
        nearest, kth_target = Pairs.make_empty(), np.full(len(radii), self.pair_filter.target_count, np.uint32)

        def prune_ties(pairs: Pairs) -> Pairs:
            """With `ties="first"`, drop the pairs that tie with the kth neighbor, unless their target id is smaller."""
            if ties == "all":
                return pairs
            is_nearer = pairs.distance < radii[pairs.source] - 2 * TOLERANCE
            return pairs.select_rows(is_nearer | (pairs.target < kth_target[pairs.source]))

        for targets in query.scorer.get_or_build(("rounds", k), lambda: self._partition_targets(k)):
            batches = map(prune_ties, self._score_blocks(sources, targets, radii))
            nearest = merge_k_nearest(chain([nearest], batches), k, ties, counts, query.get_max_pairs(sources))
            kth = select_kth_pairs(nearest, k, counts)
            radii[kth.source] = np.minimum(kth.distance + TOLERANCE, self.radius)
            kth_target[kth.source] = kth.target
        return nearest

    def _partition_targets(self, k: int) -> list[np.ndarray]:
        """Randomly partition each block's targets into rounds of geometrically increasing size."""
        blocks, first_round_size = self.pair_filter.target_blocks, 4 * k + 32
        rank = np.random.default_rng(0).random(len(blocks)) * np.bincount(blocks)[blocks]
        rounds = np.log(np.maximum(rank / first_round_size, 1 / 2)) // np.log(ROUND_GROWTH_FACTOR)
        return [np.flatnonzero(rounds == round_id).astype(np.uint32) for round_id in np.unique(rounds)]

    def estimate_cost(self, sources: np.ndarray) -> float:
        return float(self._cost_by_block[self.pair_filter.source_blocks[sources]].sum())

    @cached_property
    def _cost_by_block(self) -> np.ndarray:
        """The seconds per source in each block."""
        sides = (self.pair_filter.source_blocks, self.pair_filter.target_blocks)
        labels = np.arange(int(sides[0][-1]) + 2, dtype=np.uint32)
        height, width = (np.diff(np.searchsorted(side, labels)) for side in sides)
        costs = estimate_block_costs(self.scorer, self.pair_filter, self.radius, height, width)
        return np.minimum(*costs) / height.clip(1)
