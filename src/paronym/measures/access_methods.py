"""The access methods that a measure can provide to a search: indexes, scans, blocking keys and MinHash sets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from paronym.normalization.qualifiers import has_qualifier_conflict
from paronym.options import Ties
from paronym.pairs import Pairs

NO_NODE = -1  # Less than every node.


@dataclass(frozen=True, eq=False)
class PairFilter:
    """The conditions that a pair must meet, apart from its distance."""

    source_blocks: np.ndarray  # Only nodes of the same block can pair. Nodes are sorted by block.
    target_blocks: np.ndarray
    is_self_join: bool = False
    k: int | None = None  # If set, only each source's k nearest neighbors are needed.
    qualifiers: tuple[np.ndarray, np.ndarray] | None = None  # (sources, targets); conflicting pairs are rejected.
    ties: Ties = "all"

    @property
    def source_count(self) -> int:
        return len(self.source_blocks)

    @property
    def target_count(self) -> int:
        return len(self.target_blocks)

    @property
    def is_triangular(self) -> bool:
        """Whether each unordered pair is returned once, with the smaller node as its source."""
        return self.is_self_join and self.k is None

    def compute_mask(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Mark the pairs that pass the filter. Each pair must already be within one block."""
        mask = np.ones(len(sources), bool)
        if self.is_self_join:
            mask = sources < targets if self.is_triangular else sources != targets
        if self.qualifiers is not None:
            mask &= ~has_qualifier_conflict(self.qualifiers[0][sources].T, self.qualifiers[1][targets].T)
        return mask

    def filter_pairs(self, pairs: Pairs) -> Pairs:
        if not self.is_self_join and self.qualifiers is None:
            return pairs
        return pairs.select_rows(self.compute_mask(pairs.source, pairs.target))


class SearchIndex(Protocol):
    """A thread-safe index for exact range queries at a fixed radius."""

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        """Yield the pairs of `sources` within the radius and their block, each once, in any order.

        Pairs that the `PairFilter` rejects, or that cannot be among the k nearest, may be omitted.
        """

    def estimate_cost(self, sources: np.ndarray) -> float:
        """Estimate the seconds that `iter_pairs` takes on one thread."""


class Scan(SearchIndex, Protocol):
    """An exhaustive search that is faster than the scorer's tiles, for the sources that it supports."""

    def supports_sources(self, sources: np.ndarray) -> np.ndarray:
        """Mark the sources that `iter_pairs` accepts."""


# Building an index is expensive, so the planner receives a factory.
IndexBuilder = Callable[[], SearchIndex]


class BlockingKeys(NamedTuple):
    """A query that assigns keys to each value, such that two values within the radius share a key.

    It reads `nodes(node, block, value, is_source, is_target)` and returns `(node, block, is_source, is_target, key)`.
    """

    query: str
    parameters: list[object]
    sql_steps: tuple[str, ...]  # The files in sql/ that define the macros in `query`.
    sources: pl.Series  # The contents of `nodes.value`.
    targets: pl.Series
    tables: Mapping[str, pl.DataFrame] = {}  # Other tables that `query` reads.


class IntegerSets(NamedTuple):
    """Each value as a set of integers, for MinHash: set i is members[starts[i]:starts[i + 1]]."""

    starts: np.ndarray
    members: np.ndarray
