"""Correction for conditional dependence: correlated fields, such as postcode and town, must not count twice."""

from itertools import permutations

import numpy as np

from paronym.record_linkage.comparison_vectors import compare_pairs
from paronym.record_linkage.comparisons import EQUAL, NULL
from paronym.record_linkage.fields import Field
from paronym.record_linkage.match_weights import MatchWeights, soften_weak_disagreement
from paronym.record_linkage.settings import Settings

MIN_NON_MATCH_SHARE = 0.5  # Below this, too many of the apparent non-matches are true matches.
# Joint agreement in two of these indicates a match or relatives, which the latent classes explain.
_INDEPENDENT_TYPES = {"given_name", "family_name", "birth_date"}


def estimate_conditional_agreement(fields: list[Field], weights: MatchWeights, settings: Settings) -> np.ndarray:
    """Estimate P(field b is equal | field a is equal, non-match) beyond chance, where a is the more informative.

    A pair counts as a non-match if the fields other than a and b weigh against it.
    """
    samples = [_sample_equal_pairs(field, settings.dependence_pair_count) for field in fields]
    vectors = compare_pairs(fields, *np.concatenate(samples, axis=1))
    sampled_field = np.arange(len(fields)).repeat([sample.shape[1] for sample in samples])
    field_weights = soften_weak_disagreement(fields, weights.compute_weights(fields, vectors))
    totals = field_weights.sum(axis=0)

    rates = np.zeros((len(fields), len(fields)))
    for a, b in permutations(range(len(fields)), 2):
        types = {fields[a].spec.type_name, fields[b].spec.type_name}
        if (fields[a].information, a) < (fields[b].information, b) or (len(types) == 2 and types <= _INDEPENDENT_TYPES):
            continue
        pairs = np.flatnonzero((sampled_field == a) & (vectors.levels[b] != NULL))
        non_matches = pairs[totals[pairs] - field_weights[a, pairs] - field_weights[b, pairs] < 0]
        if len(non_matches) > MIN_NON_MATCH_SHARE * len(pairs):
            rate = (vectors.levels[b, non_matches] == EQUAL).sum() / (len(non_matches) + 0.2)
            chance = weights.u[b][EQUAL]
            rates[a, b] = (rate - chance) / (1 - chance)
    return np.where(rates > settings.min_dependence, rates, 0)


def _sample_equal_pairs(field: Field, max_count: int) -> np.ndarray:
    """Sample pairs with equal values, of shape (2, pairs): adjacent records after a shuffle and a stable sort."""
    rng = np.random.default_rng(0)
    records = rng.permutation(np.flatnonzero(field.is_filled)).astype(np.uint32)
    records = records[np.argsort(field.cell_ids[records], kind="stable")]
    indices = np.flatnonzero(field.cell_ids[records[:-1]] == field.cell_ids[records[1:]])
    indices = rng.permutation(indices)[:max_count]
    return np.array([records[indices], records[indices + 1]])
