"""Maximum likelihood mixture weights (Saerens, Latinne and Decaestecker, 2002), with confidence intervals."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from paronym.knn.labels import normalize_rows

Z_SCORE_95 = 1.959964  # Standard errors on each side of a 95% interval.
# Probabilities imputed from neighbors can have a per-class bias common to all names, which does not average out.
# This is its standard deviation, relative to the class's probability.
IMPUTATION_BIAS_STD = 0.15


class NameLikelihoods(NamedTuple):
    """The distinct names of a group."""

    likelihoods: np.ndarray  # P(name | class), up to a constant factor per name.
    counts: np.ndarray
    imputed_fractions: np.ndarray  # The fraction of each name's probabilities that is imputed.

    def select_rows(self, rows: np.ndarray) -> NameLikelihoods:
        return NameLikelihoods(*(field[rows] for field in self))


class MixtureEstimate(NamedTuple):
    shares: np.ndarray
    centers: np.ndarray  # Interval centers, shrunk toward the uniform distribution.
    errors: np.ndarray

    def compute_intervals(self) -> np.ndarray:
        low, high = self.centers - Z_SCORE_95 * self.errors, self.centers + Z_SCORE_95 * self.errors
        return np.column_stack([self.shares, low.clip(0, self.shares), high.clip(self.shares, 1)])


def estimate_mixture(names: NameLikelihoods) -> MixtureEstimate:
    class_count = names.likelihoods.shape[1]
    shares = _fit_mixture_weights(names, np.full(class_count, 1 / class_count))
    # As in the Agresti-Coull interval, add z² pseudo-observations, divided equally among the classes.
    # The interval is then valid for a share of 0, and for a class about which the names are uninformative.
    padded = NameLikelihoods(
        np.vstack([names.likelihoods, np.eye(class_count)]),
        np.append(names.counts, np.full(class_count, Z_SCORE_95**2 / class_count)),
        np.append(names.imputed_fractions, np.zeros(class_count)),
    )
    centers = _fit_mixture_weights(padded, shares)
    return MixtureEstimate(shares, centers, _compute_standard_errors(padded, centers))


def extend_estimate(base: MixtureEstimate, base_count: float, unseen: NameLikelihoods) -> MixtureEstimate:
    """Extend `base`, estimated on `base_count` people, to the `unseen` names, which may refine but not dominate it.

    The unseen names are classified under the pooled class distribution, in which the base people count as labeled and
    have at least half the weight. The interval widens with the shift in the estimate.
    """
    class_count, unseen_count = len(base.shares), unseen.counts.sum()
    pseudo_counts = base.shares * max(base_count, unseen_count) + 1 / class_count
    anchor = NameLikelihoods(np.eye(class_count), pseudo_counts, np.zeros(class_count))
    pooled = NameLikelihoods(*map(np.concatenate, zip(unseen, anchor, strict=True)))
    joint = unseen.likelihoods * _fit_mixture_weights(pooled, base.centers)
    class_counts = unseen.counts @ normalize_rows(joint)

    shares = (base_count * base.shares + class_counts) / (base_count + class_counts.sum())
    shift = shares - base.shares
    bias = IMPUTATION_BIAS_STD * unseen_count / (base_count + unseen_count) * np.sqrt(shares * (1 - shares))
    return MixtureEstimate(shares, base.centers + shift, np.sqrt(base.errors**2 + bias**2 + (shift / 4) ** 2))


def _fit_mixture_weights(names: NameLikelihoods, initial: np.ndarray) -> np.ndarray:
    """Maximize the likelihood with L-BFGS-B; EM reaches the same optimum but needs thousands of iterations.

    Subtracting the sum of the weights from the mean log likelihood makes the optimum sum to 1. Optimizing their square
    roots keeps them non-negative and improves the conditioning.
    """
    weights, by_class = names.counts / names.counts.sum(), np.ascontiguousarray(names.likelihoods.T)

    def compute_loss_and_gradient(roots: np.ndarray) -> tuple[float, np.ndarray]:
        marginals = np.einsum("cn,c->n", by_class, roots**2) + 1e-300
        gradient = 1 - np.einsum("cn,n->c", by_class, weights / marginals)
        return (roots**2).sum() - (weights * np.log(marginals)).sum(), 2 * roots * gradient

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxcor": 20}
    solution = minimize(
        compute_loss_and_gradient, np.sqrt(initial + 1e-3), jac=True, method="L-BFGS-B", options=options
    )
    return (solution.x**2 / (solution.x**2).sum()).round(12)


def _compute_standard_errors(names: NameLikelihoods, shares: np.ndarray) -> np.ndarray:
    """Combine the sampling variance, from the Fisher information, with the first-order effect of imputation bias."""
    scores = names.likelihoods / (names.likelihoods @ shares + 1e-300)[:, None]
    inverse_fisher = np.linalg.inv(scores.T @ (scores * names.counts[:, None]))
    sampling_variance = np.diag(inverse_fisher) - shares**2 / names.counts.sum()

    imputed = scores * (names.counts * names.imputed_fractions)[:, None]
    # Column j is the derivative of the shares with respect to the bias of class j.
    jacobian = inverse_fisher @ (np.diag(imputed.sum(axis=0)) - scores.T @ (imputed * shares))
    return np.sqrt(sampling_variance.clip(0) + IMPUTATION_BIAS_STD**2 * (jacobian**2).sum(axis=1))
