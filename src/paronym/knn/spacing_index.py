"""Lookup of training names that differ from a query only in spaces or apostrophes: De La Cruz and DELACRUZ."""

from typing import NamedTuple, Self

import polars as pl

from paronym.knn.training_set import TrainingSet
from paronym.nodes import Nodes


class SpacingIndex(NamedTuple):
    """The training names, sorted with and without their spaces."""

    names: pl.Series
    unspaced: pl.Series  # Ties are sorted by descending weight.
    nodes: pl.Series  # The node of each entry of `unspaced`.

    @classmethod
    def from_training_set(cls, training: TrainingSet) -> Self:
        names = training.nodes.texts.text
        frame = pl.DataFrame({"unspaced": _remove_spaces(names), "weight": training.node_weights})
        frame = frame.with_row_index("node").sort("unspaced", "weight", "node", descending=[False, True, False])
        return cls(names.sort(), frame["unspaced"], frame["node"])

    def find_spacing_variants(self, queries: Nodes) -> pl.Series:
        """Return the node that differs from each query only in spaces. Null if none does, or on an exact match."""
        names = queries.texts.text
        is_exact = _find_sorted_indices(self.names, names).is_not_null()
        return self.nodes.gather(_find_sorted_indices(self.unspaced, _remove_spaces(names))).set(is_exact, None)


def _remove_spaces(names: pl.Series) -> pl.Series:
    return names.str.replace_all(" ", "", literal=True)  # Folding maps hyphens and apostrophes to spaces.


def _find_sorted_indices(sorted_values: pl.Series, keys: pl.Series) -> pl.Series:
    """Return the first index of each key in `sorted_values`, or null."""
    indices = sorted_values.search_sorted(keys, side="left").clip(upper_bound=len(sorted_values) - 1)
    return indices.set(sorted_values.gather(indices) != keys, None)
