"""A search plan: its steps, and its partition into parts that can run on any worker in any order."""

from dataclasses import dataclass

import numpy as np

from paronym.errors import PairLimitError
from paronym.pairs import (
    BatchOverflowError,
    Pairs,
    concat_batches,
    merge_k_nearest,
    select_kth_pairs,
    sort_unique_pairs,
)
from paronym.runtime.memory import format_memory_limit, get_memory_budget
from paronym.search.query import PAIR_SORT_BYTES, SearchQuery
from paronym.search.routes import PlanStep, get_or_build_route

EDGE_BYTES = 16
NARROW_SEARCH_HINT = 'lower max_distance, set k (with ties="first"), or block with by'


@dataclass(frozen=True)
class Plan:
    """With k, each step increases the radius for the sources that still have fewer than k neighbors."""

    steps: tuple[PlanStep, ...]
    cuts: tuple[int, ...]  # Part n holds the pairs of the sources from cuts[n] to cuts[n + 1].
    pairs: float = 0  # An estimate; 0 if the job is too small to be sampled.
    seconds: float = 0  # On one core.

    @property
    def route(self) -> str:
        return "+".join(dict.fromkeys(step.route for step in self.steps))

    @property
    def parts(self) -> range:
        return range(len(self.cuts) - 1)

    def get_part_sources(self, part: int) -> np.ndarray:
        return np.arange(self.cuts[part], self.cuts[part + 1], dtype=np.uint32)

    def find_pairs(self, query: SearchQuery, sources: np.ndarray) -> Pairs:
        """Return the pairs of `sources` in their final order."""
        try:
            return self._run_steps(query, sources)
        except BatchOverflowError:  # The planner's sample missed a dense region.
            halves = [self.find_pairs(query, half) for half in np.array_split(sources, 2)]
        concat_bytes = 2 * EDGE_BYTES * sum(len(half.source) for half in halves)
        if concat_bytes > query.get_max_pairs(sources) * PAIR_SORT_BYTES:
            memory_limit = query.execution.memory_limit
            limit = format_memory_limit(memory_limit, get_memory_budget(memory_limit))
            raise PairLimitError(f"the pairs of {len(sources):,} values exceed {limit}")
        return Pairs.from_batches(halves)

    def _run_steps(self, query: SearchQuery, sources: np.ndarray) -> Pairs:
        batches = []
        for step in self.steps:
            if len(sources) and len(query.targets):
                pairs, sources = run_plan_step(query, step, sources, query.get_max_pairs(sources))
                batches.append(pairs)
        if len(batches) == 1:
            return batches[0]
        pairs = Pairs.from_batches(batches)
        return pairs.select_rows(np.argsort(pairs.source, kind="stable"))


def run_plan_step(
    query: SearchQuery, step: PlanStep, sources: np.ndarray, max_pairs: float
) -> tuple[Pairs, np.ndarray]:
    """Return the pairs of the sources that `step` resolves, and the sources that need a larger radius."""
    k, ties, no_sources = query.neighborhood.k, query.neighborhood.ties, sources[:0]
    if not len(sources):
        return Pairs.make_empty(), no_sources
    batches = get_or_build_route(query, step).iter_pairs(sources)
    if k is None:
        return sort_unique_pairs(concat_batches(batches, max_pairs)), no_sources
    pairs = merge_k_nearest(batches, k, ties, query.target_counts, max_pairs)
    if step.radius == query.radius:
        return pairs, no_sources
    resolved = select_kth_pairs(pairs, k, query.target_counts).source
    return pairs.select_rows(np.isin(pairs.source, resolved)), np.setdiff1d(sources, resolved, assume_unique=True)
