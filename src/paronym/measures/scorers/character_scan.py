"""The scan of the character measures. Its cost is estimated without loading numba."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from paronym import cost_model
from paronym.measures.access_methods import PairFilter
from paronym.measures.scorers.character_scorer import CharacterScorer
from paronym.measures.texts import WORD_BITS
from paronym.pairs import Pairs
from paronym.pairs.base import MAX_TOP_K
lazy from paronym.measures.simd import scan
lazy from paronym.measures.simd.bit_parallel import RECURRENCES

# The fraction of feasible pairs that is scored: a triangular join halves them, and k-NN pruning skips lengths.
TRIANGULAR_SCAN_FRACTION = 0.55
KNN_SCAN_FRACTIONS = {"all": 0.7, "first": 0.45}  # By `ties`.


def create_character_scan(scorer: CharacterScorer, pair_filter: PairFilter, radius: float) -> CharacterScan | None:
    has_kernel = scorer.measure.metric in cost_model.SCAN_CHARACTER_SECONDS
    # The kernel ignores qualifiers, so a conflicting neighbor would wrongly shrink the k-NN radius.
    supports_k = pair_filter.k is None or (pair_filter.k <= MAX_TOP_K and pair_filter.qualifiers is None)
    return CharacterScan(scorer, pair_filter, radius) if has_kernel and supports_k else None


class CharacterScan:
    def __init__(self, scorer: CharacterScorer, pair_filter: PairFilter, radius: float) -> None:
        self.scorer, self.pair_filter, self.radius = scorer, pair_filter, radius

    def supports_sources(self, sources: np.ndarray) -> np.ndarray:
        return self.scorer.sources.lengths[sources] <= WORD_BITS

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        return scan.iter_scan_pairs(self.scorer.sources, sources, self.pair_filter, *self._kernel_inputs)

    @cached_property
    def _kernel_inputs(self) -> tuple[scan.ScanTargets, scan.ScanParameters]:
        scorer, measure, pair_filter = self.scorer, self.scorer.measure, self.pair_filter
        blocks = pair_filter.target_blocks
        targets = scorer.get_or_build("bands", lambda: scan.ScanTargets.from_texts(scorer.targets, blocks))
        overlaps = np.arange(min(scorer.sources.lengths.max(), WORD_BITS) + 1)
        a, b = overlaps.clip(1)[:, None], np.unique(targets.lengths)[:, None, None]
        lower_bounds = measure.compute_lower_bound(a, b, np.minimum(overlaps, np.minimum(a, b)))
        return targets, scan.ScanParameters(
            lower_bounds=np.ascontiguousarray(lower_bounds, np.float64),
            radius=float(self.radius),
            recurrence=RECURRENCES.get(measure.metric, scan.JARO_RECURRENCE),
            prefix_weight=float(getattr(measure, "p", 0)),
            is_self_join=pair_filter.is_self_join,
            is_triangular=pair_filter.is_triangular,
            breaks_ties=bool(pair_filter.k and pair_filter.ties == "first" and measure.has_exact_ties),
        )

    def estimate_cost(self, sources: np.ndarray) -> float:
        scorer, pair_filter = self.scorer, self.pair_filter
        blocks, a = pair_filter.source_blocks[sources], scorer.sources.lengths[sources]
        source_counts, target_counts = (
            np.searchsorted(side, blocks, "right") - np.searchsorted(side, blocks)
            for side in (pair_filter.source_blocks, pair_filter.target_blocks)
        )
        b = scorer.targets.lengths[:: len(scorer.targets) // 64 + 1]
        is_feasible = scorer.measure.compute_lower_bound(a[:, None], b, np.minimum(a[:, None], b)) <= self.radius
        knn_fraction = KNN_SCAN_FRACTIONS[pair_filter.ties] if pair_filter.k else 1
        fraction = TRIANGULAR_SCAN_FRACTION if pair_filter.is_triangular else knn_fraction
        characters = target_counts * (is_feasible * (b + 2)).mean(axis=1) * fraction
        lane_counts = np.minimum(np.select([a <= 16, a <= 32], [64, 32], 16), source_counts)  # Sources per vector.
        per_source = cost_model.SCAN_SOURCE_SECONDS + cost_model.SCAN_STARTUP_SECONDS / pair_filter.source_count
        per_character = cost_model.SCAN_CHARACTER_SECONDS[scorer.measure.metric]
        return float((characters * per_character / lane_counts + per_source).sum())
