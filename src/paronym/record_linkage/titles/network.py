"""The pretrained network: one hidden layer, monotone in every feature whose direction is known.

benchmarks/title_network.py trains it, and writes data/title_network.json.
"""

import json
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from paronym.record_linkage.titles.features import Features
from paronym.runtime import resources


class Network(NamedTuple):
    feature_names: list[str]
    hidden_weights: np.ndarray  # Shape (features, units).
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: float

    @classmethod
    def from_json(cls, stored: dict) -> Self:
        arrays = (list(stored["hidden_weights"].values()), stored["hidden_biases"], stored["output_weights"])
        hidden_weights, hidden_biases, output_weights = (np.array(array, np.float32) for array in arrays)
        return cls(list(stored["hidden_weights"]), hidden_weights, hidden_biases, output_weights, stored["output_bias"])

    def compute_inputs(self, features: Features) -> np.ndarray:
        """Compute the contribution of `features`, which may be a subset, to the input of each hidden unit."""
        rows = [self.feature_names.index(name) for name in features]
        return np.array(list(features.values()), np.float32).T @ self.hidden_weights[rows]

    def compute_log_odds(self, inputs: np.ndarray) -> np.ndarray:
        """`inputs` is the sum of `compute_inputs` over all the features."""
        return np.maximum(inputs + self.hidden_biases, 0) @ self.output_weights + np.float64(self.output_bias)


@cache
def load_network(is_one_table: bool) -> Network:
    stored = json.loads((resources.RESOURCE_ROOT / "data" / "title_network.json").read_text("utf-8"))
    return Network.from_json(stored["dedupe" if is_one_table else "match"])
