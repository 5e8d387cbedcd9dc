"""Edit distances. Throughout, `a` and `b` are the lengths of the two values."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from paronym.errors import check_choice
from paronym.measures.access_methods import BlockingKeys, IndexBuilder, PairFilter, Scan, SearchIndex
from paronym.measures.base import FRACTIONAL_RADII, INTEGER_RADII, Radii
from paronym.measures.norms import NORMS, Norm, normalize_distances, normalize_positional_distances
from paronym.measures.scorers.character_scan import create_character_scan
from paronym.measures.scorers.character_scorer import MAX_INDEXED_RADIUS, CharacterMeasure, CharacterScorer
from paronym.measures.texts import MAX_VALUE_LENGTH
lazy from paronym.measures.indexes.deletion_index import DeletionIndex
lazy from paronym.measures.indexes.segment_index import SegmentIndex

MAX_SEGMENT_KEY_EDITS = 12  # Above this, a value has more segment keys than candidates.


@dataclass(frozen=True, repr=False)
class EditDistance(CharacterMeasure):
    """An edit count. rapidfuzz's score is max(a, b) minus the number of common characters."""

    norm: Norm = "none"
    counts_edits = True
    counts_both_sides: ClassVar[bool] = False  # Whether it counts the unmatched part of each value.
    has_transpositions: ClassVar[bool] = False  # Whether one edit can change two adjacent characters.
    has_indels: ClassVar[bool] = False  # Whether characters can be inserted and deleted anywhere.

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, NORMS)

    @property
    def maximum(self) -> float:
        if self.counts_both_sides:
            return {"max": 1.0, "gmean": 1.0, "yujianbo": 1.0, "mean": 2.0}.get(self.norm, np.inf)
        return 1.0 if self.norm in ("max", "gmean", "maxlength") else np.inf

    @property
    def ceiling(self) -> float:
        return {"none": np.inf, "yujianbo": 1.0}.get(self.norm, min(self.maximum, 2.0))

    def check_distance(self, name: str, distance: float) -> None:
        super().check_distance(name, distance)
        if self.norm == "none" and 0 < distance < 1:
            warnings.warn(
                f"{self} is an integer edit count, so {name}={distance:g} matches only equal values; "
                f'for a fraction of the length, use measure="{self.name}(norm=max)"',
                stacklevel=2,
            )

    @property
    def has_exact_ties(self) -> bool:
        return self.norm != "gmean"  # The other norms are a single division of integers.

    @property
    def denominator_coefficients(self) -> tuple[float, float, float] | None:
        """The score's divisor as coefficients of (1, max(a, b), a + b); None if the norm has no such form."""
        if self.counts_both_sides:
            return None
        return {"none": (1.0, 0.0, 0.0), "max": (0.0, 1.0, 0.0), "mean": (0.0, 0.0, 0.5)}.get(self.norm)

    def _count_edits(self, score: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 2 * score.astype(np.int64) - abs(a - b) if self.counts_both_sides else score

    def to_distance(self, score: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        edits = self._count_edits(score, a, b).astype(np.float64, copy=False)
        max_edits = np.add if self.counts_both_sides else np.maximum
        return normalize_distances(self.norm, edits, a, b, lambda: max_edits(a, b))

    def compute_lower_bound(self, a: np.ndarray, b: np.ndarray, common: np.ndarray) -> np.ndarray:
        return self.to_distance(np.maximum(a, b) - common, a, b)

    def compute_score_cutoffs(self, a: np.ndarray, b: np.ndarray, radii: Radii) -> np.ndarray:
        min_overlap = self.compute_min_overlap(a, b, radii)
        return np.where(min_overlap <= np.minimum(a, b), np.maximum(a, b) - min_overlap, -1)

    def choose_score_dtype(self, max_length: int) -> type:
        return np.uint8 if max_length < 255 else np.int32

    def compute_max_edits(self, a: np.ndarray, b: np.ndarray, radius: float) -> np.ndarray:
        """Compute the maximum edit count within `radius`; -1 where the lengths alone exceed it."""
        scores = self.compute_score_cutoffs(a, b, radius)
        return np.where(scores >= 0, self._count_edits(scores, a, b), -1)

    @property
    def knn_radii(self) -> Sequence[float]:
        return INTEGER_RADII if self.norm == "none" else FRACTIONAL_RADII

    def list_index_builders(self, scorer: CharacterScorer, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        if radius >= (1e6 if self.norm == "none" else MAX_INDEXED_RADIUS):
            return []
        return [lambda: self._build_index(self._trim_affixes_if_lossless(scorer), scope, radius)]

    def create_scan(self, scorer: CharacterScorer, scope: PairFilter, radius: float) -> Scan | None:
        return create_character_scan(self._trim_affixes_if_lossless(scorer), scope, radius)

    def _trim_affixes_if_lossless(self, scorer: CharacterScorer) -> CharacterScorer:
        """Trim common affixes, which need no edits, unless a norm requires the full lengths."""
        return scorer.trim_common_affixes() if self.norm == "none" and self.has_indels else scorer

    def _build_index(self, scorer: CharacterScorer, pair_filter: PairFilter, radius: float) -> SearchIndex:
        return SegmentIndex(scorer, pair_filter, radius, self.compute_max_edits, int(self.has_transpositions))

    def build_blocking_keys(
        self, scorer: CharacterScorer, radius: float, shared_run: int | None = None
    ) -> list[BlockingKeys]:
        lengths = (np.unique(side.lengths) for side in (scorer.sources, scorer.targets))
        a, b = (grid.ravel() for grid in np.meshgrid(*lengths))
        edits = self.compute_max_edits(a, b, radius)
        # With edits >= b a target is not partitioned, so all targets of that length share one key.
        edits = np.where(edits > MAX_SEGMENT_KEY_EDITS, np.maximum(edits, b), edits)
        edit_bounds = pl.DataFrame({"a": a, "b": b, "edits": edits}).filter(pl.col("edits") >= 0)
        segments = BlockingKeys(
            query="FROM pn_segment_keys('nodes', 'reach', gap := ?, longest := ?)",
            parameters=[int(self.has_transpositions), shared_run or MAX_VALUE_LENGTH + 1],
            sql_steps=("segment_keys",),
            sources=scorer.sources.text,
            targets=scorer.targets.text,
            tables={"reach": edit_bounds},
        )
        return [segments]


class Levenshtein(EditDistance):
    name = "levenshtein"
    metric = "Levenshtein"
    has_indels = True

    def _build_index(self, scorer: CharacterScorer, pair_filter: PairFilter, radius: float) -> SearchIndex:
        is_one_edit = self.norm == "none" and 1 <= radius < 2
        if is_one_edit and pair_filter.is_triangular and (index := DeletionIndex.try_build(scorer, pair_filter)):
            return index
        return super()._build_index(scorer, pair_filter, radius)


class OSA(EditDistance):
    name = "osa"
    metric = "OSA"
    has_transpositions = has_indels = True


class Damerau(EditDistance):
    name = "damerau"
    metric = "DamerauLevenshtein"
    has_transpositions = has_indels = True


class CharacterHamming(EditDistance):
    name = "hamming"
    metric = "Hamming"

    @property
    def maximum(self) -> float:
        return 1.0 if self.norm == "yujianbo" else super().maximum

    def to_distance(self, score: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.norm != "yujianbo":
            return super().to_distance(score, a, b)
        return normalize_positional_distances(self.norm, score.astype(np.float64), a, np.maximum(a, b))


class LCS(EditDistance):
    name = "lcs"
    metric = "LCSseq"
    counts_both_sides = has_indels = True


class LCP(EditDistance):
    name = "lcp"
    metric = "Prefix"
    counts_both_sides = True


class RLCP(EditDistance):
    name = "rlcp"
    metric = "Postfix"
    counts_both_sides = True
