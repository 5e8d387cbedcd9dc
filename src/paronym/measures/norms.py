"""Length normalization of raw distances. All norms except `mean` are TraMineR's."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

Norm = Literal["none", "max", "mean", "maxlength", "gmean", "yujianbo"]
NORMS: tuple[Norm, ...] = get_args(Norm)
Lengths = np.ndarray | float


def normalize_distances(
    norm: Norm, raw: np.ndarray, a: Lengths, b: Lengths, get_maximum: Callable[[], Lengths]
) -> np.ndarray:
    """Normalize `raw`. `get_maximum` returns the largest raw distance possible for lengths `a` and `b`."""
    match norm:
        case "max":
            return raw / np.maximum(get_maximum(), 1e-300)
        case "mean":
            return raw / (a / 2 + b / 2)
        case "maxlength":
            return raw / np.maximum(a, b)
        case "gmean":
            return np.where(raw == 0, 0.0, 1 - (get_maximum() - raw) / (2 * np.sqrt(a * b)))
        case "yujianbo":
            return 2 * raw / (raw + a + b)
    return raw.astype(np.float64, copy=False)


def normalize_positional_distances(norm: Norm, raw: np.ndarray, length: Lengths, maximum: Lengths) -> np.ndarray:
    """Normalize a position-wise distance, for which TraMineR substitutes `maximum` for the lengths."""
    maximum = np.maximum(maximum, 1e-300)
    scale = {"mean": length, "yujianbo": maximum / 2}.get(norm, maximum)
    return normalize_distances(norm, raw, scale, scale, lambda: maximum)
