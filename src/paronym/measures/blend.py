"""A weighted sum of measures.

Terms are non-negative, so a pair within `radius` is within radius / weight under each term. Any term's index or
blocking keys can therefore generate the candidates, which the whole blend then scores.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from paronym import cost_model
from paronym.measures.access_methods import BlockingKeys, IndexBuilder, PairFilter
from paronym.measures.base import FRACTIONAL_RADII, Measure, PairCost, Radii, Scorer
from paronym.measures.characters.edit_distance import EditDistance
from paronym.measures.columns import Columns, ColumnSpec
from paronym.measures.grams import GramMeasure
from paronym.measures.scorers.character_scorer import CharacterScorer
from paronym.pairs import TOLERANCE, Pairs
lazy from paronym.measures.scorers.blend_filter import filter_candidate_cells

FIRST_TERM_SELECTIVITY = 0.2  # The estimated fraction of pairs within the radius after the first term.


class BlendTerm(NamedTuple):
    weight: float
    scorer: Scorer


@dataclass(frozen=True, repr=False)
class Blend(Measure):
    name = "blend"
    parts: tuple[tuple[float, Measure], ...]

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return BlendScorer(self, [BlendTerm(weight, term.fit_scorer(targets, weights)) for weight, term in self.parts])

    @property
    def terms(self) -> tuple[tuple[float, Measure], ...]:
        return self.parts

    @property
    def maximum(self) -> float:
        return sum(weight * term.maximum for weight, term in self.parts)

    @property
    def ceiling(self) -> float:
        return sum(weight * term.ceiling for weight, term in self.parts)

    @property
    def is_data_dependent(self) -> bool:
        return any(term.is_data_dependent for _, term in self.parts)

    @property
    def columns(self) -> tuple[ColumnSpec, ...]:
        return tuple({column.name: column for _, term in self.parts for column in term.columns}.values())

    @property
    def knn_radii(self) -> Sequence[float]:
        total = sum(weight for weight, _ in self.parts)
        return [total * fraction for fraction in FRACTIONAL_RADII]

    def list_index_builders(self, scorer: BlendScorer, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        # The k nearest under one term differ from the k nearest under the blend, so a term's index ignores k.
        term_filter = replace(scope, k=None, is_self_join=scope.is_triangular)
        builders: list[IndexBuilder] = []
        for weight, term in scorer.terms:
            if radius / weight < min(term.measure.maximum, 1e6) - 1e-6:
                term_builders = term.measure.list_index_builders(term, term_filter, radius / weight + 1e-12)
                builders += [partial(BlendTermIndex, build, scorer, radius) for build in term_builders]
        return builders

    def build_blocking_keys(
        self, scorer: BlendScorer, radius: float, shared_run: int | None = None
    ) -> list[BlockingKeys]:
        """Build the keys of the heaviest gram term that `radius` constrains, or else those of another term.

        If `radius` constrains no gram term, a pair either shares a gram or incurs that term's full weight,
        which reduces the radius left for the other term.
        """
        heaviest_first = sorted(scorer.terms, key=lambda term: -term.weight)
        gram_terms = [term for term in heaviest_first if isinstance(term.scorer.measure, GramMeasure)]
        for weight, term in gram_terms:
            if radius / weight < term.measure.maximum:
                return term.measure.build_blocking_keys(term, radius / weight)

        gram_keys: list[BlockingKeys] = []
        if gram_terms:
            gram_weight, grams = gram_terms[0]
            gram_keys, radius = grams.measure.build_blocking_keys(grams, 1 - TOLERANCE), radius - gram_weight
        for weight, term in (term for term in heaviest_first if term not in gram_terms):
            gram_length = _get_shared_gram_length(gram_terms[0].scorer, term) if gram_terms else None
            if keys := term.measure.build_blocking_keys(term, radius / weight, gram_length):
                return gram_keys + keys
        return []

    def __repr__(self) -> str:
        return " + ".join(f"{weight}*{term}" for weight, term in self.parts)


def _get_shared_gram_length(grams: Scorer, other: Scorer) -> int | None:
    """Return the length of a common substring under `other` that implies a common gram, if there is one."""
    assert isinstance(grams.measure, GramMeasure)
    is_same_column = grams.targets.texts is other.targets
    return grams.measure.q if is_same_column and isinstance(grams.measure.q, int) else None


class BlendTermIndex:
    """One term's index, whose pairs are rescored by the whole blend."""

    def __init__(self, build: IndexBuilder, blend: Scorer, radius: float) -> None:
        self.index, self.blend, self.radius = build(), blend, radius

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        for pairs in self.index.iter_pairs(sources):
            distances = self.blend.score_pairs(pairs.source, pairs.target, self.radius)
            yield pairs._replace(distance=distances).filter_by_radius(self.radius)

    def estimate_cost(self, sources: np.ndarray) -> float:
        candidate_count = sum(len(pairs.source) for pairs in self.index.iter_pairs(sources))
        return self.index.estimate_cost(sources) + candidate_count * self.blend.estimate_cost().per_pair


class BlendScorer(Scorer[None]):
    """Sums its terms in a fixed order. rapidfuzz's come last, because they cost most in `score_pairs`."""

    def __init__(self, measure: Blend, terms: list[BlendTerm]) -> None:
        super().__init__(measure, None)
        self.terms = sorted(terms, key=lambda term: isinstance(term.scorer, CharacterScorer))

    def encode_sources(self, sources: Columns) -> None:
        """Do nothing: each term encodes its own sources."""

    def with_sources(self, sources: Columns) -> Self:
        return self._map_terms(copy(self), lambda term: term.with_sources(sources))

    def with_values(self, values: Columns) -> Self:
        return self._map_terms(super().swap_sides(), lambda term: term.with_values(values))

    def swap_sides(self) -> Self:
        return self._map_terms(super().swap_sides(), lambda term: term.swap_sides())

    def _map_terms(self, blend: Self, transform: Callable[[Scorer], Scorer]) -> Self:
        blend.terms = [BlendTerm(weight, transform(term)) for weight, term in self.terms]
        return blend

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        total = np.zeros(len(rows))
        for weight, term in self.terms:
            term_radii = (radii + TOLERANCE - total) / weight
            active = np.flatnonzero(term_radii >= 0)
            total[active] += weight * term.score_pairs(rows[active], cols[active], term_radii[active])
        return total

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return _sum_term_tiles(self.terms, rows, cols)

    def find_pairs_within(self, rows: np.ndarray, cols: np.ndarray, radii: np.ndarray) -> Pairs:
        """Find the pairs, filtering on raw integer scores if the last term is an edit distance."""
        *others, (weight, last) = self.terms
        edit = last.measure
        if not (isinstance(last, CharacterScorer) and isinstance(edit, EditDistance)):
            return super().find_pairs_within(rows, cols, radii)
        if not others or not (coefficients := edit.denominator_coefficients):
            return super().find_pairs_within(rows, cols, radii)
        if len(others) == 1:  # The kernel applies the weight, which saves a pass over the tile.
            scale, partial_sums = others[0].weight, others[0].scorer.score_tile(rows, cols)
        else:
            scale, partial_sums = 1.0, _sum_term_tiles(others, rows, cols)
        a, b, scores = last.sources.lengths[rows], last.targets.lengths[cols], last.compute_raw_scores(rows, cols)
        row, col, subtotal, score = filter_candidate_cells(
            partial_sums, scale, scores, weight, a, b, coefficients, radii + TOLERANCE
        )
        distances = subtotal + weight * edit.to_distance(score, a[row], b[col])
        return Pairs(rows[row], cols[col], distances).filter_by_radius(radii[row])

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        costs = [term.estimate_cost() for _, term in self.terms]
        per_cell = sum(cost.per_cell + cost_model.BLEND_CELL_PER_TERM_SECONDS for cost in costs)
        per_pair = costs[0].per_pair + FIRST_TERM_SELECTIVITY * sum(cost.per_pair for cost in costs[1:])
        return PairCost(per_cell, per_pair + cost_model.BLEND_PAIR_SECONDS)


def _sum_term_tiles(terms: list[BlendTerm], rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    total = np.zeros((len(rows), len(cols)))
    for weight, term in terms:
        tile = term.score_tile(rows, cols)
        total += np.multiply(tile, weight, out=tile)
    return total
