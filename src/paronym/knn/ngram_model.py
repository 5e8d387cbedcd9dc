"""The n-gram prior: softmax regression on character n-grams, trained on soft labels with AdaGrad.

scikit-learn accepts only hard labels, so it would need a copy of each name for every class.
"""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from paronym.kernels.intrinsics import prefetch
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel
from paronym.knn.labels import iter_row_slices
from paronym.knn.ngram_hashing import find_ngram_indices, hash_ngrams
from paronym.measures import Texts
from paronym.pairs import count_distinct_values
from paronym.runtime.parallel import map_parallel

LEARNING_RATE = 1.5  # Decays linearly to 0.
ADAGRAD_INITIAL_ACCUMULATOR = 0.1  # The initial sum of squared gradients.
TARGET_UPDATE_COUNT = 400_000  # Determines the number of epochs, clipped to between 3 and 10.
MAX_COEFFICIENTS = 50_000_000


class NgramFeatures(NamedTuple):
    """Each text's n-grams as row indices of the coefficients. The last row, for unknown n-grams, stays 0."""

    starts: np.ndarray
    grams: np.ndarray
    scales: np.ndarray  # Per n-gram: the square root of its IDF.


class NgramModel(NamedTuple):
    hashes: np.ndarray  # Sorted.
    scales: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def fit_models(cls, texts: Texts, targets: list[sparse.csr_array], seed: int) -> list[Self]:
        """Fit one model per (texts, classes) weight matrix in `targets`, in parallel."""
        class_count = targets[0].shape[1]
        vocabulary, features = _build_vocabulary(texts, MAX_COEFFICIENTS // class_count)
        optimizers = [_AdaGradOptimizer(features, target, seed) for target in targets]
        step_count = max(len(optimizer.order) for optimizer in optimizers)
        # Batching bounds the size of the dense shares, and allows cancellation.
        for batch in iter_row_slices(step_count, class_count):
            map_parallel(partial(_AdaGradOptimizer.run_steps, steps=batch), optimizers)
        return [cls(vocabulary, features.scales, optimizer.coefficients) for optimizer in optimizers]

    def compute_logits(self, texts: Texts) -> np.ndarray:
        starts, hashes = hash_ngrams(texts)
        features = NgramFeatures(starts, find_ngram_indices(self.hashes, hashes), self.scales)
        result = np.empty((len(texts), self.coefficients.shape[1]), np.float32)
        _compute_batch_logits(features, self.coefficients, result)
        return result.astype(np.float64)

    def to_frame(self) -> pl.DataFrame:
        hashes = pl.Series(self.hashes).extend_constant(None, 1)  # The row for unknown n-grams has no hash.
        return pl.DataFrame({"hash": hashes, "scale": self.scales, "coefficients": self.coefficients})

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        hashes, scales, coefficients = (column.drop_nulls().to_numpy(writable=True) for column in frame)
        return cls(hashes, scales, coefficients)


def _build_vocabulary(texts: Texts, max_size: int) -> tuple[np.ndarray, NgramFeatures]:
    """Return the sorted hashes of up to `max_size` most frequent n-grams, and the features of `texts`."""
    starts, hashes = hash_ngrams(texts)
    vocabulary, counts = count_distinct_values(hashes)
    hash_ngrams(texts, hashes)  # Undo the in-place sort. At 600 bytes per name, rehashing is faster than copying.
    if len(vocabulary) > max_size:
        is_frequent = counts > np.sort(counts)[-max_size]
        vocabulary, counts = vocabulary[is_frequent], counts[is_frequent]
    inverse_frequencies = (len(texts) / np.append(counts, 1)).clip(1)
    scales = np.sqrt(1 + np.log(inverse_frequencies)).astype(np.float32)
    return vocabulary, NgramFeatures(starts, find_ngram_indices(vocabulary, hashes), scales)


class _TrainingBatch(NamedTuple):
    """Consecutive AdaGrad steps, with one entry per step in each field."""

    texts: np.ndarray
    shares: np.ndarray
    sample_weights: np.ndarray
    learning_rates: np.ndarray


class _AdaGradOptimizer:
    """AdaGrad state. Each epoch takes one step per text, in a seeded random order."""

    def __init__(self, features: NgramFeatures, target: sparse.csr_array, seed: int) -> None:
        self.features = features
        weights = target.sum(axis=1)
        shares = target.data / np.maximum(weights, 1e-300).repeat(np.diff(target.indptr))
        self.shares = sparse.csr_array((shares.astype(np.float32), target.indices, target.indptr), target.shape)

        # Weights are sublinear: a name with 1,000 rows has more reliable shares, but is still one example.
        weighted_texts = np.flatnonzero(weights > 1e-12)
        importance = np.log1p(weights / np.median(weights[weighted_texts]))
        self.sample_weights = importance / importance[weighted_texts].mean()

        rng = np.random.default_rng(seed)
        epoch_count = np.clip(TARGET_UPDATE_COUNT // max(len(weighted_texts), 1), 3, 10)
        self.order = np.concatenate([rng.permutation(weighted_texts) for _ in range(epoch_count)])
        self.learning_rates = LEARNING_RATE * (1 - np.arange(len(self.order)) / len(self.order))

        self.coefficients = np.zeros((len(features.scales), target.shape[1]), np.float32)
        self.squared_gradients = np.full(len(features.scales), ADAGRAD_INITIAL_ACCUMULATOR, np.float32)
        self.squared_gradients[-1] = np.inf  # Freezes the row for unknown n-grams.

    def run_steps(self, steps: slice) -> None:
        texts = self.order[steps]
        shares = self.shares[texts].toarray()
        batch = _TrainingBatch(texts, shares, self.sample_weights[texts], self.learning_rates[steps])
        scratch = np.empty(self.shares.shape[1], np.float32)
        _run_adagrad_steps(self.features, batch, self.coefficients, self.squared_gradients, scratch)


# Accumulators start as np.float64: in uncompiled code, a Python 0.0 would take its operands' float32 dtype.


@compile_no_alloc_kernel
def _compute_text_logits(features: NgramFeatures, text: int, coefficients: np.ndarray, result: np.ndarray) -> float:
    """Write the logits of `text` to `result`, and return the reciprocal of the L2 norm of its features."""
    result[:] = 0
    squared_norm = np.float64(0)
    for gram in features.grams[features.starts[text] : features.starts[text + 1]]:
        scale = features.scales[gram]
        squared_norm += scale * scale
        for c in range(len(result)):
            result[c] += scale * coefficients[gram, c]
    norm = np.sqrt(squared_norm)
    for c in range(len(result)):
        result[c] /= norm
    return 1 / norm


@compile_no_alloc_kernel
def _compute_batch_logits(features: NgramFeatures, coefficients: np.ndarray, result: np.ndarray) -> None:
    for text in range(len(result)):
        _compute_text_logits(features, text, coefficients, result[text])


@compile_inline
def _compute_softmax_residuals(values: np.ndarray, shares: np.ndarray) -> float:
    """Replace the logits in `values` with softmax(values) - shares, and return their sum of squares."""
    max_logit = values[0]
    for c in range(len(values)):
        max_logit = max(max_logit, values[c])
    total = np.float64(0)
    for c in range(len(values)):
        values[c] = math.exp(values[c] - max_logit)
        total += values[c]
    squared_error = np.float64(0)
    for c in range(len(values)):
        values[c] = values[c] / total - shares[c]
        squared_error += values[c] ** 2
    return squared_error


@compile_inline
def _prefetch_features(
    features: NgramFeatures, texts: np.ndarray, coefficients: np.ndarray, accumulators: np.ndarray
) -> None:
    """Prefetch the next three texts as a pipeline, in which each stage loads the addresses for the next."""
    prefetch(features.starts, texts[2])
    for offset in range(features.starts[texts[1]], features.starts[texts[1] + 1] + 15, 16):
        prefetch(features.grams, offset)
    for gram in features.grams[features.starts[texts[0]] : features.starts[texts[0] + 1]]:
        prefetch(features.scales, gram)
        prefetch(accumulators, gram)
        prefetch(coefficients, gram * coefficients.shape[1])


@compile_no_alloc_kernel
def _run_adagrad_steps(
    features: NgramFeatures,
    steps: _TrainingBatch,
    coefficients: np.ndarray,
    accumulators: np.ndarray,
    residuals: np.ndarray,
) -> None:
    for step, text in enumerate(steps.texts):
        if step + 3 < len(steps.texts):
            _prefetch_features(features, steps.texts[step + 1 : step + 4], coefficients, accumulators)
        factor = _compute_text_logits(features, text, coefficients, residuals) * steps.sample_weights[step]
        squared_error = _compute_softmax_residuals(residuals, steps.shares[step])
        rate = steps.learning_rates[step]
        for gram in features.grams[features.starts[text] : features.starts[text + 1]]:
            value = features.scales[gram] * factor
            accumulators[gram] += squared_error * value * value
            step_size = np.float32(rate * value / np.sqrt(accumulators[gram]))
            for c in range(len(residuals)):
                coefficients[gram, c] -= step_size * residuals[c]
