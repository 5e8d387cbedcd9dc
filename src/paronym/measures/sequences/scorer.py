"""The base class of the sequence scorers."""

from abc import abstractmethod
from copy import copy
from itertools import pairwise
from typing import Self

import numpy as np

from paronym.measures.base import Measure, Radii, Scorer
from paronym.measures.columns import Columns
from paronym.measures.sequences.states import get_state_alphabet
from paronym.measures.texts import Texts


class SequenceScorer[Side](Scorer[Side]):
    """A scorer with a tile kernel, and lookup tables that are refitted when sources extend the alphabet."""

    def __init__(self, measure: Measure, targets: Texts, weights: np.ndarray) -> None:
        self.measure, self.texts, self.weights = measure, targets, weights
        self.alphabet = get_state_alphabet(targets) if len(targets) else []
        self.seen_state_count = 0 if targets.states is None else len(targets.states)
        self.fit_tables()
        super().__init__(measure, self.encode_texts(targets))

    def fit_tables(self) -> None:
        """Build the kernel's lookup tables for `alphabet`."""

    @abstractmethod
    def encode_texts(self, texts: Texts) -> Side:
        """Convert `texts`, already aligned to the targets' alphabet, to the kernel's input format."""

    @abstractmethod
    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray: ...

    def encode_sources(self, sources: Columns) -> Side:
        return self.encode_texts(sources.get_texts(self.measure.on).align_alphabet(self.texts))

    def with_sources(self, sources: Columns) -> Self:
        scorer, texts = copy(self), sources.get_texts(self.measure.on).align_alphabet(self.texts)
        if len(texts) and len(alphabet := get_state_alphabet(texts)) > len(self.alphabet):
            scorer.alphabet = alphabet
            scorer.fit_tables()
        scorer.sources = scorer.encode_texts(texts)
        return scorer

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        distances = np.empty(len(rows))
        for start, stop in pairwise(np.flatnonzero(np.diff(rows, prepend=-1, append=-1))):
            distances[start:stop] = self.score_tile(rows[start : start + 1], cols[start:stop])[0]
        return distances
