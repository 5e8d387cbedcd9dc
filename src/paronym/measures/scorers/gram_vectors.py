"""Sparse gram vectors and their distance formula.

This module does not import numba: gram_uncompiled.py calls the formula on arrays, and gram_kernels.py compiles it.
"""

from typing import Any, NamedTuple

import numpy as np

COSINE_FORMULA, JACCARD_FORMULA, QGRAM_FORMULA = range(3)


class GramVectors(NamedTuple):
    """Each value's grams, rarest first. All code sums in that order, so results are bitwise identical.

    Grams that no target has are numbered after the vocabulary, and come last.
    """

    starts: np.ndarray
    grams: np.ndarray
    weights: np.ndarray
    self_overlaps: np.ndarray  # Each value's overlap with itself.
    term_frequencies: np.ndarray  # The gram's count in the value for the cosine formula; otherwise 1.


def compute_gram_distance(formula: int, overlap: Any, a: Any, b: Any) -> Any:
    """Compute the distance between two values with self-overlaps `a` and `b`."""
    if formula == QGRAM_FORMULA:
        return a + b - 2 * overlap
    if formula == JACCARD_FORMULA:
        return 1 - overlap / (a + b - overlap)
    return np.maximum(0.0, 1 - overlap / np.sqrt(a * b))
