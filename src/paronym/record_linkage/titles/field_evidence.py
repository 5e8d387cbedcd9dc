"""The evidence of the fields beside a title: their match weights, and the summary of those that the network reads."""

from dataclasses import replace

import numpy as np

from paronym.record_linkage.comparison_vectors import ComparisonVectors
from paronym.record_linkage.comparisons import EQUAL
from paronym.record_linkage.match_weights import MatchWeights, estimate_m, estimate_u
from paronym.record_linkage.records import Records
from paronym.record_linkage.settings import Settings
from paronym.record_linkage.titles.features import Features

MAX_NET_WEIGHT = 12
EVIDENCE_GROUPS = {
    "key": ("identifier", "email", "phone"),
    "location": ("address", "locality", "coordinates"),
    "number": ("number", "age", "date", "birth_date"),
    "text": ("text", "title", "organization", "person_name", "given_name", "family_name"),
}


def compute_field_weights(records: Records, weights: MatchWeights, vectors: ComparisonVectors) -> np.ndarray:
    """Compute the match weights of the fields other than the title, of shape (fields, pairs).

    Candidates already have similar titles, and variants of one product share a brand and a price. An equal value
    therefore weighs at most what equality does among the candidates, however rare it is in the table.
    """
    field_weights = weights.compute_weights(records.fields, vectors)
    for index, (m, u) in enumerate(zip(weights.m, weights.u, strict=True)):
        is_equal = vectors.levels[index] == EQUAL
        field_weights[index, is_equal] = field_weights[index, is_equal].clip(max=np.log(m[EQUAL] / u[EQUAL]))
    field_weights[records.schema.title] = 0
    return field_weights


def summarize_field_weights(records: Records, field_weights: np.ndarray) -> Features:
    """Sum the evidence for and against a match by group of types. The logarithm discounts correlated fields."""
    features = {
        "strongest agreement": field_weights.max(axis=0),
        "strongest disagreement": -field_weights.min(axis=0),
        "net agreement": field_weights.sum(axis=0).clip(-MAX_NET_WEIGHT, MAX_NET_WEIGHT),
    }
    for group, type_names in EVIDENCE_GROUPS.items():
        rows = field_weights[[field.spec.type_name in type_names for field in records.fields]]
        features[f"{group} agreement"] = np.log1p(rows.clip(min=0).sum(axis=0))
        features[f"{group} disagreement"] = np.log1p(-rows.clip(max=0).sum(axis=0))
    return features


def estimate_field_weights(
    records: Records,
    vectors: ComparisonVectors,
    probability: np.ndarray,
    sampling_weights: np.ndarray,
    settings: Settings,
) -> MatchWeights:
    """The M step. Clear pairs decide m, and no record counts more than once.

    Otherwise the many doubtful pairs among the branches of one chain would teach it that addresses need not agree.
    """
    clarity = probability**2.0
    degrees = np.bincount(np.concatenate(vectors[:2]), np.tile(clarity, 2), len(records))
    match_weights = clarity / np.maximum(degrees[vectors.sources], degrees[vectors.targets]).clip(1)
    m = estimate_m(records.fields, vectors.levels, match_weights * sampling_weights, settings)
    u = estimate_u(records.fields, vectors.levels, (1 - probability) * sampling_weights, settings)
    return replace(MatchWeights.from_priors(records.fields), m=m, u=u)
