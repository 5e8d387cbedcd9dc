"""`TitleScorer`: the pretrained network, with match weights for the other fields estimated from the table."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.record_linkage.comparison_vectors import ComparisonVectors, compare_pairs, map_batches
from paronym.record_linkage.estimation import sample_candidates
from paronym.record_linkage.latent_classes import LatentClass
from paronym.record_linkage.match_weights import MatchWeights, soften_weak_disagreement
from paronym.record_linkage.parameters import Explanation, Parameters
from paronym.record_linkage.probabilities import compute_match_probabilities
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings
from paronym.record_linkage.titles.context import add_context_features, is_variant
from paronym.record_linkage.titles.features import FEATURE_BATCH_SIZE, Features, TitleFeatures
from paronym.record_linkage.titles.field_evidence import (
    EVIDENCE_GROUPS,
    compute_field_weights,
    estimate_field_weights,
    summarize_field_weights,
)
from paronym.record_linkage.titles.network import load_network
from paronym.runtime.blas import limit_blas_threads

# The training data has renumbered titles that match, but in most tables a series is of different entities.
VARIANT_WEIGHT = -8.0


class TitleInputs(NamedTuple):
    """What the titles of some pairs contribute, which no iteration of EM changes."""

    hidden: np.ndarray  # To the input of each hidden unit.
    offsets: np.ndarray  # To the log-odds.
    has_titles: np.ndarray


class TitleScorer:
    def __init__(
        self,
        records: Records,
        vectors: ComparisonVectors,
        titles: TitleFeatures,
        pair_features: Features,
        parameters: Parameters | None,
        settings: Settings,
    ) -> None:
        """`pair_features` is the result of `titles` for the pairs of `vectors`."""
        self.records, self.vectors, self._titles = records, vectors, titles
        self._network = load_network(records.is_one_table)
        # The network has no separate prior, so a title is weighed against the odds of one match per record.
        self._prior = -np.log(max(len(records.targets), 2))
        self._features = add_context_features(records, vectors.sources, vectors.targets, pair_features)
        self.parameters = parameters or self._estimate_parameters(settings)

    @cached_property
    def log_odds(self) -> np.ndarray:
        def score_batch(batch: slice) -> np.ndarray:
            weights = compute_field_weights(self.records, self.parameters.weights, self.vectors.select_pairs(batch))
            return self._apply_network(self._compute_title_inputs(batch), weights)

        with limit_blas_threads():
            log_odds = map_batches(score_batch, len(self.vectors), FEATURE_BATCH_SIZE)
        return self._equalize_ties(log_odds) + self.parameters.classes[0].log_prior

    def _equalize_ties(self, log_odds: np.ndarray) -> np.ndarray:
        """Average over the targets that a source cannot tell apart, such as two branches if its own city is null."""
        if self.records.is_one_table or len(self.records.fields) == 1:
            return log_odds
        titles = self.records.title_field.cell_ids[self.vectors.targets]
        keys = [self.vectors.sources, titles, self._features["missing word count"], *self.vectors.levels]
        frame = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
        means = pl.col("log_odds").round(6).mean().over(frame.columns).round(6)  # Whatever the order of summation.
        return frame.with_columns(log_odds=log_odds).select(means).to_series().to_numpy()

    def are_duplicates(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Test whether the targets `a` and `b` match as they would in `dedupe`, and are not in two locations."""
        targets = self.records.select_targets()
        pairs, inverse = np.unique(np.sort([a, b], axis=0), axis=1, return_inverse=True)
        features, local_pairs = self._titles.compare_pairs(pairs[0], pairs[1]), pairs - self.records.first_target
        vectors = compare_pairs(targets.fields, local_pairs[0], local_pairs[1], skipped_field=targets.schema.title)
        scorer = TitleScorer(targets, vectors, self._titles, features, self.parameters, self.parameters.settings)
        is_duplicate = scorer.log_odds > 0
        for field, levels in zip(targets.fields, vectors.levels, strict=True):
            if field.spec.type_name in EVIDENCE_GROUPS["location"]:
                is_duplicate &= levels != field.comparison.get_level_index("different")
        return is_duplicate[inverse]

    def explain_pairs(self, indices: np.ndarray) -> Explanation:
        """Score the title alone, and then attribute to each other field the change from adding its weight."""
        inputs = self._compute_title_inputs(indices)
        field_weights = compute_field_weights(self.records, self.parameters.weights, self.vectors.select_pairs(indices))
        is_included = np.tri(len(field_weights) + 1, len(field_weights), -1)
        totals = np.array([self._apply_network(inputs, field_weights * mask[:, None]) for mask in is_included])
        contributions = np.diff(totals, axis=0)
        priors = np.full(len(indices), self._prior + self.parameters.classes[0].log_prior)
        contributions[self.records.schema.title] = self.log_odds[indices] - priors - contributions.sum(axis=0)
        return Explanation(priors, contributions, np.zeros(len(indices)), [""] * len(indices))

    def _estimate_parameters(self, settings: Settings) -> Parameters:
        """Run EM, with the network as the E step."""
        records = self.records
        indices, sampling_weights = sample_candidates(records, self.vectors, settings.max_sample_size)
        sample, inputs = self.vectors.select_pairs(indices), self._compute_title_inputs(indices)
        weights = MatchWeights.from_priors(records.fields)
        for iteration in range(settings.title_iteration_count if len(records.fields) > 1 else 0):
            field_weights = compute_field_weights(records, weights, sample)
            if iteration == 0:
                field_weights = soften_weak_disagreement(records.fields, field_weights)
            log_odds = self._apply_network(inputs, field_weights)
            probability = compute_match_probabilities(records, sample.sources, sample.targets, log_odds, None)
            weights = estimate_field_weights(records, sample, probability, sampling_weights, settings)
        match_class = LatentClass("the same", True, 0.0, np.ones(len(records.fields)), {})
        return Parameters(weights, [match_class], None, settings)

    def _compute_title_inputs(self, selection: np.ndarray | slice) -> TitleInputs:
        features = {name: values[selection] for name, values in self._features.items()}
        offsets = is_variant(features) * VARIANT_WEIGHT
        return TitleInputs(self._network.compute_inputs(features), offsets, features["has titles"] > 0)

    def _apply_network(self, title_inputs: TitleInputs, field_weights: np.ndarray) -> np.ndarray:
        field_inputs = self._network.compute_inputs(summarize_field_weights(self.records, field_weights))
        log_odds = self._network.compute_log_odds(title_inputs.hidden + field_inputs) + title_inputs.offsets
        # With no title to compare, the other fields must outweigh the prior on their own.
        bounds = np.where(title_inputs.has_titles, np.inf, self._prior + field_weights.sum(axis=0))
        return np.minimum(log_odds, bounds)
