"""Measures on q-grams or words: cosine, tf-idf, Jaccard and q-gram distance."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from paronym.errors import check_choice, check_positive_int
from paronym.measures.access_methods import BlockingKeys, IndexBuilder, IntegerSets, PairFilter
from paronym.measures.base import INTEGER_RADII, Measure, Scorer
from paronym.measures.columns import Columns
from paronym.measures.scorers.gram_scorer import GramScorer
from paronym.measures.scorers.gram_tokenizer import GramSize, GramTokenizer
from paronym.measures.scorers.gram_vectors import COSINE_FORMULA, JACCARD_FORMULA, QGRAM_FORMULA
lazy from paronym.measures.indexes.prefix_filter import PrefixFilterIndex

GRAM_KEY_SQL_STEPS = ("grams", "gram_weights", "gram_keys")


@dataclass(frozen=True, repr=False)
class GramMeasure(Measure):
    formula: ClassVar[int] = COSINE_FORMULA
    index_supports_knn = True
    prefers_index = True

    q: GramSize = field(default=3, metadata={"always_shown": True})
    pad: bool = False

    def __post_init__(self) -> None:
        if self.q != "word":
            check_positive_int('q, unless it is "word",', self.q)
        check_choice("pad", str(self.pad).lower(), ("true", "false"))

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return GramScorer(self, GramTokenizer(self.q, self.pad), self.formula, targets.get_texts(self.on))

    @property
    def maximum(self) -> float:
        return 1.0

    def list_index_builders(self, scorer: GramScorer, scope: PairFilter, radius: float) -> list[IndexBuilder]:
        return [lambda: PrefixFilterIndex(scorer, scope, radius)]

    def build_blocking_keys(
        self, scorer: GramScorer, radius: float, shared_run: int | None = None
    ) -> list[BlockingKeys]:
        sides = scorer.sources.texts.text, scorer.targets.texts.text
        if radius >= self.maximum:
            return []
        if radius >= self.maximum - 1e-6:
            return [BlockingKeys("FROM pn_every_gram('nodes', ?, ?)", [self.q, self.pad], GRAM_KEY_SQL_STEPS, *sides)]
        query = "FROM pn_gram_keys('nodes', ?, ?, ?, ?)"
        return [BlockingKeys(query, [self.name, self.q, self.pad, radius], GRAM_KEY_SQL_STEPS, *sides)]


class Cosine(GramMeasure):
    name = "cosine"


class TfIdf(GramMeasure):
    name = "tfidf"

    @property
    def is_data_dependent(self) -> bool:
        return True


class Jaccard(GramMeasure):
    name = "jaccard"
    formula = JACCARD_FORMULA

    def get_minhash_sets(self, scorer: GramScorer) -> tuple[IntegerSets, IntegerSets]:
        sources, targets = scorer.sources.vectors, scorer.targets.vectors
        return IntegerSets(sources.starts, sources.grams), IntegerSets(targets.starts, targets.grams)


@dataclass(frozen=True, repr=False)
class QGram(GramMeasure):
    name = "qgram"
    formula = QGRAM_FORMULA
    q: GramSize = field(default=2, metadata={"always_shown": True})

    @property
    def maximum(self) -> float:
        return np.inf

    @property
    def knn_radii(self) -> Sequence[float]:
        return INTEGER_RADII
