"""The latent classes of pairs in a table of people: matches, relatives, neighbors and so on (Winkler, 1995).

Relatives resemble matches far more than random pairs do, so with two classes EM would merge them. In each class, a pair
has the same true value in a field with some probability, its *share*. The field then behaves as in a match, and
otherwise as in a random pair. The likelihood ratio of the field is therefore share * m / u + 1 - share.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from paronym.record_linkage.comparisons.name import SUFFIX_LEVEL
from paronym.record_linkage.fields import Field

SUFFIX_WEIGHT = float(np.log(1_000))  # How much more often a parent and child differ in suffix than two duplicates do.
IMPLAUSIBLE_WEIGHT = float(np.log(0.05))

BIRTH_TYPES = ("birth_date", "age")
_SAME_GENERATION_LEVELS = (
    "equal",
    "less precise",
    "within 1 year",
    "within 2 years",
    "within 5 years",
    "within 10 years",
    "within 12 years",
)
_HOME_TYPES = ("address", "locality", "coordinates", "phone", "email", "text", "identifier")  # Text may be a village.
_HOUSEHOLD_SHARES = {
    "given_name": 0, "family_name": 0.7, "birth_date": 0, "age": 0, "address": 0.95, "locality": 0.95,
    "coordinates": 0.95, "phone": 0.3, "email": 0.05, "identifier": 0.01,
}  # fmt: skip
_STRANGER_SHARES = {"given_name": 0, "family_name": 0, "birth_date": 0, "age": 0, "email": 0.001, "identifier": 0.001}


# Relatives do not share a given name by chance, and a parent and child are not born within years of each other.
_DISTINCT_NAME_WEIGHTS = {("given_name", level): IMPLAUSIBLE_WEIGHT for level in ("equal", "nickname")}
_GENERATION_WEIGHTS = {
    **{(type_name, SUFFIX_LEVEL): SUFFIX_WEIGHT for type_name in ("given_name", "family_name")},
    **{(type_name, level): IMPLAUSIBLE_WEIGHT for type_name in BIRTH_TYPES for level in _SAME_GENERATION_LEVELS},
}


class ClassPrior(NamedTuple):
    name: str
    shares: dict[str, float]  # By type. EM learns those between 0 and 1.
    default_share: float
    initial_size: float  # In pairs per record.
    min_size: float  # In pairs per match.
    required_types: tuple[str, ...] = ()  # With none of these, the class is indistinguishable from another.
    level_weights: Mapping[tuple[str, str], float] = frozendict()  # Added to the log-odds, by type and level.
    is_match: bool = False
    is_close_relative: bool = False  # It differs from a match in only one field, so it uses the shares of "relatives".


CLASS_PRIORS = (
    ClassPrior("the same", shares={}, default_share=1, initial_size=0.05, min_size=0, is_match=True),
    ClassPrior(
        "the same, moved",
        shares={"address": 0, "coordinates": 0, "locality": 0.3, "phone": 0.6, "text": 0.9},
        default_share=1,
        initial_size=0.005,
        min_size=0.05,
        required_types=("address", "coordinates", "locality"),
        is_match=True,
    ),
    ClassPrior(
        "relatives",
        shares=_HOUSEHOLD_SHARES,
        default_share=0.2,
        initial_size=0.2,
        min_size=0.02,
        level_weights=_DISTINCT_NAME_WEIGHTS,
    ),
    ClassPrior(
        "twins",
        shares=_HOUSEHOLD_SHARES | {"family_name": 1, "birth_date": 1, "age": 1},
        default_share=0.3,
        initial_size=0,
        min_size=0.01,
        required_types=BIRTH_TYPES,
        level_weights=_DISTINCT_NAME_WEIGHTS,
        is_close_relative=True,
    ),
    ClassPrior(
        "parent and child",
        shares=_HOUSEHOLD_SHARES | {"given_name": 1, "family_name": 1},
        default_share=0.3,
        initial_size=0,
        min_size=0.01,
        level_weights=_GENERATION_WEIGHTS,
        is_close_relative=True,
    ),
    # If the given and family names were mistaken for each other, this class keeps relatives from being merged.
    ClassPrior(
        "relatives, with reversed names",
        shares=_HOUSEHOLD_SHARES | {"given_name": 1, "family_name": 0},
        default_share=0.2,
        initial_size=0.001,
        min_size=0.0005,
        required_types=BIRTH_TYPES,
    ),
    ClassPrior(
        "neighbors",
        shares=_STRANGER_SHARES | {"address": 0.3, "coordinates": 0.5, "locality": 0.95, "phone": 0.02},
        default_share=0.1,
        initial_size=1,
        min_size=0.02,
        required_types=_HOME_TYPES,
    ),
    ClassPrior(
        "colleagues",
        shares=_STRANGER_SHARES | {"organization": 1},
        default_share=0.4,
        initial_size=0.5,
        min_size=0.02,
        required_types=("organization",),
    ),
    ClassPrior(
        "namesakes",
        shares=_STRANGER_SHARES | {"given_name": 1, "family_name": 1, "email": 0.1, "address": 0, "phone": 0},
        default_share=0.05,
        initial_size=0.01,
        min_size=0.01,
        required_types=(*BIRTH_TYPES, "address", "phone", "email", "identifier"),
    ),
)


class LatentClass(NamedTuple):
    name: str
    is_match: bool
    log_prior: float  # The prior log-odds against a random pair.
    shares: np.ndarray  # Per field.
    level_weights: dict[int, np.ndarray]  # Added to the log-odds, by field and level. The last entry is for NULL.

    def compute_field_weights(self, ratios: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Compute each field's log likelihood ratio against a random pair. `ratios` is m / u, per field and pair."""
        shares = self.shares[:, None].astype(np.float32)
        weights = np.log(shares * ratios + (1 - shares))
        for index, by_level in self.level_weights.items():
            weights[index] += by_level[levels[index]]
        return weights

    def compute_log_odds(self, ratios: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.log_prior + self.compute_field_weights(ratios, levels).sum(axis=0, dtype=np.float64)


def select_class_priors(fields: list[Field]) -> list[ClassPrior]:
    types = {field.spec.type_name for field in fields}
    priors = [prior for prior in CLASS_PRIORS if not prior.required_types or types & set(prior.required_types)]
    # Without a name, nothing tells the members of a household apart, and a dwelling may be the entity itself.
    return priors if "given_name" in types else priors[:1]


def get_prior_shares(prior: ClassPrior, fields: list[Field]) -> np.ndarray:
    return np.array([prior.shares.get(field.spec.type_name, prior.default_share) for field in fields], float)


def build_level_weights(prior: ClassPrior, fields: list[Field]) -> dict[int, np.ndarray]:
    by_field = (
        [prior.level_weights.get((field.spec.type_name, level.name), 0.0) for level in field.comparison.levels]
        for field in fields
    )
    return {index: np.append(weights, 0) for index, weights in enumerate(by_field) if any(weights)}
