"""Priority sampling (Duffield, Lund and Thorup): heavy nodes keep their own weight, and sample sums are unbiased."""

import numpy as np


def draw_priorities(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return weights / (1 - rng.random(len(weights)))


def sample_by_weight(weights: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `size` indices into `weights`, and their sampling weights."""
    if np.count_nonzero(weights) <= size:
        indices = np.flatnonzero(weights)
        return indices, weights[indices].astype(np.float64)
    priority = draw_priorities(weights, np.random.default_rng(seed))
    order = np.argpartition(-priority, size)
    indices = np.sort(order[:size])
    return indices, np.maximum(weights[indices], priority[order[size]])
