"""The Jaro and Jaro-Winkler distances. Throughout, `a` and `b` are the lengths of the two values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paronym.errors import InvalidParameterError, check_non_negative
from paronym.measures.access_methods import IndexBuilder, PairFilter, Scan
from paronym.measures.base import Radii
from paronym.measures.scorers.character_scan import create_character_scan
from paronym.measures.scorers.character_scorer import MAX_INDEXED_RADIUS, CharacterMeasure, CharacterScorer
lazy from paronym.measures.indexes.segment_index import SegmentIndex


@dataclass(frozen=True, repr=False)
class Jaro(CharacterMeasure):
    name = "jaro"
    metric = "Jaro"

    @property
    def maximum(self) -> float:
        return 1.0

    def compute_lower_bound(self, a: np.ndarray, b: np.ndarray, common: np.ndarray) -> np.ndarray:
        # At best, every common character matches and none is transposed.
        return np.where(common > 0, 1 - (common / a + common / b + 1) / 3 - 1e-12, 1.0)

    def compute_score_cutoffs(self, a: np.ndarray, b: np.ndarray, radii: Radii) -> np.ndarray:
        is_feasible = self.compute_lower_bound(a, b, np.minimum(a, b)) <= radii
        return np.where(is_feasible, np.minimum(radii + 1e-6, 1), -1)

    def to_distance(self, score: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return score

    def choose_score_dtype(self, max_length: int) -> type:
        return np.float64

    def list_index_builders(self, scorer: CharacterScorer, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        # Without a bound on edits, the index filters by character signatures alone.
        return [lambda: SegmentIndex(scorer, scope, radius)] if radius < MAX_INDEXED_RADIUS else []

    def create_scan(self, scorer: CharacterScorer, scope: PairFilter, radius: float) -> Scan | None:
        return create_character_scan(scorer, scope, radius)


@dataclass(frozen=True, repr=False)
class JaroWinkler(Jaro):
    name = "jaro_winkler"
    metric = "JaroWinkler"
    p: float = 0.1

    def __post_init__(self) -> None:
        check_non_negative("p", self.p)
        if self.p > 0.25:
            raise InvalidParameterError(f"jaro_winkler requires p <= 0.25, got p={self.p}")

    @property
    def rapidfuzz_options(self) -> dict[str, Any]:
        return {**super().rapidfuzz_options, "scorer_kwargs": {"prefix_weight": self.p}}

    def compute_lower_bound(self, a: np.ndarray, b: np.ndarray, common: np.ndarray) -> np.ndarray:
        # A common prefix of up to 4 characters reduces a Jaro distance below 0.3.
        jaro = super().compute_lower_bound(a, b, common)
        return np.where(jaro < 0.3, jaro * (1 - 4 * self.p), jaro)
