"""Probability calibration for values that are not in the training set, by softmax regression on holdout rows.

Both the vote and the prior are biased toward the majority class. The regression has a few features per class, and its
intercepts make each class's mean probability equal its mean observed share.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from paronym.runtime.blas import limit_blas_threads

# With fewer rows, calibration adds as much variance as it removes bias.
MIN_CALIBRATION_ROWS, MIN_CALIBRATION_ROWS_PER_CLASS = 1_000, 100
RIDGE_PENALTY = 20.0  # Shrinks the coefficients toward 0, the identity calibration.
LOG_EPSILON = 1e-4  # Bounds the log feature for probabilities near 0.


class Calibration(NamedTuple):
    coefficients: np.ndarray  # Shape (features, classes). Stored in saved models.

    @staticmethod
    def can_fit(row_count: int, class_count: int) -> bool:
        return row_count >= max(MIN_CALIBRATION_ROWS, MIN_CALIBRATION_ROWS_PER_CLASS * class_count)

    @classmethod
    def fit_coefficients(
        cls, probabilities: np.ndarray, logits: np.ndarray, shares: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Minimize the L2-regularized log loss, given the prior's `logits` and the true `shares` of holdout rows."""
        features = _build_calibration_features(probabilities, logits)
        observed = shares * (weights / weights.mean())[:, None]
        row_totals = observed.sum(axis=1, keepdims=True)

        def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = parameters.reshape(len(features), -1)
            log_probabilities = log_softmax(_compute_calibrated_logits(probabilities, features, coefficients), axis=1)
            gradient = np.einsum("trc,rc->tc", features, row_totals * np.exp(log_probabilities) - observed)
            loss = RIDGE_PENALTY / 2 * (parameters**2).sum() - (observed * log_probabilities).sum()
            return loss, RIDGE_PENALTY * parameters + gradient.ravel()

        with limit_blas_threads():
            solution = minimize(compute_loss_and_gradient, np.zeros(features[:, 0].size), jac=True, method="L-BFGS-B")
        return cls(solution.x.reshape(len(features), -1))

    def calibrate_probabilities(self, probabilities: np.ndarray, logits: np.ndarray) -> np.ndarray:
        features = _build_calibration_features(probabilities, logits)
        return softmax(_compute_calibrated_logits(probabilities, features, self.coefficients), axis=1)


def _build_calibration_features(probabilities: np.ndarray, logits: np.ndarray) -> np.ndarray:
    intercept = np.ones_like(probabilities)
    return np.stack([intercept, probabilities, np.log(probabilities + LOG_EPSILON), log_softmax(logits, axis=1)])


def _compute_calibrated_logits(probabilities: np.ndarray, features: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-40) + np.einsum("trc,tc->rc", features, coefficients)
