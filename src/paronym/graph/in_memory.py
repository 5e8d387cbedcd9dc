"""Run a search query into memory, as `Edges`."""

from collections.abc import Callable, Sequence

import numpy as np

from paronym.errors import PairLimitError
from paronym.graph.edges import Edges
from paronym.options import MemoryLimit
from paronym.pairs import Pairs
from paronym.runtime.memory import format_bytes, format_memory_limit, get_memory_budget
from paronym.runtime.parallel import map_parallel
from paronym.search import Plan, SearchQuery, plan_search
from paronym.search.plan import EDGE_BYTES


def find_edges(
    query: SearchQuery,
    *,
    sources: np.ndarray | None = None,
    refine: Callable[[Pairs], Pairs] | None = None,
    pair_bytes: float = 2 * EDGE_BYTES,
) -> Edges:
    """Find the edges of `sources`, which are sorted node ids and default to all.

    `refine` filters each part's pairs. `pair_bytes` is the caller's working memory per pair, for `memory_limit`.
    """
    plan = plan_search(query, sources)
    if refine is None:
        check_pair_memory(plan.pairs, query.execution.memory_limit, pair_bytes)
    parts = run_parts(query, plan, plan.parts, pair_bytes, sources=sources, refine=refine, label="edges")
    return build_edges(query, plan, parts)


def build_edges(query: SearchQuery, plan: Plan, parts: list[Pairs]) -> Edges:
    approximate, pair_count = query.execution.approximate, sum(len(part.source) for part in parts)
    return Edges(query.sources, query.targets, query.neighborhood, approximate, plan.route, parts, pair_count)


def run_parts(
    query: SearchQuery,
    plan: Plan,
    parts: Sequence[int],
    pair_bytes: float,
    *,
    sources: np.ndarray | None = None,
    refine: Callable[[Pairs], Pairs] | None = None,
    label: str | None = None,
) -> list[Pairs]:
    """Run `parts` of `plan` in this process. The other parameters are those of `find_edges`."""
    memory_limit, pair_counts = query.execution.memory_limit, []

    def run_part(part: int) -> Pairs:
        indices = plan.get_part_sources(part)
        pairs = plan.find_pairs(query, indices if sources is None else sources[indices])
        pairs = refine(pairs) if refine else pairs
        pair_counts.append(len(pairs.source))
        check_pair_memory(sum(pair_counts), memory_limit, pair_bytes)  # The planner's sample can miss a dense region.
        return pairs

    return map_parallel(run_part, parts, executor=query.execution.pool, label=label)


def check_pair_memory(pair_count: float, memory_limit: MemoryLimit, pair_bytes: float = EDGE_BYTES) -> None:
    if (size := pair_count * pair_bytes) > (budget := get_memory_budget(memory_limit, size)):
        requirement = f"a result of about {pair_count:,.0f} pairs needs {format_bytes(size)}"
        raise PairLimitError(f"{requirement}, which exceeds {format_memory_limit(memory_limit, budget)}")
