"""The base class and scorer of the character measures. Throughout, `a` and `b` are the lengths of two values."""

from abc import abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from rapidfuzz import distance as metrics
from rapidfuzz import process

from paronym import cost_model
from paronym.measures.base import EditCosts, Measure, PairCost, Radii, Scorer, TextScorer
from paronym.measures.columns import Columns
from paronym.measures.texts import WORD_BITS, Texts, find_common_affix_lengths
from paronym.pairs import Pairs
from paronym.runtime.compiler import try_reserve_uncompiled_time
lazy from paronym.measures.simd.bit_parallel import score_pairs_bit_parallel
lazy from paronym.measures.simd.bit_parallel_multiword import AlphabetEncoding, score_multiword_tile
lazy from paronym.measures.simd.character_signatures import get_character_signatures

MAX_INDEXED_RADIUS = 0.75  # Above this radius, an index prunes too little.
MIN_CUTOFF_TILE_CELLS = 50_000  # On smaller tiles, computing cutoffs costs more than it saves.
MIN_TRIM_LENGTH = 4
MIN_SIMD_ROWS = 8  # With fewer rows, rapidfuzz is as fast on long values.
MIN_SIGNATURE_FILTER_PAIRS = 5_000  # On fewer pairs, loading numba costs more than it saves.


@dataclass(frozen=True, repr=False)
class CharacterMeasure(Measure):
    """A measure with a lower bound in terms of the number of common characters."""

    metric: ClassVar[str]  # A module of rapidfuzz.distance.
    counts_edits: ClassVar[bool] = False
    prefers_index = True

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return CharacterScorer(self, targets.get_texts(self.on))

    @property
    def has_exact_ties(self) -> bool:
        """Whether mathematically equal distances are also bitwise equal."""
        return False

    @abstractmethod
    def compute_lower_bound(self, a: np.ndarray, b: np.ndarray, common: np.ndarray) -> np.ndarray:
        """Compute the minimum distance between values with `common` characters in common."""

    @abstractmethod
    def compute_score_cutoffs(self, a: np.ndarray, b: np.ndarray, radii: Radii) -> np.ndarray:
        """Compute the maximum rapidfuzz score within `radii`; -1 where the lengths alone exceed the radius."""

    @abstractmethod
    def to_distance(self, score: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Convert a rapidfuzz score to a distance."""

    @abstractmethod
    def choose_score_dtype(self, max_length: int) -> type:
        """Choose the narrowest dtype that holds every score."""

    @property
    def rapidfuzz_options(self) -> dict[str, Any]:
        return {"scorer": getattr(metrics, self.metric).distance}

    def compute_min_overlap(self, a: np.ndarray, b: np.ndarray, radii: Radii) -> np.ndarray:
        """Compute the minimum number of common characters within `radii`; min(a, b) + 1 if none suffices.

        Bisecting `compute_lower_bound` keeps pairs on the radius, which an inverted formula can lose to rounding.
        """
        high = np.minimum(a, b) + 1 + np.zeros(np.shape(radii), np.int64)
        low = np.zeros_like(high)
        while (is_active := low < high).any():
            middle = (low + high) // 2
            is_within = self.compute_lower_bound(a, b, middle) <= radii
            low, high = np.where(is_active & ~is_within, middle + 1, low), np.where(is_within, middle, high)
        return low


class CharacterScorer(TextScorer):
    measure: CharacterMeasure
    _is_uncompiled = False  # If true, the whole search is already charged to the uncompiled time budget.

    def __init__(self, measure: Measure, targets: Texts) -> None:
        super().__init__(measure, targets)
        # For long values, a tile with fewer rows wastes less work where it crosses the diagonal.
        self.tile_shape = (32 if len(targets) and targets.lengths.mean() > WORD_BITS else 256, 16_384)

    def trim_common_affixes(self) -> CharacterScorer:
        """Return a scorer of the values without the prefix and suffix that they all share, as URLs may."""
        prefix_length, suffix_length = find_common_affix_lengths(self.sources, self.targets)
        if prefix_length + suffix_length < MIN_TRIM_LENGTH:
            return self

        def trim_texts(texts: Texts) -> Texts:
            text = texts.text.str.slice(prefix_length)
            return Texts(text.str.head(-suffix_length) if suffix_length else text)

        key = "trimmed", prefix_length, suffix_length
        scorer = copy(self.get_or_build(key, lambda: CharacterScorer(self.measure, trim_texts(self.targets))))
        scorer.sources = scorer.targets if self.sources is self.targets else trim_texts(self.sources)
        return scorer

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        a, b = self.sources.lengths[rows], self.targets.lengths[cols]
        distances = np.full(len(rows), np.inf)
        max_overlap = self._compute_max_overlap(rows, cols, a, b)
        candidates = np.flatnonzero(self.measure.compute_lower_bound(a, b, max_overlap) <= radii)
        if len(candidates):
            a, b = a[candidates], b[candidates]
            scores = process.cpdist(
                self.sources.strings[rows[candidates]].tolist(),
                self.targets.strings[cols[candidates]].tolist(),
                dtype=self.measure.choose_score_dtype(max(a.max(), b.max())),
                score_cutoff=self._choose_score_cutoff(a, b, np.max(radii)),
                **self.measure.rapidfuzz_options,
            )
            distances[candidates] = self.measure.to_distance(scores, a, b)
        return distances

    def _choose_score_cutoff(self, a: np.ndarray, b: np.ndarray, radius: float) -> float | None:
        """Choose the score above which rapidfuzz may exit early. On multiword values, that saves most of the work."""
        if radius > 1e9 or min(a.max(), b.max()) <= WORD_BITS:
            return None
        return self.measure.compute_score_cutoffs(a, b, radius).max().clip(0).item()

    def _compute_max_overlap(self, rows: np.ndarray, cols: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if len(rows) < MIN_SIGNATURE_FILTER_PAIRS:
            return np.minimum(a, b)
        x, y = get_character_signatures(self.sources)[rows], get_character_signatures(self.targets)[cols]
        return np.minimum(a - np.bitwise_count(x & ~y), b - np.bitwise_count(y & ~x))

    def rescore_pairs(self, pairs: Pairs) -> Pairs:
        scores = score_pairs_bit_parallel(self.measure.metric, self.sources, self.targets, pairs.source, pairs.target)
        return self.resolve_kernel_scores(pairs._replace(distance=scores))

    def resolve_kernel_scores(self, scored: Pairs, radius: float = np.inf) -> Pairs:
        """Convert kernel scores to distances. Pairs with a negative score (`UNSCORED`) are scored by rapidfuzz."""
        rows, cols, scores = scored
        a, b = self.sources.lengths[rows], self.targets.lengths[cols]
        distances = self.measure.to_distance(scores.clip(0).astype(np.float64, copy=False), a, b)
        if not len(unscored := np.flatnonzero(scores < 0)):
            return Pairs(rows, cols, distances)
        distances[unscored] = self.score_pairs(rows[unscored], cols[unscored], radius)
        return Pairs(rows, cols, distances).filter_by_radius(radius)

    def compute_raw_scores(self, rows: np.ndarray, cols: np.ndarray, cutoff: float | None = None) -> np.ndarray:
        """Compute rapidfuzz's score matrix. A score above `cutoff` may be any value above it."""
        max_length = max(self.sources.lengths[rows].max(), self.targets.lengths[cols].max())
        dtype = self.measure.choose_score_dtype(max_length + 1)
        if self._should_use_simd(rows, cutoff) and not self._try_reserve_uncompiled_tile(len(rows) * len(cols)):
            encoding = self.get_or_build("alphabet", lambda: AlphabetEncoding.from_texts(self.targets))
            scores = score_multiword_tile(self.measure.metric, self.sources, encoding, rows, cols)
            return scores.astype(dtype, copy=False)
        strings = self.sources.strings[rows].tolist(), self.targets.strings[cols].tolist()
        return process.cdist(*strings, dtype=dtype, score_cutoff=cutoff, **self.measure.rapidfuzz_options)

    def _try_reserve_uncompiled_tile(self, cells: int) -> bool:
        return self._is_uncompiled or try_reserve_uncompiled_time(lambda: cells * self.estimate_cost().per_cell)

    def _should_use_simd(self, rows: np.ndarray, cutoff: float | None) -> bool:
        """Check for multiword rows of similar length, on which `cutoff` would save rapidfuzz little work."""
        if self.measure.metric not in ("Levenshtein", "LCSseq") or len(rows) < MIN_SIMD_ROWS:
            return False
        a = self.sources.lengths[rows]
        return bool(a.mean() > max(WORD_BITS, a.max() / 2)) and (cutoff is None or cutoff > a.max() / 2)

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        a, b = self.sources.lengths[rows, None].astype(float), self.targets.lengths[cols].astype(float)
        return self.measure.to_distance(self.compute_raw_scores(rows, cols), a, b)

    def find_pairs_within(self, rows: np.ndarray, cols: np.ndarray, radii: np.ndarray) -> Pairs:
        if len(rows) * len(cols) < MIN_CUTOFF_TILE_CELLS and self.sources.lengths[rows].max() <= WORD_BITS:
            return super().find_pairs_within(rows, cols, radii)
        lengths = np.flatnonzero(np.bincount(self.targets.lengths[cols]))
        cutoffs = self.measure.compute_score_cutoffs(self.sources.lengths[rows, None], lengths, radii[:, None])
        # `Matcher` takes one cutoff for all rows, which would pass too many pairs if their radii differed.
        if radii.min() == radii.max() <= 1e9 and not self._should_use_simd(rows, cutoffs.max()):
            scored = self._search_with_matcher(rows, cols, lengths, cutoffs)
            return self._convert_to_distances(scored).filter_by_radius(radii[0])
        scored = self._search_with_matrix(rows, cols, lengths, cutoffs)
        pairs = self._convert_to_distances(scored._replace(source=rows[scored.source]))
        return pairs.filter_by_radius(radii[scored.source])

    def _search_with_matcher(
        self, rows: np.ndarray, cols: np.ndarray, lengths: np.ndarray, cutoffs: np.ndarray
    ) -> Pairs:
        """Find the scores within each column's cutoff, with one `Matcher` per distinct cutoff."""
        col_cutoffs = cutoffs.max(axis=0)[np.searchsorted(lengths, self.targets.lengths[cols])]
        strings, batches = self.sources.strings[rows].tolist(), []
        for cutoff in np.unique(col_cutoffs[col_cutoffs >= 0]).tolist():
            cutoff_cols = cols[col_cutoffs == cutoff]
            matcher = process.Matcher(self.targets.strings[cutoff_cols].tolist(), **self.measure.rapidfuzz_options)
            starts, col, scores = matcher.within(strings, score_cutoff=cutoff)
            batches.append(Pairs(rows.repeat(np.diff(starts)), cutoff_cols.take(col), scores))
        return Pairs.from_batches(batches)

    def _search_with_matrix(
        self, rows: np.ndarray, cols: np.ndarray, lengths: np.ndarray, cutoffs: np.ndarray
    ) -> Pairs:
        """Find the scores within each row's cutoff. The returned sources are indices into `rows`."""
        feasible_lengths = lengths[cutoffs.max(axis=0) >= 0]
        cols = cols[np.isin(self.targets.lengths[cols], feasible_lengths, kind="table")]
        if not len(cols):
            return Pairs.make_empty()
        cutoff = cutoffs.max().item() if lengths[-1] > WORD_BITS else None
        scores = self.compute_raw_scores(rows, cols, cutoff)
        cells = np.flatnonzero(scores <= cutoffs.max(axis=1, keepdims=True).clip(0).astype(scores.dtype))
        row, col = np.divmod(cells, len(cols))
        return Pairs(row, cols[col], scores.ravel()[cells])

    def _convert_to_distances(self, scored: Pairs) -> Pairs:
        a, b = self.sources.lengths.take(scored.source), self.targets.lengths.take(scored.target)
        return scored._replace(distance=self.measure.to_distance(scored.distance, a, b))

    def compute_edit_costs(self, row: int, col: int) -> EditCosts:
        metric = self.measure.metric
        if metric not in ("Levenshtein", "OSA", "LCSseq", "Hamming"):
            return super().compute_edit_costs(row, col)
        a, b = self.sources[np.array([row])].codes, self.targets[np.array([col])].codes
        are_equal = a[:, None] == b
        substitute = np.where(are_equal, 0.0, np.inf if metric == "LCSseq" else 1.0)
        return EditCosts(are_equal, substitute, np.ones(len(a)), np.ones(len(b)), metric == "OSA", metric == "Hamming")

    def get_tile_sort_keys(self, rows: np.ndarray) -> np.ndarray:
        return self.sources.lengths[rows]

    def estimate_uncompiled_cost(self, radius: float) -> float:
        per_target = len(self.sources) * self.estimate_cost(radius).per_cell + cost_model.TILE_COLUMN_SECONDS
        return len(self.targets) * per_target

    def to_uncompiled(self) -> Self:
        scorer = copy(self)
        scorer._is_uncompiled = True
        return scorer

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        a, b = (side.lengths[:: len(side) // 64 + 1] for side in (self.sources, self.targets))
        a = a[:, None]
        is_feasible = self.measure.compute_lower_bound(a, b, np.minimum(a, b)) <= radius
        # rapidfuzz packs short values into SIMD lanes, and splits long ones into words.
        work = np.where(a <= WORD_BITS, np.maximum(a, 8) * b / 110, (a // WORD_BITS + 1) * b / 4)
        if radius < 1e9 and a.max(initial=0) > WORD_BITS and self.measure.counts_edits:
            # It computes only a diagonal band, and exits on a dissimilar pair after about twice the cutoff.
            band_width = 2 * self.measure.compute_score_cutoffs(a, b, radius) + 8
            work = np.minimum(work, (band_width // WORD_BITS + 1) * band_width / 4)
        cell_seconds = cost_model.RAPIDFUZZ_CELL_SECONDS[self.measure.metric] * work / max(work.size, 1)
        pair_seconds = (np.where(a <= WORD_BITS, 1, cost_model.MULTIWORD_PAIR_FACTOR) * cell_seconds).sum()
        return PairCost(float(cell_seconds[is_feasible].sum()), cost_model.RAPIDFUZZ_PAIR_SECONDS + float(pair_seconds))
