"""The labeled training rows, aggregated by node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from paronym.errors import InvalidDataError
from paronym.io.interchange import ColumnLike
from paronym.knn.labels import GroundTruth, compute_tie_order, iter_row_slices, select_top_classes
from paronym.measures import Measure, Scorer
from paronym.nodes import Nodes
from paronym.runtime.memory import check_memory
from paronym.tables import Table, to_series


@dataclass
class TrainingSet:
    nodes: Nodes
    classes: pl.Series
    row_votes: sparse.csr_array  # Each row's shares, times its weight. Weights have a mean of 1.

    def __post_init__(self) -> None:
        self._scorers: dict[int, tuple[Measure, Scorer]] = {}
        self.node_votes = sum_by_node(self.nodes, self.row_votes)
        self.node_weights = self.node_votes.sum(axis=1)
        self.class_totals = self.row_votes.sum(axis=0)
        self.tie_order = compute_tie_order(self.classes, self.class_totals)
        has_label = np.diff(self.row_votes.indptr) > 0
        labeled_nodes, node_count = self.nodes.get_row_node_array()[has_label], len(self.nodes)
        self.counts = np.bincount(labeled_nodes, minlength=node_count)[:node_count]  # k counts these labeled rows.

    @classmethod
    def from_ground_truth(cls, nodes: Nodes, truth: GroundTruth, weights: np.ndarray) -> Self:
        truth.reject_continuous_labels()
        weights = weights / weights[truth.has_label].mean()
        row_votes = truth.shares.copy()  # Scaled in place, so that a row of weight 0 keeps its stored entries.
        row_votes.data *= weights.repeat(np.diff(row_votes.indptr))
        return cls(nodes, truth.classes, row_votes)

    @property
    def overall_shares(self) -> np.ndarray:
        return self.class_totals / self.class_totals.sum()

    @cached_property
    def unweighted_shares(self) -> np.ndarray:
        """The overall class distribution, ignoring sample weights."""
        totals = 1 / np.maximum(self.row_votes.sum(axis=1), 1e-300) @ self.row_votes
        return totals / totals.sum()

    @cached_property
    def has_soft_labels(self) -> bool:
        """Whether rows are names with class shares, rather than individuals with one label."""
        return not GroundTruth(self.classes, self.row_votes).is_one_hot

    def get_scorer(self, measure: Measure) -> Scorer:
        """Return a cached scorer, so that its indexes are reused across queries and models."""
        if id(measure) not in self._scorers:  # A measure with a cost table is unhashable.
            self._scorers[id(measure)] = measure, self.nodes.fit_scorer(measure)
        return self._scorers[id(measure)][1]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_scorers": {}}

    def select_top_classes(self, probabilities: np.ndarray, n: int = 1) -> np.ndarray:
        return select_top_classes(probabilities, self.tie_order, n)

    def find_majority_classes(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's majority class, and that class's share of the node's weight."""
        unique_nodes, inverse = np.unique(nodes, return_inverse=True)
        votes = self.node_votes[unique_nodes]
        top_class, top_votes = np.empty(len(unique_nodes), np.intp), np.empty(len(unique_nodes))
        for rows in iter_row_slices(*votes.shape):
            dense = votes[rows].toarray()
            top_class[rows] = self.select_top_classes(dense)[:, 0]
            top_votes[rows] = dense.max(axis=1)
        share = top_votes / np.maximum(self.node_weights[unique_nodes], 1e-300)
        return top_class[inverse], share[inverse]

    def check_output_memory(self, row_count: int, copies: int = 1) -> None:
        description = f"a probability for each of {row_count:,} rows and {len(self.classes):,} classes"
        advice = "predict fewer rows per call, or use KNN's predict, top or score, which work in batches"
        check_memory(8 * copies * row_count * len(self.classes), None, description, advice)


def read_sample_weights(sample_weight: ColumnLike | None, truth: GroundTruth) -> np.ndarray:
    has_label = truth.has_label
    weights = np.ones(len(has_label), np.int64)
    if sample_weight is not None:
        table = Table(to_series(sample_weight, "sample_weight").to_frame(), "the arguments")
        weights = table.read_weights("sample_weight").to_numpy()
    if len(weights) != len(has_label) or not weights[has_label].any():
        raise InvalidDataError(f"sample_weight must have {len(has_label):,} values, not all 0 on the labeled rows")
    return weights


def sum_by_node(nodes: Nodes, row_values: sparse.csr_array) -> sparse.csr_array:
    row_nodes = nodes.get_row_node_array()
    rows = np.flatnonzero(row_nodes < len(nodes))
    membership = sparse.csr_array((np.ones(len(rows)), (row_nodes[rows], rows)), shape=(len(nodes), len(row_nodes)))
    return membership @ row_values
