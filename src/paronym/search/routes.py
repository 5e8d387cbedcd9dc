"""The registry of routes, each built on one of a measure's access methods. All but MinHash return the same pairs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paronym import cost_model
from paronym.errors import InvalidParameterError
from paronym.measures.access_methods import IndexBuilder, PairFilter, Scan, SearchIndex
from paronym.pairs import Pairs
from paronym.search.exhaustive import ExhaustiveRoute
from paronym.search.key_blocking import BlockingRoute, build_key_blocks
from paronym.search.minhash import build_minhash_blocks
from paronym.search.query import SearchQuery
lazy from paronym.pairs.top_k import prune_to_top_k


class PlanStep(NamedTuple):
    """One route at one radius. `builder_index` selects among the terms of a blend that provide the route."""

    route: str
    radius: float
    builder_index: int = 0


def _list_index_builders(query: SearchQuery, radius: float) -> list[IndexBuilder]:
    builders = query.scorer.measure.list_index_builders(query.scorer, query.pair_filter, radius)
    k = None if query.scorer.measure.index_supports_knn else query.pair_filter.k
    return [partial(IndexRoute, build, query.pair_filter, k) for build in builders]


def _list_sql_builders(query: SearchQuery, radius: float) -> list[IndexBuilder]:
    keys = query.scorer.measure.build_blocking_keys(query.scorer, radius)
    return [lambda: BlockingRoute(query, radius, build_key_blocks(query, keys))] if keys else []


def _list_minhash_builders(query: SearchQuery, radius: float) -> list[IndexBuilder]:
    sets = query.scorer.measure.get_minhash_sets(query.scorer)
    return [lambda: BlockingRoute(query, radius, build_minhash_blocks(query, radius, *sets))] if sets else []


def _list_scan_builders(query: SearchQuery, radius: float) -> list[IndexBuilder]:
    scan = query.scorer.measure.create_scan(query.scorer, query.pair_filter, radius)
    return [partial(ScanRoute, scan, ExhaustiveRoute(query, radius))] if scan else []


def _list_exhaustive_builders(query: SearchQuery, radius: float) -> list[IndexBuilder]:
    return [partial(ExhaustiveRoute, query, radius)]


ROUTES: dict[str, Callable[[SearchQuery, float], list[IndexBuilder]]] = {
    "index": _list_index_builders,
    "sql": _list_sql_builders,
    "minhash": _list_minhash_builders,
    "scan": _list_scan_builders,
    "exhaustive": _list_exhaustive_builders,
}


def list_filter_steps(query: SearchQuery, radius: float) -> list[PlanStep]:
    """List the steps that filter candidates at `radius` and that `query.execution` allows."""
    execution = query.execution
    if execution.approximate:
        routes = ["minhash"]
    elif execution.route != "auto":
        routes = [] if execution.route in ("scan", "exhaustive") else [execution.route]
    elif query.is_uncompiled:
        routes = []
    elif query.scorer.measure.prefers_index:
        routes = ["index"]
    else:
        routes = ["index", "sql"]
    return [PlanStep(route, radius, index) for route in routes for index in range(len(ROUTES[route](query, radius)))]


def list_full_scan_steps(query: SearchQuery) -> list[PlanStep]:
    """List the steps that visit every pair and that `query.execution` allows."""
    exhaustive, scan = PlanStep("exhaustive", query.radius), PlanStep("scan", query.radius)
    execution = query.execution
    may_scan = execution.route == "scan" or (execution.is_automatic and not query.is_uncompiled)
    if not may_scan or not _list_scan_builders(query, query.radius):
        return [exhaustive]
    return [exhaustive, scan] if execution.is_automatic else [scan]


def check_approximate(query: SearchQuery) -> None:
    if query.execution.approximate and not _list_minhash_builders(query, query.radius):
        raise InvalidParameterError(f"approximate=True requires the jaccard measure, not {query.targets.measure}")


def estimate_setup_cost(query: SearchQuery, step: PlanStep) -> float:
    """Estimate the seconds to build the route, which must precede any estimate of its search cost."""
    if step.route != "sql":
        return 0.0
    return cost_model.SQL_STARTUP_SECONDS + cost_model.SQL_NODE_SECONDS * (len(query.sources) + len(query.targets))


def get_or_build_route(query: SearchQuery, step: PlanStep) -> SearchIndex:
    with query.route_lock:
        if step not in query.route_cache:
            query.route_cache[step] = ROUTES[step.route](query, step.radius)[step.builder_index]()
        return query.route_cache[step]


class IndexRoute:
    """Applies the pair filter to a measure's index, so that the index need not handle qualifiers or k."""

    def __init__(self, build: IndexBuilder, pair_filter: PairFilter, k: int | None) -> None:
        """Pass `k` if the index does not itself select the k nearest."""
        self.index, self.pair_filter, self.k = build(), pair_filter, k

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        for pairs in map(self.pair_filter.filter_pairs, self.index.iter_pairs(sources)):
            yield pairs if self.k is None else prune_to_top_k(pairs, self.k)

    def estimate_cost(self, sources: np.ndarray) -> float:
        return self.index.estimate_cost(sources)


class ScanRoute:
    """Applies the pair filter to a measure's scan, with `fallback` for the sources that the scan does not support."""

    def __init__(self, scan: Scan, fallback: ExhaustiveRoute) -> None:
        self.scan, self.fallback = scan, fallback

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        is_supported, pair_filter = self.scan.supports_sources(sources), self.fallback.pair_filter
        for pairs in self.scan.iter_pairs(sources[is_supported]):
            yield pairs if pair_filter.qualifiers is None else pair_filter.filter_pairs(pairs)
        if not is_supported.all():
            yield from self.fallback.iter_pairs(sources[~is_supported])

    def estimate_cost(self, sources: np.ndarray) -> float:
        is_supported = self.scan.supports_sources(sources)
        return self.scan.estimate_cost(sources[is_supported]) + self.fallback.estimate_cost(sources[~is_supported])
