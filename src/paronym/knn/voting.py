"""Distance-weighted k-nearest-neighbor voting: from neighbor pairs to class probabilities."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import polars as pl
from scipy import sparse

from paronym.errors import InvalidDataError, InvalidParameterError, check_choice, check_positive_int
from paronym.graph import Edges
from paronym.io.interchange import ColumnLike
from paronym.knn.labels import GroundTruth, LabelsLike, format_class_names, iter_row_slices
from paronym.knn.training_set import TrainingSet, read_sample_weights
from paronym.nodes import Nodes
from paronym.pairs import TOLERANCE, Pairs, compute_ranks, concat_ranges, merge_k_nearest

FixedWeightScheme = Literal["uniform", "distance"]
WeightScheme = Literal["auto", FixedWeightScheme]

DOMINANT_WEIGHT = 1e100  # Large enough to make any other weight negligible.


@dataclass(frozen=True)
class Weighting:
    """Neighbor weights, relative to a weight of 1 for the prior. Saved models store these fields.

    probabilities ∝ prior + strength · Σ weight(distance) · shares + exact · Σ shares at distance 0
    """

    k: int | None
    weights: WeightScheme
    strength: float = DOMINANT_WEIGHT
    exact: float = DOMINANT_WEIGHT
    decay: float = 0.0  # With weights="auto", a weight is exp(-decay · distance).
    sharpness: float = 1.0  # A factor on the prior's logits.
    damping: float = 0.0  # At 0, a neighbor's vote is proportional to its weight; at 1, it is independent of it.

    @classmethod
    def from_scheme(cls, k: int | None, weights: WeightScheme) -> Self:
        """Use the prior only if there is no neighbor. Exact matches dominate, unless `weights` is "uniform"."""
        return cls(k, weights, exact=DOMINANT_WEIGHT if weights == "uniform" else DOMINANT_WEIGHT**2)

    def compute_weights(self, pairs: Pairs, training: TrainingSet) -> np.ndarray:
        """Compute the multiplier for the votes of each pair's target."""
        distances = pairs.distance
        if self.weights == "distance":
            weights = 1 / np.maximum(distances, TOLERANCE)
        else:
            weights = np.exp(-np.minimum(self.decay * distances, 100))
        if self.damping:
            weights /= np.maximum(training.node_weights[pairs.target], 1e-12) ** self.damping
        return np.where(distances <= TOLERANCE, self.exact, self.strength * weights)


class QueryRows(NamedTuple):
    """Rows to predict. Their nodes are the sources of pairs, whose targets are nodes of the training set."""

    training: TrainingSet
    sources: np.ndarray  # Each row's node, or `source_count` if it has no value.
    source_count: int
    left_out: np.ndarray | None = None  # In leave-one-out, the indices of these rows in the training set.

    @classmethod
    def from_queries(cls, training: TrainingSet, queries: Nodes) -> Self:
        return cls(training, queries.get_row_node_array(), len(queries))

    @classmethod
    def from_training_rows(cls, training: TrainingSet, rows: np.ndarray) -> Self:
        """Select training rows for leave-one-out prediction."""
        return cls(training, training.nodes.get_row_node_array()[rows], len(training.nodes), rows)

    def select_k_nearest(self, pairs: Pairs, k: int | None) -> Pairs:
        """Select the pairs that contain each source's `k` nearest rows, including ties with the kth."""
        if k is None:
            return pairs
        counts = self.training.counts
        ranks = compute_ranks(pairs, counts[pairs.target], "all")
        if self.left_out is not None:  # The other rows of the source's own node come first.
            duplicate_counts = (counts[pairs.source] - 1).clip(0)
            ranks += np.where(pairs.distance > TOLERANCE, duplicate_counts, 0)
        return pairs.select_rows(ranks < k)

    def are_unseen(self, pairs: Pairs) -> np.ndarray:
        """Return a mask of the rows whose value is non-null and occurs in no other training row."""
        is_seen = np.isin(self.sources, pairs.source[pairs.distance <= TOLERANCE])
        has_value = self.sources < self.source_count
        if self.left_out is not None:
            is_seen[has_value] |= self.training.counts[self.sources[has_value]] > 1
        return has_value & ~is_seen

    def iter_batches(self, pairs: Pairs) -> Iterator[tuple[slice, Self, Pairs]]:
        """Yield batches of rows with their pairs. `pairs` must be sorted by source."""
        sizes = np.bincount(pairs.source, minlength=self.source_count + 1)
        starts = np.cumsum(sizes) - sizes
        for rows in iter_row_slices(len(self.sources), len(self.training.classes)):
            left_out = None if self.left_out is None else self.left_out[rows]
            batch = self._replace(sources=self.sources[rows], left_out=left_out)
            sources = np.unique(batch.sources)
            yield rows, batch, pairs.select_rows(concat_ranges(starts[sources], sizes[sources]))

    def compute_probabilities(
        self, parts: Iterable[Pairs], weighting: Weighting, logits: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute class probabilities. If k is set, each source's pairs must be contiguous and sorted by distance."""
        result = self._sum_neighbor_votes(parts, weighting)
        for rows in iter_row_slices(*result.shape):
            self._convert_to_probabilities(result[rows], rows, weighting, None if logits is None else logits[rows])
        return result

    def _sum_neighbor_votes(self, parts: Iterable[Pairs], weighting: Weighting) -> np.ndarray:
        """Sum the weighted votes per class once for each source, and expand them to its rows."""
        training = self.training
        sources, row_indices = np.unique(self.sources, return_inverse=True)
        source_indices = np.full(self.source_count + 1, -1)
        source_indices[sources] = np.arange(len(sources))
        votes = np.zeros((len(sources), len(training.classes)))
        for part in parts:
            pairs = self.select_k_nearest(part, weighting.k)
            entries = weighting.compute_weights(pairs, training), (source_indices[pairs.source], pairs.target)
            weights = sparse.csr_array(entries, shape=(len(sources), len(training.nodes)))
            votes += (weights @ training.node_votes).toarray()
        return votes[row_indices]

    def _convert_to_probabilities(
        self, votes: np.ndarray, rows: slice, weighting: Weighting, logits: np.ndarray | None
    ) -> None:
        """Add the prior and, in leave-one-out, the votes of rows with the same value; then normalize in place."""
        training, sources = self.training, self.sources[rows]
        has_value = sources < self.source_count
        prior = training.class_totals[None]
        if self.left_out is not None:
            row_votes = training.row_votes[self.left_out[rows]].toarray()
            prior = _subtract_votes(prior, row_votes)
            duplicate_votes = _subtract_votes(training.node_votes[sources[has_value]].toarray(), row_votes[has_value])
            votes[has_value] += weighting.exact * duplicate_votes
        if logits is not None:
            ngram_prior = np.exp(weighting.sharpness * (logits - logits.max(axis=1, keepdims=True)))
            prior = np.where(has_value[:, None], ngram_prior, prior)
        prior = prior + 1e-300
        votes += prior / prior.sum(axis=1, keepdims=True)
        votes /= votes.sum(axis=1, keepdims=True)
        np.putmask(votes, votes < 1e-40, 0.0)  # Flush the residue left by `DOMINANT_WEIGHT`.


def _subtract_votes(totals: np.ndarray, row_votes: np.ndarray) -> np.ndarray:
    """Subtract `row_votes` from `totals`, flushing rounding residue to 0."""
    difference = totals - row_votes
    return np.where(difference > 1e-12 * totals, difference, 0.0)


def vote(
    edges: Edges,
    y: LabelsLike,
    *,
    k: int | None = None,
    weights: FixedWeightScheme = "uniform",
    sample_weight: ColumnLike | None = None,
) -> pl.DataFrame:
    """Predict each row's class from precomputed edges, without a new search.

    Between two tables, the left rows are predicted from the right ones. Within one table, each row is
    predicted from all the others.

    Parameters
    ----------
    edges : Edges
        From `pn.edges` or `pn.read_edges`. They are streamed in parts.
    y : column or table
        A label for each row, or a column of shares for each class. Between two tables, for the right rows.
    k : int, optional
        The number of nearest rows that vote, including ties with the kth. Defaults to `edges.k`; if that
        is None, every pair votes.
    weights : "uniform" or "distance"
        The weight of a vote: constant, or 1 / distance.
    sample_weight : column, optional
        The weight of each labeled row's vote.

    Returns
    -------
    polars.DataFrame
        Each row's probabilities, with a column for each class. A row with no neighbor gets the overall distribution.

    Examples
    --------
    >>> import paronym as pn
    >>> edges = pn.edges({"name": ["Anna", "Anne", "Hanna"]}, measure="levenshtein", k=1)
    >>> pn.vote(edges, ["x", "y", "y"]).rows()
    [(0.0, 1.0), (1.0, 0.0), (1.0, 0.0)]
    """
    check_choice("weights", weights, get_args(FixedWeightScheme))
    if k is None:
        k = edges.k
    else:
        check_positive_int("k", k)
        if edges.k is not None and k > edges.k:
            raise InvalidParameterError(f"k={k} exceeds edges.k={edges.k}; decrease k or recompute the edges")
    truth = GroundTruth.from_labels(y, len(edges.targets.row_nodes))
    training = TrainingSet.from_ground_truth(edges.targets, truth, read_sample_weights(sample_weight, truth))
    if edges.k is not None and not training.counts.all():
        raise InvalidDataError(
            f"y has unlabeled values, which count toward edges.k={edges.k}; drop those rows and recompute the edges"
        )

    if edges.targets is edges.sources:
        rows = QueryRows.from_training_rows(training, np.arange(len(edges.sources.row_nodes)))
    else:
        rows = QueryRows.from_queries(training, edges.sources)
    parts: Iterable[Pairs] = edges.both_ways()
    if k is not None and edges.k is None:
        parts = [merge_k_nearest(parts, k, "all", training.counts)]
    training.check_output_memory(len(rows.sources), copies=2)  # One matrix per node, and one per row.
    probabilities = rows.compute_probabilities(parts, Weighting.from_scheme(k, weights))
    return pl.DataFrame(probabilities, format_class_names(training.classes), orient="row")
