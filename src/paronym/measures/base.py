"""The `Measure` and `Scorer` base classes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import MISSING, Field, dataclass, field, fields
from threading import RLock
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from paronym import cost_model
from paronym.errors import InvalidParameterError
from paronym.measures.access_methods import BlockingKeys, IndexBuilder, IntegerSets, PairFilter, Scan
from paronym.measures.columns import Columns, ColumnSpec
from paronym.measures.texts import Texts
from paronym.pairs import TOLERANCE, Pairs

Radii = float | np.ndarray  # A single radius, or one per row.

# The radii that a k-NN search tries in order, for normalized measures and for counts.
FRACTIONAL_RADII = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.49, 0.6)
INTEGER_RADII = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 40)
ALIGNABLE_MEASURES = "levenshtein, osa, lcs, hamming, dhd or om"


@dataclass(frozen=True, repr=False)
class Measure(ABC):
    """A distance between two values. Its fields are the options of its text form, which `str` returns.

    A subclass needs only `name` and `fit_scorer`. Without further overrides, a search scores every pair.
    """

    name: ClassVar[str]
    on: str | None = field(default=None, kw_only=True)

    @abstractmethod
    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        """Fit a scorer on the target nodes, where `weights` is the weight of each node."""

    @property
    def maximum(self) -> float:
        """The distance between unrelated values, which are never nearest neighbors; infinite if it varies."""
        return np.inf

    @property
    def ceiling(self) -> float:
        """An upper bound on all distances. It can be finite even if `maximum` is not."""
        return self.maximum

    @property
    def is_data_dependent(self) -> bool:
        """Whether distances depend on the target table as well as on the two values."""
        return False

    @property
    def terms(self) -> tuple[tuple[float, Measure], ...]:
        """The (weight, measure) terms of the weighted sum."""
        return ((1.0, self),)

    @property
    def columns(self) -> tuple[ColumnSpec, ...]:
        return (ColumnSpec(self.on),)

    @property
    def uses_only_on_column(self) -> bool:
        return self.columns == (ColumnSpec(),)

    # Access methods. In each, `scorer` is the result of `fit_scorer`.

    index_supports_knn: ClassVar[bool] = False  # Whether its index shrinks the radius itself during a k-NN search.
    prefers_index: ClassVar[bool] = False  # If true, the planner tries blocking keys only on request.

    @property
    def knn_radii(self) -> Sequence[float]:
        """The ascending radii for a k-NN search. A source with k neighbors within one skips the larger ones."""
        return FRACTIONAL_RADII

    def list_index_builders(self, scorer: Any, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        """List the indexes that can find all pairs within `radius`. The planner chooses the cheapest."""
        return []

    def create_scan(self, scorer: Any, scope: PairFilter, radius: float) -> Scan | None:
        """Create an exhaustive scan that is faster than the scorer's tiles, if the measure has one."""
        return None

    def build_blocking_keys(self, scorer: Any, radius: float, shared_run: int | None = None) -> list[BlockingKeys]:
        """Build DuckDB blocking keys that together cover every pair within `radius`.

        They may omit pairs with a common substring of `shared_run` characters, which a blend finds by grams.
        """
        return []

    def get_minhash_sets(self, scorer: Any) -> tuple[IntegerSets, IntegerSets] | None:
        """Return the sources and the targets as sets, if the measure is their Jaccard distance."""
        return None

    def check_distance(self, name: str, distance: float) -> None:
        """Reject a `distance` above `ceiling`, which is most likely a similarity score out of 100."""
        if not self.ceiling + TOLERANCE < distance < np.inf:
            return
        remedy = f"decrease {name}"
        if 10 < distance <= 100:
            remedy = f"for {distance:g}% similarity, try {1 - distance / 100:g}"
        raise InvalidParameterError(
            f"{name}={distance:g} matches every pair: {self} ranges from 0 (equal values) to {self.ceiling:g}; "
            f'{remedy}, or count edits with measure="levenshtein"'
        )

    def __repr__(self) -> str:
        options = [
            f"{option.name}={_format_literal(getattr(self, option.name))}"
            for option in fields(self)
            if self._should_show_option(option)
        ]
        return f"{self.name}({', '.join(options)})" if options else self.name

    def _should_show_option(self, option: Field[Any]) -> bool:
        value = getattr(self, option.name)
        if isinstance(value, pl.DataFrame) or option.default is MISSING or option.metadata.get("always_shown"):
            return True
        return value != option.default


def _format_literal(value: object) -> str:
    if isinstance(value, pl.DataFrame):
        return "table"
    if not isinstance(value, str):
        return str(value).lower().removesuffix(".0")
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", value) and value.lower() not in ("true", "false")
    return value if is_plain else "'" + value.replace("'", "''") + "'"


class PairCost(NamedTuple):
    """The estimated seconds per pair: as a cell of a tile, and in `score_pairs`."""

    per_cell: float
    per_pair: float


class EditCosts(NamedTuple):
    """The unnormalized edit costs of one pair. Rows are the source's items, and columns the target's."""

    are_equal: np.ndarray
    substitute: np.ndarray
    delete: np.ndarray
    insert: np.ndarray
    has_transpositions: bool = False  # Whether swapping two adjacent items is one edit of cost 1.
    is_positional: bool = False  # Whether an item aligns only with the one at the same position.
    durations: tuple[np.ndarray, np.ndarray] | None = None  # If the items are spells.

    @classmethod
    def from_position_costs(cls, a: np.ndarray, b: np.ndarray, costs: np.ndarray) -> Self:
        return cls(a[:, None] == b, np.diag(costs), np.zeros(len(a)), np.zeros(len(b)), is_positional=True)


class Scorer[Side](ABC):
    """Computes distances from `sources` to `targets`, both held in an encoding of its choice.

    `rows` are source indices and `cols` are target indices. A new scorer has the targets on both sides.
    `with_sources` replaces the sources, and keeps whatever was fitted or indexed on the targets.
    """

    tile_shape = (256, 512)  # A float64 tile of this shape fits in the CPU cache.

    def __init__(self, measure: Measure, targets: Side) -> None:
        self.measure, self.sources, self.targets = measure, targets, targets
        self._cache: dict[Hashable, Any] = {}
        self._lock = RLock()

    @abstractmethod
    def encode_sources(self, sources: Columns) -> Side:
        """Convert `sources` to the encoding of `targets`."""

    @abstractmethod
    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        """Compute the float64 distance of each (row, col). One above its radius may be any value above it."""

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Compute the distance matrix of `rows` by `cols`."""
        return self.score_pairs(rows.repeat(len(cols)), np.tile(cols, len(rows))).reshape(len(rows), len(cols))

    def find_pairs_within(self, rows: np.ndarray, cols: np.ndarray, radii: np.ndarray) -> Pairs:
        """Find the pairs of a tile that are within their row's radius."""
        tile = self.score_tile(rows, cols)
        cells = np.flatnonzero(tile <= radii[:, None])
        row, col = np.divmod(cells, len(cols))
        return Pairs(rows[row], cols[col], tile.ravel()[cells])

    def rescore_pairs(self, pairs: Pairs) -> Pairs:
        """Recompute the distances of `pairs`, which must be grouped by source."""
        return pairs._replace(distance=self.score_pairs(pairs.source, pairs.target))

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        """Compute the costs that `pn.alignment` needs, if the measure is an edit distance."""
        raise InvalidParameterError(f"measure={self.measure} has no alignment; use {ALIGNABLE_MEASURES}")

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        """Estimate the time per pair of `find_pairs_within` and `score_pairs`, for the planner."""
        return PairCost(cost_model.PYTHON_PAIR_SECONDS, cost_model.PYTHON_PAIR_SECONDS)

    def estimate_uncompiled_cost(self, radius: float) -> float:
        """Estimate the seconds to score all pairs without numba; infinite if that is unsupported."""
        return np.inf

    def to_uncompiled(self) -> Self:
        """Return a scorer that does not load numba."""
        return self

    def get_tile_sort_keys(self, rows: np.ndarray) -> np.ndarray:
        """Return a sort key per row, such that rows with close keys make a cheaper tile."""
        return np.zeros(len(rows))

    def with_sources(self, sources: Columns) -> Self:
        """Return a scorer from `sources` to the same targets."""
        scorer = copy(self)
        scorer.sources = self.encode_sources(sources)
        return scorer

    def with_values(self, values: Columns) -> Self:
        """Return a scorer with `values` on both sides, keeping the fitted parameters."""
        scorer = self.with_sources(values)
        scorer.targets, scorer._cache = scorer.sources, {}
        return scorer

    def swap_sides(self) -> Self:
        scorer = copy(self)
        scorer.sources, scorer.targets, scorer._cache = self.targets, self.sources, {}
        return scorer

    def get_or_build[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Return the object cached under `key`, building it on first use. It must depend only on the targets."""
        with self._lock:
            if key not in self._cache:
                self._cache[key] = build()
            return self._cache[key]

    def is_cached(self, key: Hashable) -> bool:
        return key in self._cache


class TextScorer(Scorer[Texts]):
    """A scorer of names or sequences as text. `self.sources.strings[rows]` returns them as `str`."""

    def encode_sources(self, sources: Columns) -> Texts:
        return sources.get_texts(self.measure.on).align_alphabet(self.targets)
