"""`LatentClassScorer`: the log-odds of a match against all the other latent classes, for records with no title."""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from paronym.record_linkage.comparison_vectors import ComparisonVectors, compare_pairs, map_batches
from paronym.record_linkage.estimation import estimate_parameters
from paronym.record_linkage.parameters import Explanation, Parameters
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings

MAX_CLASS_LOG_ODDS = 300  # Keeps their exponentials finite.


class LatentClassScorer:
    def __init__(
        self, records: Records, vectors: ComparisonVectors, parameters: Parameters | None, settings: Settings
    ) -> None:
        self.records, self.vectors = records, vectors
        self.parameters = parameters or estimate_parameters(records, vectors, settings)
        self._is_match = np.array([latent.is_match for latent in self.parameters.classes])
        # A record has about as many matches and relatives in a larger table, so each pair's prior odds are lower.
        fitted_count = self.parameters.target_count
        self._size_shift = float(np.log(fitted_count / max(len(records.targets), 1))) if fitted_count else 0.0

    @cached_property
    def log_odds(self) -> np.ndarray:
        return map_batches(lambda batch: self._score_vectors(self.vectors.select_pairs(batch)), len(self.vectors))

    def are_duplicates(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Test whether any records `a` and `b`, which need not be candidates, probably match."""
        return self._score_vectors(compare_pairs(self.records.fields, a, b)) > 0

    def explain_pairs(self, indices: np.ndarray) -> Explanation:
        """Weigh each field against a random pair, and adjust the sum for the likeliest class of non-matches."""
        vectors = self.vectors.select_pairs(indices)
        ratios, classes = self._compute_ratios(vectors), self.parameters.classes
        # The log-odds of each match class after each field. Their differences attribute the mixture to the fields.
        partial_sums = [
            np.vstack([np.full(len(vectors), latent.log_prior), latent.compute_field_weights(ratios, vectors.levels)])
            for latent in classes
            if latent.is_match
        ]
        totals = logsumexp(np.cumsum(partial_sums, axis=1), axis=0) + self._size_shift

        class_log_odds = self._compute_class_log_odds(vectors)
        likeliest = np.where(self._is_match[:, None], -np.inf, class_log_odds).argmax(axis=0)
        labels = [f"could be {classes[index].name}" for index in likeliest]
        return Explanation(totals[0], np.diff(totals, axis=0), self._score_vectors(vectors) - totals[-1], labels)

    def _score_vectors(self, vectors: ComparisonVectors) -> np.ndarray:
        odds = np.exp(self._compute_class_log_odds(vectors).clip(-MAX_CLASS_LOG_ODDS, MAX_CLASS_LOG_ODDS))
        return np.log(odds[self._is_match].sum(axis=0) / (1 + odds[~self._is_match].sum(axis=0)))

    def _compute_class_log_odds(self, vectors: ComparisonVectors) -> np.ndarray:
        ratios = self._compute_ratios(vectors)
        log_odds = [latent.compute_log_odds(ratios, vectors.levels) for latent in self.parameters.classes]
        return np.array(log_odds) + self._size_shift

    def _compute_ratios(self, vectors: ComparisonVectors) -> np.ndarray:
        return np.exp(self.parameters.weights.compute_weights(self.records.fields, vectors))
