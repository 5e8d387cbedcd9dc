"""Unsupervised estimation of the match weights and the latent classes, by expectation-maximization (EM)."""

from dataclasses import replace

import numpy as np

from paronym.record_linkage.comparison_vectors import ComparisonVectors, compare_pairs, is_agreement, map_batches
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.conditional_dependence import estimate_conditional_agreement
from paronym.record_linkage.fields import Field
from paronym.record_linkage.labels import find_pair_labels
from paronym.record_linkage.latent_classes import (
    BIRTH_TYPES,
    LatentClass,
    build_level_weights,
    get_prior_shares,
    select_class_priors,
)
from paronym.record_linkage.match_weights import MatchWeights, estimate_m, estimate_u, soften_weak_disagreement
from paronym.record_linkage.parameters import Parameters
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings
from paronym.record_linkage.type_inference import NAME_TYPES

MIN_POSTERIOR = 1e-3  # A pair that is random with a greater probability than 1 minus this is dropped from EM.
MIN_POSSIBLE_POSTERIOR = 0.03
POSTERIOR_BATCH_SIZE = 20_000
MATCH_PSEUDOCOUNT = 0.5
MAX_MATCH_RATE = 0.8


def estimate_parameters(records: Records, vectors: ComparisonVectors, settings: Settings) -> Parameters:
    fields = records.fields
    weights = MatchWeights.from_priors(fields)
    random_pairs = compare_pairs(fields, *_sample_random_pairs(records, settings.random_pair_count))
    weights = replace(weights, u=estimate_u(fields, random_pairs.levels, np.ones(len(random_pairs)), settings))
    weights = replace(weights, conditional_agreement=estimate_conditional_agreement(fields, weights, settings))

    estimator = _Estimator(records, vectors, weights, settings)
    for iteration in range(settings.iteration_count):
        posteriors = estimator.compute_posteriors(is_initial=iteration == 0)
        if iteration in (0, 3):
            posteriors = estimator.drop_random_pairs(posteriors)
        # A pair that differs only in birth date is a parent and child, or a duplicate with a wrong date. To give the
        # relatives the benefit of the doubt, their classes keep their maximum size for half of the iterations.
        estimator.update_parameters(posteriors, holds_relatives=iteration < settings.iteration_count // 2)
    classes = estimator.classes
    if not records.is_one_table:
        # Candidates compete with the chance that their source has no match at all, which falls as the tables overlap.
        match_rate = min(posteriors[estimator.is_match].sum() / max(len(records.sources), 1), MAX_MATCH_RATE)
        classes = [latent._replace(log_prior=latent.log_prior - float(np.log1p(-match_rate))) for latent in classes]
    return Parameters(estimator.weights, classes, len(records.targets), settings)


def sample_candidates(records: Records, vectors: ComparisonVectors, max_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample the pairs of some sources, and every labeled pair. Return their indices and sampling weights."""
    stride = len(vectors) // max_size + 1
    is_labeled = find_pair_labels(records.labels, vectors.sources, vectors.targets) != NULL
    indices = np.flatnonzero((vectors.sources % stride == 0) | is_labeled)
    return indices, np.where(is_labeled[indices], 1.0, stride)


class _Estimator:
    """The state of EM: a sample of the candidate pairs, and the current parameters."""

    def __init__(self, records: Records, vectors: ComparisonVectors, weights: MatchWeights, settings: Settings) -> None:
        self.fields: list[Field] = records.fields
        self.weights, self.settings = weights, settings
        self.pair_count = records.pair_count + 1

        indices, self.sampling_weights = sample_candidates(records, vectors, settings.max_sample_size)
        sample = vectors.select_pairs(indices)
        self.levels, self.log_u = sample.levels, weights.compute_log_u(self.fields, sample)
        self.labels = find_pair_labels(records.labels, sample.sources, sample.targets)
        self.ratios = np.empty(0)

        self.priors = select_class_priors(self.fields)
        self.is_match = np.array([prior.is_match for prior in self.priors])
        self.record_count = min(len(records.sources), len(records.targets))
        sizes = np.array([prior.initial_size * self.record_count for prior in self.priors])
        self.classes = [
            LatentClass(
                prior.name,
                prior.is_match,
                log_prior,
                get_prior_shares(prior, self.fields),
                build_level_weights(prior, self.fields),
            )
            for prior, log_prior in zip(self.priors, self._compute_log_priors(sizes, True), strict=True)
        ]

    def compute_posteriors(self, is_initial: bool) -> np.ndarray:
        """The E step: each class's probability for each pair, times the pair's sampling weight."""
        weights = self.weights.compute_log_m(self.levels) - self.log_u
        self.ratios = np.exp(soften_weak_disagreement(self.fields, weights) if is_initial else weights)
        return (
            map_batches(self._compute_batch_posteriors, len(self.labels), POSTERIOR_BATCH_SIZE) * self.sampling_weights
        )

    def _compute_batch_posteriors(self, batch: slice) -> np.ndarray:
        ratios, levels, labels = self.ratios[:, batch], self.levels[:, batch], self.labels[batch]
        class_log_odds = [latent.compute_log_odds(ratios, levels) for latent in self.classes]
        log_odds = np.array([*class_log_odds, np.zeros(len(labels))])  # The last class is the random pairs.
        is_match = np.append(self.is_match, False)
        log_odds[np.ix_(~is_match, labels == 1)] = log_odds[np.ix_(is_match, labels == 0)] = -np.inf
        odds = np.exp(log_odds - log_odds.max(axis=0))
        return (odds / odds.sum(axis=0))[:-1]

    def drop_random_pairs(self, posteriors: np.ndarray) -> np.ndarray:
        """Drop the almost surely random pairs. Thin the possible matches and close relatives apart from the rest."""
        indices = np.flatnonzero(posteriors.sum(axis=0) > MIN_POSTERIOR * self.sampling_weights)
        is_rare = [prior.is_match or prior.is_close_relative for prior in self.priors]
        is_possible = posteriors[is_rare].sum(axis=0)[indices] > MIN_POSSIBLE_POSTERIOR * self.sampling_weights[indices]
        factors = np.ones(len(indices))
        for stratum in (is_possible, ~is_possible):
            rows = np.flatnonzero(stratum & (self.labels[indices] == NULL))
            stride = len(rows) // self.settings.max_iteration_size + 1
            factors[rows] = stride * (np.arange(len(rows)) % stride == 0)
        indices, factors = indices[factors > 0], factors[factors > 0]
        self.levels, self.log_u, self.ratios = self.levels[:, indices], self.log_u[:, indices], self.ratios[:, indices]
        self.labels, self.sampling_weights = self.labels[indices], self.sampling_weights[indices] * factors
        return posteriors[:, indices] * factors

    def _count_class_sizes(self, posteriors: np.ndarray) -> np.ndarray:
        """Sum the posteriors. A pair that a level weight favors, such as a Jr, says nothing about the other pairs."""
        sizes = posteriors.sum(axis=1)
        for index, latent in enumerate(self.classes):
            favored = [weights[self.levels[field]] > 0 for field, weights in latent.level_weights.items()]
            if favored:
                sizes[index] -= posteriors[index] @ np.any(favored, axis=0)
        return sizes.clip(0)

    def update_parameters(self, posteriors: np.ndarray, holds_relatives: bool) -> None:
        """The M step. Only matches inform m, so that no other class can redefine what an error looks like."""
        sizes = self._count_class_sizes(posteriors)
        log_priors = self._compute_log_priors(sizes, holds_relatives)
        match_counts = np.zeros(self.levels.shape)
        learned_shares: dict[str, np.ndarray] = {}
        for index, (prior, latent, posterior) in enumerate(zip(self.priors, self.classes, posteriors, strict=True)):
            shares = prior_shares = get_prior_shares(prior, self.fields)
            if prior.is_close_relative:
                shares = learned_shares.get("relatives", prior_shares)
            else:
                current = latent.shares[:, None].astype(np.float32)
                is_shared = current * self.ratios / (current * self.ratios + (1 - current))
                match_counts += is_shared * posterior if latent.is_match else 0
                # The pairs that `min_size` adds to the class have the prior shares.
                pseudocount = self.settings.share_pseudocount + prior.min_size * sizes[self.is_match].sum()
                shares = learned_shares[prior.name] = self._estimate_shares(is_shared, posterior, shares, pseudocount)
            shares = np.where((prior_shares > 0) & (prior_shares < 1), shares, prior_shares)
            self.classes[index] = latent._replace(log_prior=float(log_priors[index]), shares=shares)
        m = estimate_m(self.fields, self.levels, match_counts, self.settings)
        self.weights = replace(self.weights, m=m if (self.labels == 1).any() else self._limit_drift(m))

    def _limit_drift(self, m: list[np.ndarray]) -> list[np.ndarray]:
        """Bound the rate of disagreement in names. EM can otherwise fit the match class to some other dependence."""
        limited = []
        for field, probabilities in zip(self.fields, m, strict=True):
            disagrees = ~is_agreement(field, np.arange(len(probabilities)))
            rate, limit = probabilities[disagrees].sum(), self.settings.max_name_disagreement
            if field.spec.type_name in NAME_TYPES and rate > limit:
                probabilities = probabilities * np.where(disagrees, limit / rate, (1 - limit) / (1 - rate))
            limited.append(probabilities)
        return limited

    def _estimate_shares(
        self, is_shared: np.ndarray, posterior: np.ndarray, prior_shares: np.ndarray, pseudocount: float
    ) -> np.ndarray:
        is_filled = self.levels != NULL
        counts = np.einsum("fp,fp,p->f", is_shared, is_filled, posterior) + pseudocount * prior_shares
        return counts / (np.einsum("fp,p->f", is_filled, posterior) + pseudocount)

    def _compute_log_priors(self, sizes: np.ndarray, holds_relatives: bool) -> np.ndarray:
        """Convert the expected number of pairs in each class to log-odds. They count against all pairs of records."""
        match_size = sizes[self.is_match].sum() + MATCH_PSEUDOCOUNT
        min_sizes = match_size * np.array([prior.min_size for prior in self.priors])
        smoothed = sizes + min_sizes
        smoothed[0] += MATCH_PSEUDOCOUNT
        for index in (index for index, prior in enumerate(self.priors) if prior.is_close_relative):
            max_size = self._compute_max_relative_size(sizes) or min_sizes[index]
            smoothed[index] = max_size if holds_relatives else min(smoothed[index], max_size)
        return np.log(smoothed / self.pair_count)

    def _compute_max_relative_size(self, sizes: np.ndarray) -> float:
        """Bound the pairs in each class of close relatives. Without a birth date or age, EM cannot count them."""
        types, settings = {field.spec.type_name for field in self.fields}, self.settings
        if types.isdisjoint(BIRTH_TYPES):
            return 0.0
        max_size = settings.max_relative_share * self.record_count
        max_size = max(max_size, min(2 * max_size, settings.small_table_relative_count))
        if "address" in types:
            return max_size
        # With no address to show a household, assume few close relatives unless the table has many other relatives.
        relative_count = sum(size for prior, size in zip(self.priors, sizes, strict=True) if prior.name == "relatives")
        return min(max_size, (max_size + relative_count) / 15)


def _sample_random_pairs(records: Records, max_count: int) -> tuple[np.ndarray, np.ndarray]:
    count, rng = min(max_count, int(records.pair_count)), np.random.default_rng(0)
    if not count:
        return np.empty(0, np.uint32), np.empty(0, np.uint32)
    sources = rng.integers(0, len(records.sources), count, np.uint32)
    targets = rng.integers(records.first_target, len(records), count, np.uint32)
    return sources[sources != targets], targets[sources != targets]
