"""What fitting learns from a table, and how a scorer explains a pair with it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paronym.record_linkage.latent_classes import LatentClass
from paronym.record_linkage.match_weights import MatchWeights
from paronym.record_linkage.settings import Settings


@dataclass(frozen=True)
class Parameters:
    weights: MatchWeights
    classes: list[LatentClass]  # With a title, only the match class, whose `log_prior` shifts the network's output.
    target_count: int | None  # The size of the table that the priors suit; None if they suit any.
    settings: Settings


class Explanation(NamedTuple):
    """The terms of some pairs' log-odds."""

    priors: np.ndarray
    field_weights: np.ndarray  # Shape (fields, pairs).
    adjustments: np.ndarray
    adjustment_labels: list[str]
