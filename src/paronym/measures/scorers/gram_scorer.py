"""The scorer of the gram measures. It fits a vocabulary on the targets, and encodes values as sparse vectors."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from paronym import cost_model
from paronym.measures.base import Measure, PairCost, Radii, Scorer
from paronym.measures.columns import Columns
from paronym.measures.scorers import gram_uncompiled
from paronym.measures.scorers.gram_tokenizer import GramTokenizer
from paronym.measures.scorers.gram_vectors import COSINE_FORMULA, JACCARD_FORMULA, QGRAM_FORMULA, GramVectors
from paronym.measures.texts import Texts
from paronym.pairs import Pairs, count_distinct_values
from paronym.runtime import compiler
lazy from paronym.measures.scorers.gram_kernels import score_gram_pairs, score_gram_tile

SPARSE_TILE_SHAPE = (2_048, 16_384)  # Large, since SciPy transposes the targets of each tile.


class GramSide(NamedTuple):
    texts: Texts
    vectors: GramVectors


class GramScorer(Scorer[GramSide]):
    _cached_matrix: tuple[tuple[GramVectors, GramVectors], np.ndarray] | None = None  # (sides, distances)
    _uses_scipy = False

    def __init__(self, measure: Measure, tokenizer: GramTokenizer, formula: int, targets: Texts) -> None:
        if tokenizer.q == "word":
            targets.check_has_words("q=1 compares their states")
        self.measure, self.tokenizer, self.formula = measure, tokenizer, formula
        tokens = tokenizer.split_grams(targets.text)
        vocabulary = tokens["gram"].unique().sort()
        gram = _lookup_gram_ids(tokens["gram"], vocabulary)
        value, gram, count = _count_term_frequencies(tokens["value"].to_numpy(), gram)
        is_distinct = targets.text.is_first_distinct().to_numpy()  # One value may be a node in several blocks.
        frequency = np.bincount(gram[is_distinct[value]], minlength=len(vocabulary))
        rarest_first = np.argsort(frequency, kind="stable")
        self.vocabulary = vocabulary.gather(rarest_first)
        self.dimension_count = len(vocabulary)  # Grows with grams that only the sources have.
        # scikit-learn's smoothed idf. The last entry is for a gram that no target has.
        self.idf = np.log((1 + is_distinct.sum()) / (1 + np.append(frequency[rarest_first], 0))) + 1
        ranked = np.argsort(rarest_first)[gram]
        super().__init__(measure, self._build_side(targets, value.repeat(count), ranked.repeat(count)))

    def encode_sources(self, sources: Columns) -> GramSide:
        texts = sources.get_texts(self.measure.on).align_alphabet(self.targets.texts)
        if len(texts) == 1:
            gram = self._encode_single_value(texts.text.item())
            return self._build_side(texts, np.zeros(len(gram), np.uint32), gram)
        tokens = self.tokenizer.split_grams(texts.text)
        gram = _lookup_gram_ids(tokens["gram"], self.vocabulary)
        is_unknown = gram == len(self.vocabulary)
        gram[is_unknown] += tokens["gram"].filter(is_unknown).rank("dense").to_numpy() - 1
        return self._build_side(texts, tokens["value"].to_numpy(), gram)

    def _encode_single_value(self, text: str) -> np.ndarray:
        """Return the gram IDs of `encode_sources` for one value, without the milliseconds of Polars overhead."""
        ids = self.get_or_build("gram ids", lambda: {gram: n for n, gram in enumerate(self.vocabulary.to_list())})
        grams = self.tokenizer.split_single_value(text)
        unseen = sorted({gram for gram in grams if gram not in ids})
        new_ids = {gram: n for n, gram in enumerate(unseen, len(ids))}
        return np.array([ids[gram] if gram in ids else new_ids[gram] for gram in grams], np.uint32)

    def with_sources(self, sources: Columns) -> Self:
        scorer = super().with_sources(sources)
        scorer.dimension_count = max(self.dimension_count, int(scorer.sources.vectors.grams.max(initial=0)) + 1)
        return scorer

    def _build_side(self, texts: Texts, value: np.ndarray, gram: np.ndarray) -> GramSide:
        value, gram, count = _count_term_frequencies(value, gram)
        weights = np.ones(len(gram)) if self.formula == JACCARD_FORMULA else count.astype(np.float64)
        if self.measure.is_data_dependent:
            weights *= self.idf.take(gram, mode="clip")
        sizes = np.bincount(value, weights if self.formula == QGRAM_FORMULA else weights**2, len(texts))
        counts = (count if self.formula == COSINE_FORMULA else np.ones(len(gram))).astype(np.uint16)
        starts = np.searchsorted(value, np.arange(len(texts) + 1, dtype=np.uint32))
        return GramSide(texts, GramVectors(starts, gram, weights, sizes.astype(np.float64), counts))

    def score_pairs(self, rows: np.ndarray, cols: np.ndarray, radii: Radii = np.inf) -> np.ndarray:
        if (matrix := self._get_small_matrix()) is not None:
            return matrix[rows, cols]
        if self._uses_scipy:
            return gram_uncompiled.score_sparse_pairs(*self._kernel_arguments, rows, cols)
        result, dense = np.empty(len(rows)), np.zeros(self.dimension_count)
        score_gram_pairs(self.formula, *self._side_vectors, as_uint32(rows), as_uint32(cols), dense, result)
        return result

    def score_tile(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        if (matrix := self._get_small_matrix()) is not None:
            return matrix[rows][:, cols]
        return score_gram_tile(*self._kernel_arguments, as_uint32(rows), as_uint32(cols))

    def find_pairs_within(self, rows: np.ndarray, cols: np.ndarray, radii: np.ndarray) -> Pairs:
        if self._uses_scipy:
            return gram_uncompiled.find_overlapping_pairs(*self._kernel_arguments, rows, cols, radii)
        return super().find_pairs_within(rows, cols, radii)

    @property
    def _side_vectors(self) -> tuple[GramVectors, GramVectors]:
        return self.sources.vectors, self.targets.vectors

    @property
    def _kernel_arguments(self) -> tuple[int, int, GramVectors, GramVectors]:
        return self.formula, self.dimension_count, *self._side_vectors

    def _get_small_matrix(self) -> np.ndarray | None:
        """Return the full distance matrix if the job is small and numba is not loaded yet."""
        sides = self._side_vectors
        if compiler.is_numba_loaded() or not gram_uncompiled.is_small_job(*sides):
            return None
        if self._cached_matrix is None or any(a is not b for a, b in zip(self._cached_matrix[0], sides, strict=True)):
            self._cached_matrix = sides, gram_uncompiled.compute_gram_distance_matrix(self.formula, *sides)
        return self._cached_matrix[1]

    def estimate_uncompiled_cost(self, radius: float) -> float:
        if self.formula == QGRAM_FORMULA or radius >= self.measure.maximum:
            return np.inf  # A sparse matrix product cannot find these pairs.
        shared = gram_uncompiled.count_shared_grams(*self._side_vectors, self.dimension_count)
        setup_seconds = len(self.targets.vectors.grams) * cost_model.SCIPY_GRAM_SECONDS
        return shared * cost_model.SCIPY_SHARED_GRAM_SECONDS + setup_seconds

    def to_uncompiled(self) -> Self:
        if gram_uncompiled.is_small_job(*self._side_vectors):
            return self
        scorer = copy(self)
        scorer._uses_scipy, scorer.tile_shape = True, SPARSE_TILE_SHAPE
        return scorer

    def estimate_cost(self, radius: float = np.inf) -> PairCost:
        targets = self.targets.vectors
        target_count = max(len(targets.self_overlaps), 1)

        def estimate_shared_grams() -> float:
            frequency = np.bincount(targets.grams) / target_count
            return float(frequency @ frequency)

        grams, shared = len(targets.grams) / target_count, self.get_or_build("shared grams", estimate_shared_grams)
        per_cell = cost_model.GRAM_CELL_SECONDS + cost_model.CELL_PER_GRAM_SECONDS * grams
        per_pair = cost_model.GRAM_PAIR_SECONDS + cost_model.PAIR_PER_GRAM_SECONDS * grams
        return PairCost(per_cell + cost_model.CELL_PER_SHARED_GRAM_SECONDS * shared, per_pair)


def as_uint32(indices: np.ndarray) -> np.ndarray:
    """Convert to a single array type, so that each kernel is compiled only once."""
    return np.require(indices, np.uint32, ["C", "W"])


def _lookup_gram_ids(grams: pl.Series, vocabulary: pl.Series) -> np.ndarray:
    """Return each gram's index in `vocabulary`, or `len(vocabulary)` if it is absent."""
    gram_ids = pl.LazyFrame({"gram": vocabulary}).with_row_index("id")
    joined = grams.to_frame("gram").lazy().join(gram_ids, on="gram", how="left", maintain_order="left")
    ids = joined.select(pl.col("id").fill_null(len(vocabulary))).collect()
    return ids.to_series().to_numpy(writable=True)


def _count_term_frequencies(value: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct (value, gram) pairs in sorted order, with their counts."""
    keys, counts = count_distinct_values(value.astype(np.int64) << 32 | gram)
    return (keys >> 32).astype(np.uint32), keys.astype(np.uint32), counts
