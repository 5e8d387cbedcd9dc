"""A search query: its nodes, its neighborhood and its execution options."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Self

import numpy as np

from paronym.errors import InvalidParameterError, check_flags, check_non_negative, check_positive_int, check_seed
from paronym.measures import Scorer
from paronym.measures.access_methods import PairFilter, SearchIndex
from paronym.nodes import Nodes, assign_block_ids
from paronym.options import MemoryLimit, Route, Ties, check_option
from paronym.pairs import TOLERANCE
from paronym.runtime import compiler
from paronym.runtime.memory import get_memory_budget
from paronym.runtime.parallel import ExecutorLike, get_thread_count, to_executor

UNBOUNDED_RADIUS = 1e300  # Finite, since a scorer may return infinity for a pair beyond the radius.
PAIR_SORT_BYTES = 160  # Peak memory per pair during a sort.
MIN_PAIR_CAPACITY = 200_000  # This many pairs use less memory than the interpreter.


@dataclass(frozen=True)
class Neighborhood:
    """The pairs to find: those within `max_distance`, each source's `k` nearest, or the `k` nearest within it."""

    max_distance: float | None = None
    k: int | None = None
    ties: Ties = "all"

    def __post_init__(self) -> None:
        if self.max_distance is None and self.k is None:
            raise InvalidParameterError("set max_distance, k or both (--max-distance, -k), or use pn.all_pairs")
        check_option("ties", self.ties)
        # Convert NumPy scalars, which JSON cannot serialize.
        if self.max_distance is not None:
            check_non_negative("max_distance", self.max_distance)
            object.__setattr__(self, "max_distance", float(self.max_distance))
        if self.k is not None:
            check_positive_int("k", self.k)
            object.__setattr__(self, "k", int(self.k))


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Execution options, which `paronym.options` documents."""

    route: Route = "auto"
    approximate: bool = False
    seed: int = 0
    memory_limit: MemoryLimit = None
    executor: ExecutorLike | None = None

    def __post_init__(self) -> None:
        check_option("route", self.route)
        check_flags(approximate=self.approximate)
        check_seed(self.seed)
        object.__setattr__(self, "seed", int(self.seed))
        object.__setattr__(self, "approximate", bool(self.approximate))
        if self.memory_limit is not None:
            object.__setattr__(self, "memory_limit", get_memory_budget(self.memory_limit))

    @cached_property
    def pool(self) -> Executor | None:
        return to_executor(self.executor)

    @property
    def is_automatic(self) -> bool:
        """Whether the planner may choose the route."""
        return self.route == "auto" and not self.approximate


@dataclass(frozen=True, eq=False)
class SearchQuery:
    """A query with its fitted measure and a cache of the routes built for it."""

    sources: Nodes
    targets: Nodes
    neighborhood: Neighborhood
    execution: Execution
    scorer: Scorer
    target_counts: np.ndarray | None  # Each target's contribution to k; None means 1.
    route_cache: dict[object, SearchIndex] = field(default_factory=dict, init=False)
    route_lock: Lock = field(default_factory=Lock, init=False)

    @classmethod
    def from_nodes(
        cls,
        sources: Nodes,
        targets: Nodes,
        neighborhood: Neighborhood,
        execution: Execution | None = None,
        *,
        scorer: Scorer | None = None,
        k_counts_rows: bool = False,
    ) -> Self:
        """Build a query. A `scorer` that is already fitted on `targets` is reused with its indexes."""
        if neighborhood.max_distance is not None:
            measure = scorer.measure if scorer else targets.measure
            measure.check_distance("max_distance", neighborhood.max_distance)
        scorer = scorer or targets.fit_scorer()
        if sources is not targets:
            scorer = scorer.with_sources(sources.columns)
        counts = targets.row_counts if k_counts_rows else None
        return cls(sources, targets, neighborhood, execution or Execution(), scorer, counts)

    def swap_sides(self, neighborhood: Neighborhood) -> Self:
        """Return the query from the targets to the sources, with the same fitted measure."""
        return type(self)(self.targets, self.sources, neighborhood, self.execution, self.scorer.swap_sides(), None)

    @cached_property
    def pair_filter(self) -> PairFilter:
        sources, targets = self.sources, self.targets
        if targets.blocks.width:
            blocks = assign_block_ids(sources.blocks, targets.blocks)
        else:
            blocks = np.zeros(len(sources), np.uint32), np.zeros(len(targets), np.uint32)
        qualifiers = None
        if sources.qualifiers is not None and targets.qualifiers is not None:
            qualifiers = sources.qualifiers, targets.qualifiers
        return PairFilter(*blocks, sources is targets, self.neighborhood.k, qualifiers, self.neighborhood.ties)

    @property
    def radius(self) -> float:
        """The maximum distance of a result pair, including `TOLERANCE`."""
        radius = UNBOUNDED_RADIUS
        if self.neighborhood.max_distance is not None:
            radius = min(radius, self.neighborhood.max_distance + TOLERANCE)
        if self.neighborhood.k is not None:  # Exclude pairs at the maximum distance, which would all tie.
            radius = min(radius, self.scorer.measure.maximum - TOLERANCE)
        return radius

    @cached_property
    def is_uncompiled(self) -> bool:
        """Whether to score every pair without numba, because that is faster than loading a compiled index."""
        return self.execution.is_automatic and compiler.try_reserve_uncompiled_time(
            lambda: self.scorer.estimate_uncompiled_cost(self.radius)
        )

    @cached_property
    def pair_capacity(self) -> float:
        """The number of pairs that one thread can sort within the memory budget."""
        required_bytes = len(self.sources) * len(self.targets) * PAIR_SORT_BYTES * get_thread_count()
        return get_memory_budget(self.execution.memory_limit, required_bytes) / get_thread_count() / PAIR_SORT_BYTES

    def get_max_pairs(self, sources: np.ndarray) -> float:
        """Return the pair limit for a batch of `sources`. A single source cannot be split, so it has none."""
        return max(self.pair_capacity, MIN_PAIR_CAPACITY) if len(sources) > 1 else np.inf
