"""scikit-learn-extra's PAM, for comparison. It requires a dense matrix and has no weights, so nodes are repeated."""

import numpy as np

from paronym.cluster.kmedoids.faster_pam import DistanceRows
from paronym.errors import LimitExceededError, ParonymError

MAX_SKLEARN_EXTRA_ROWS = 10_000


def run_sklearn_extra_pam(rows: DistanceRows, weights: np.ndarray, k: int) -> np.ndarray:
    if (weights % 1).any() or max(weights.sum(), len(weights)) > MAX_SKLEARN_EXTRA_ROWS:
        raise LimitExceededError(
            f'engine="sklearn-extra" requires integer weights that sum to at most {MAX_SKLEARN_EXTRA_ROWS:,}, '
            f"not {weights.sum():,g}; omit engine"
        )
    try:
        from sklearn_extra.cluster import KMedoids
    except ImportError as error:
        raise ParonymError(
            'engine="sklearn-extra" requires scikit-learn-extra and scikit-learn<1.10; '
            'run pip install "scikit-learn<1.10" scikit-learn-extra setuptools'
        ) from error
    repeated_nodes = np.arange(len(weights)).repeat(weights.astype(np.int64))
    model = KMedoids(k, metric="precomputed", method="pam", init="build")
    model.fit(_to_square_matrix(rows, len(weights))[np.ix_(repeated_nodes, repeated_nodes)])
    return np.unique(repeated_nodes[model.medoid_indices_])


def _to_square_matrix(rows: DistanceRows, node_count: int) -> np.ndarray:
    if not len(rows.points):
        return rows.distances.reshape(node_count, node_count)
    matrix = np.full((node_count, node_count), rows.far)
    matrix[np.arange(node_count).repeat(np.diff(rows.starts)), rows.points] = rows.distances
    return matrix
