"""A Pólya tree Bayes factor for the spatial concentration of a group of rows, at any scale.

The map is recursively bisected into regions of equal weight. Under the null hypothesis, a group splits between two
halves in the same proportion as all rows; under the alternative, that proportion has a Beta(1/2, 1/2) prior. The
factor's null expectation is at most 1, so by Markov's inequality it reaches x with probability at most 1 / x.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaln, xlogy

POLYA_TREE_DEPTH = 8


class PolyaTree(NamedTuple):
    row_leaves: np.ndarray  # Regions 2n and 2n + 1 are the halves of region n of the level above.
    weights: np.ndarray  # Per row.

    @classmethod
    def from_points(cls, points: np.ndarray, weights: np.ndarray) -> Self:
        """Bisect each region along its principal axis. Rows with equal coordinates stay together."""
        regions = np.zeros(len(points), np.int16)
        for _ in range(POLYA_TREE_DEPTH):
            order = np.argsort(regions, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(regions[order])) + 1):
                regions[rows] = 2 * regions[rows] + _is_above_median(points[rows], weights[rows])
        return cls(regions, weights)

    def compute_log_bayes_factors(self, groups: list[np.ndarray]) -> np.ndarray:
        """Return the log2 Bayes factor of each group of row indices."""
        group_weights = np.array([self._sum_leaf_weights(rows) for rows in groups])
        total_weights = self._sum_leaf_weights(slice(None))[None]
        evidence = np.zeros(len(groups))
        for _ in range(POLYA_TREE_DEPTH):
            left, right = group_weights[:, 0::2], group_weights[:, 1::2]
            group_weights = left + right
            left_total, right_total = total_weights[:, 0::2], total_weights[:, 1::2]
            total_weights = left_total + right_total
            denominator = np.maximum(total_weights, 1e-300)
            log_null = xlogy(left, left_total / denominator) + xlogy(right, right_total / denominator)
            log_alternative = betaln(left + 0.5, right + 0.5) - betaln(0.5, 0.5)
            # With equal prior odds, an uninformative split costs at most 1 bit. Splits with an empty half are skipped.
            log_mixture = np.logaddexp(0, log_alternative - log_null) - np.log(2)
            evidence += log_mixture.sum(axis=1, where=(left_total > 0) & (right_total > 0))
        return evidence / np.log(2)

    def _sum_leaf_weights(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.bincount(self.row_leaves[rows], self.weights[rows], 2**POLYA_TREE_DEPTH)


def _is_above_median(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    offsets = points - points.mean(axis=0)
    principal_axis = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, -1]
    projections = (points * principal_axis * np.sign(principal_axis[np.abs(principal_axis).argmax()])).sum(axis=1)
    median = np.quantile(projections, 0.5 + 1e-9, weights=weights, method="inverted_cdf")  # 1e-9 absorbs rounding.
    return projections >= median if median > projections.min() else projections > median
