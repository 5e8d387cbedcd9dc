"""Match weights (Fellegi and Sunter, 1969): a level adds log(m / u) to a pair's log-odds.

m is the probability of the level among matches, and u among non-matches.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paronym.record_linkage.comparison_vectors import ComparisonVectors, is_agreement
from paronym.record_linkage.comparisons import EQUAL, NULL
from paronym.record_linkage.fields import Field
from paronym.record_linkage.settings import Settings

# A column of these types may be anything from a key to noise, so the table decides its m.
WEAK_PRIOR_TYPES = ("text", "title", "identifier", "number", "date")
MIN_INITIAL_WEIGHT = -0.35


@dataclass(frozen=True)
class MatchWeights:
    m: list[np.ndarray]  # Per field and level.
    u: list[np.ndarray]
    frequency_scales: np.ndarray  # Per field. See `Field.compute_repeat_share`.
    # Entry (a, b) is the probability that field b agrees in a non-match whose field a does, or 0 if it is negligible.
    conditional_agreement: np.ndarray

    @classmethod
    def from_priors(cls, fields: list[Field]) -> Self:
        m, u = ([get_prior(field, name) for field in fields] for name in "mu")
        scales = np.array([field.compute_repeat_share() for field in fields])
        return cls(m, u, scales, np.zeros((len(fields), len(fields))))

    def compute_log_u(self, fields: list[Field], vectors: ComparisonVectors) -> np.ndarray:
        """Compute the log probability of each pair's level by chance, of shape (fields, pairs). A null has 0."""
        log_u = np.empty(vectors.levels.shape, np.float32)
        agreements = {a: is_agreement(fields[a], vectors.levels[a]) for a in self.conditional_agreement.nonzero()[0]}
        for index, levels in enumerate(vectors.levels):
            by_level = np.append(np.log(self.u[index]), 0).astype(np.float32)
            by_level[EQUAL] = -np.inf  # The term frequency replaces it.
            by_frequency = vectors.log_frequencies[index] + np.float32(np.log(self.frequency_scales[index]))
            log_u[index] = np.maximum(by_level[levels], by_frequency)
            for other in np.flatnonzero(self.conditional_agreement[:, index]):
                floor = np.float32(np.log(self.conditional_agreement[other, index]))
                np.maximum(
                    log_u[index], floor, out=log_u[index], where=agreements[other] & is_agreement(fields[index], levels)
                )
        return log_u

    def compute_log_m(self, levels: np.ndarray) -> np.ndarray:
        tables = (np.append(np.log(m), 0).astype(np.float32) for m in self.m)
        return np.array([table[row] for table, row in zip(tables, levels, strict=True)]).reshape(levels.shape)

    def compute_weights(self, fields: list[Field], vectors: ComparisonVectors) -> np.ndarray:
        return self.compute_log_m(vectors.levels) - self.compute_log_u(fields, vectors)


def soften_weak_disagreement(fields: list[Field], weights: np.ndarray) -> np.ndarray:
    """Limit the negative `weights` of fields whose m is unknown, so that noise columns cannot stall EM."""
    is_weak = np.array([field.spec.type_name in WEAK_PRIOR_TYPES for field in fields])
    return np.where(is_weak[:, None], weights.clip(MIN_INITIAL_WEIGHT), weights)


def get_prior(field: Field, name: str) -> np.ndarray:
    prior = np.array([getattr(level, name) for level in field.comparison.levels])
    return prior / prior.sum()


def count_levels(field: Field, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum `weights` for each level except NULL."""
    return np.bincount(levels - NULL, weights, len(field.comparison.levels) + 1)[1:]


def estimate_m(fields: list[Field], levels: np.ndarray, weights: np.ndarray, settings: Settings) -> list[np.ndarray]:
    """Compute the posterior mean of m. `weights` has each pair's share in the matches, for each field or for all."""
    estimates = []
    for field, row, row_weights in zip(fields, levels, np.broadcast_to(weights, levels.shape), strict=True):
        is_weak = field.spec.type_name in WEAK_PRIOR_TYPES
        pseudocount = settings.weak_m_pseudocount if is_weak else settings.m_pseudocount
        counts = count_levels(field, row, row_weights) + pseudocount * get_prior(field, "m")
        estimates.append(counts / counts.sum())
    return estimates


def estimate_u(fields: list[Field], levels: np.ndarray, weights: np.ndarray, settings: Settings) -> list[np.ndarray]:
    """Compute u from non-matches. A level too rare to occur among them keeps its prior, up to one occurrence."""
    estimates = []
    for field, row in zip(fields, levels, strict=True):
        counts, prior = count_levels(field, row, weights), get_prior(field, "u")
        counts = counts + prior * settings.u_pseudocount + np.minimum(prior * counts.sum(), 1)
        estimates.append(counts / counts.sum())
    return estimates
