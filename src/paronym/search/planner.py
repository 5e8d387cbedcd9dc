"""Cost-based query planning: choose the cheapest lossless route, and partition the sources into independent parts.

A systematic sample of the sources estimates each route's candidate count, and the pair count that sizes the parts.
"""

import numpy as np

from paronym import cost_model
from paronym.pairs import TOLERANCE, BatchOverflowError
from paronym.pairs.ranking import SORT_BATCH_SIZE
from paronym.runtime.parallel import get_thread_count
from paronym.search import routes
from paronym.search.plan import Plan, run_plan_step
from paronym.search.query import SearchQuery

# Up to these sizes, planning costs more than the search.
MAX_SMALL_JOB_CANDIDATES, MAX_SMALL_JOB_TARGETS = 250_000, 2_000
MAX_SMALL_JOB_SECONDS, EXPENSIVE_PAIR_SECONDS = 0.02, 3e-7
MIN_SAMPLE_SIZE, SAMPLE_STRIDE = 48, 200
MAX_SAMPLE_PAIRS = 4_000_000  # A sample with more pairs is reduced, since a few sources then suffice.
MIN_PART_SECONDS, MAX_PART_SECONDS = 0.004, 2.0  # Ctrl-C waits for the running parts.


def plan_search(query: SearchQuery, sources: np.ndarray | None = None) -> Plan:
    """Plan the search for `sources`, by default all of them."""
    routes.check_approximate(query)
    sources = np.arange(len(query.sources), dtype=np.uint32) if sources is None else sources
    candidate_count = len(sources) * len(query.targets)
    if not candidate_count or (query.execution.is_automatic and _is_small_job(query, candidate_count)):
        return Plan((routes.PlanStep("exhaustive", query.radius),), (0, len(sources)))
    sample_size = _choose_sample_size(query, len(sources))
    while True:
        try:
            return _Planner(query, sources, sample_size).build_plan()
        except BatchOverflowError:
            sample_size = max(sample_size // 16, 1)


def _is_small_job(query: SearchQuery, candidate_count: int) -> bool:
    if len(query.targets) > MAX_SMALL_JOB_TARGETS or candidate_count > MAX_SMALL_JOB_CANDIDATES:
        return False
    return candidate_count * query.scorer.estimate_cost(query.radius).per_cell < MAX_SMALL_JOB_SECONDS


def _choose_sample_size(query: SearchQuery, source_count: int) -> int:
    """Use a small fraction if pairs are expensive, since the sample is searched on one core and again later."""
    is_expensive = query.scorer.estimate_cost().per_cell > EXPENSIVE_PAIR_SECONDS
    min_size = min(max(source_count // 64, 2), MIN_SAMPLE_SIZE) if is_expensive else MIN_SAMPLE_SIZE
    return min(source_count, max(min_size, source_count // SAMPLE_STRIDE))


class _Planner:
    """Runs the search on a sample to build its plan."""

    def __init__(self, query: SearchQuery, sources: np.ndarray, sample_size: int) -> None:
        self.query, self.source_count = query, len(sources)
        self.scale = self.source_count / sample_size  # The number of sources per sampled source.
        self.sample = sources[((np.arange(sample_size) + 0.5) * self.source_count / sample_size).astype(np.uint32)]
        self.max_pairs = min(query.get_max_pairs(self.sample), MAX_SAMPLE_PAIRS) if sample_size > 1 else np.inf
        steps = routes.list_full_scan_steps(query)
        self.full_scan_step = min(steps, key=lambda step: self._estimate_cost(step, self.sample))

    def build_plan(self) -> Plan:
        steps, pair_sources, seconds, pending = [], [], 0.0, self.sample
        can_filter = True
        for radius in self._list_trial_radii():
            if not len(pending):
                break
            step, cost = self._choose_cheapest_step(radius, pending)
            if step == self.full_scan_step:  # No filter is cheaper at this radius, nor therefore at a larger one.
                can_filter = False
                break
            pairs, unresolved = run_plan_step(self.query, step, pending, self.max_pairs)
            # A full scan of the resolved sources would soon have shrunk to this radius.
            resolved = np.setdiff1d(pending, unresolved)
            scan_cost = self._estimate_cost(self.full_scan_step._replace(radius=radius), resolved)
            if scan_cost > cost or not self.query.execution.is_automatic:
                steps.append(step)
                pair_sources.append(pairs.source)
                seconds, pending = seconds + cost, unresolved

        # Sources outside the sample may need the last step even if none within it does.
        cost_sample = pending if len(pending) else self.sample
        step, cost = self.full_scan_step, self._estimate_cost(self.full_scan_step, cost_sample)
        if can_filter:
            step, cost = self._choose_cheapest_step(self.query.radius, cost_sample)
        steps.append(step)
        pair_sources.append(run_plan_step(self.query, step, pending, self.max_pairs)[0].source)
        if len(pending):
            seconds += cost

        sample_indices = np.searchsorted(self.sample, np.concatenate(pair_sources))
        pair_counts = np.bincount(sample_indices, minlength=len(self.sample)) * self.scale
        seconds = seconds * self.scale + pair_counts.sum() * cost_model.OUTPUT_PAIR_SECONDS
        cuts = self._partition_sources(pair_counts, seconds)
        return Plan(tuple(steps), cuts, float(pair_counts.sum()), float(seconds))

    def _list_trial_radii(self) -> list[float]:
        """List the radii that a k-NN search tries before the full radius."""
        query, measure = self.query, self.query.scorer.measure
        index_suffices = measure.index_supports_knn and query.execution.route != "sql"
        if query.neighborhood.k is None or query.execution.approximate or index_suffices:
            return []
        return [float(radius + TOLERANCE) for radius in measure.knn_radii if radius + 2 * TOLERANCE < query.radius]

    def _choose_cheapest_step(self, radius: float, sources: np.ndarray) -> tuple[routes.PlanStep, float]:
        """Return the cheapest step at `radius`, and its cost in seconds for `sources`."""
        best_step, cost = self.full_scan_step, self._estimate_cost(self.full_scan_step, sources)
        filter_steps = routes.list_filter_steps(self.query, radius)
        if filter_steps and not self.query.execution.is_automatic:
            cost = np.inf
        # A subsample rejects a far more expensive route without counting its candidates for all the sources.
        subsample = sources[:: len(sources) // 8 + 1]
        for step in filter_steps:
            if routes.estimate_setup_cost(self.query, step) >= cost * self.scale:
                continue
            is_rejected = self._estimate_cost(step, subsample) * len(sources) / len(subsample) > 4 * cost
            if not is_rejected and (seconds := self._estimate_cost(step, sources)) < cost:
                best_step, cost = step, seconds
        return best_step, cost

    def _estimate_cost(self, step: routes.PlanStep, sources: np.ndarray) -> float:
        return routes.get_or_build_route(self.query, step).estimate_cost(sources)

    def _partition_sources(self, pair_counts: np.ndarray, seconds: float) -> tuple[int, ...]:
        """Return the boundaries of parts that fit in memory concurrently and are numerous enough for every core.

        `pair_counts` is the number of pairs that each sampled source represents.
        """
        parts_by_time = max(min(seconds / MIN_PART_SECONDS, 3 * get_thread_count()), seconds / MAX_PART_SECONDS, 1)
        parts_by_size = pair_counts / min(SORT_BATCH_SIZE, self.query.pair_capacity / 2)
        cumulative_parts = np.append(0, np.cumsum(np.maximum(parts_by_size, parts_by_time / len(pair_counts))))
        boundaries = np.linspace(0, cumulative_parts[-1], int(np.ceil(cumulative_parts[-1] - 1e-6)) + 1)
        cuts = np.interp(boundaries, cumulative_parts, np.linspace(0, self.source_count, len(cumulative_parts))).round()
        return tuple(int(cut) for cut in np.unique(cuts))
