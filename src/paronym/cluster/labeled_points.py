"""Aggregation of labeled rows into weighted points, one per distinct (node, label)."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from paronym.cluster.partition import NOISE
from paronym.nodes import Nodes
from paronym.nodes.row_labels import read_label_column


def read_row_labels(nodes: Nodes, labels: object) -> pl.Series:
    """Read one label per row from a `Clustering` or a column, with noise as null."""
    column = read_label_column(labels, "label", len(nodes.row_nodes))
    if column.dtype.is_float():
        return column.fill_nan(None).replace(NOISE, None)
    return column.replace(NOISE, None) if column.dtype.is_signed_integer() else column


def are_frequency_weights(weights: pl.Series | np.ndarray) -> bool:
    """Return whether `weights` can be row counts, as opposed to proportions of a total."""
    weights = np.asarray(weights)
    return bool(weights.sum() >= 0.5 * np.count_nonzero(weights))


class LabeledPoints(NamedTuple):
    """Parallel arrays, sorted by node and label."""

    nodes: np.ndarray
    labels: pl.Series
    weights: np.ndarray
    first_rows: np.ndarray

    @classmethod
    def from_labels(cls, nodes: Nodes, labels: pl.Series) -> Self:
        rows = pl.DataFrame({"node": nodes.row_nodes, "label": labels, "weight": nodes.row_weights})
        rows = rows.with_row_index("row").drop_nulls()
        points = rows.group_by("node", "label").agg(pl.col("weight").sum(), pl.col("row").min())
        node, label, weight, row = points.sort("node", "label")
        return cls(node.to_numpy(), label, weight.to_numpy(), row.to_numpy())

    @property
    def label_codes(self) -> np.ndarray:
        """The dense rank of each label, from 0."""
        return self.labels.rank("dense").to_numpy().astype(np.int64) - 1
