"""Cluster quality indices, named as in WeightedCluster (Studer, 2013)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy import sparse

from paronym.cluster.labeled_points import LabeledPoints, are_frequency_weights, read_row_labels
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph
from paronym.pairs import mark_run_starts

QualityIndices = dict[str, float | None]

QUALITY_INDEX_NAMES = ("PBC", "HG", "HGSD", "ASW", "ASWw", "CH", "R2", "CHsq", "R2sq", "HC")
COUNT_BASED_INDICES = ("ASW", "CH", "CHsq")  # These subtract 1 or k from a weight, so they require row counts.
DEFAULT_QUALITY_SAMPLE_SIZE = 3_000


@dataclass(frozen=True)
class DistanceSample:
    """The distance matrix of a sample of points, on which any labeling can be scored."""

    distances: np.ndarray
    weights: np.ndarray  # Sampling weights, which are at least `original_weights`.
    original_weights: np.ndarray
    has_counts: bool

    @classmethod
    def from_nodes(cls, graph: Graph, nodes: np.ndarray, weights: np.ndarray, original_weights: np.ndarray) -> Self:
        has_counts = are_frequency_weights(graph.sources.row_weights)
        return cls(get_distance_submatrix(graph, nodes), weights, original_weights, has_counts)

    def select_points(self, mask: np.ndarray) -> DistanceSample:
        if mask.all():
            return self
        distances = self.distances[np.ix_(mask, mask)]
        return DistanceSample(distances, self.weights[mask], self.original_weights[mask], self.has_counts)

    def compute_indices(self, labels: np.ndarray) -> QualityIndices:
        indices = self.compute_separation(labels)
        if len(np.unique(labels)) > 1:
            indices |= _compute_concordance(*self._sorted_pairs.sum_weights_by_distance(labels))
        return indices

    def compute_separation(self, labels: np.ndarray) -> QualityIndices:
        """Compute the indices that do not require sorting the pairs. The others are None."""
        indices: QualityIndices = dict.fromkeys(QUALITY_INDEX_NAMES)
        if len(np.unique(labels)) > 1:
            indices |= _compute_separation(self.distances, labels, self.weights, self.original_weights)
        return indices if self.has_counts else indices | dict.fromkeys(COUNT_BASED_INDICES)

    @cached_property
    def _sorted_pairs(self) -> SortedPairs:
        return SortedPairs(self.distances, self.weights)


def compute_quality(graph: Graph, labels: object, sample_size: int, seed: int) -> QualityIndices:
    points = LabeledPoints.from_labels(graph.sources, read_row_labels(graph.sources, labels))
    indices, weights = sample_by_weight(points.weights, sample_size, seed)
    sample = DistanceSample.from_nodes(graph, points.nodes[indices], weights, points.weights[indices])
    is_estimated = len(indices) < int(np.count_nonzero(points.weights))
    return sample.compute_indices(points.label_codes[indices]) | {"estimated": is_estimated}


def _compute_separation(
    distances: np.ndarray, labels: np.ndarray, weights: np.ndarray, original_weights: np.ndarray
) -> QualityIndices:
    labels = np.unique(labels, return_inverse=True)[1]
    membership = sparse.csr_array((weights, (labels, np.arange(len(labels)))))
    with np.errstate(all="ignore"):
        sums = membership @ distances  # From each cluster to each point.
        indices: dict[str, float] = {}
        indices["R2"], indices["CH"] = _compute_r2_and_ch(sums, labels, weights)
        indices["R2sq"], indices["CHsq"] = _compute_r2_and_ch(membership @ distances**2, labels, weights)
        sizes = np.bincount(labels, weights)
        peer_weights = sizes[labels] - weights + original_weights
        indices["ASW"] = compute_silhouette_widths(sums, labels, sizes, peer_weights - 1) @ weights / weights.sum()
        indices["ASWw"] = compute_silhouette_widths(sums, labels, sizes, peer_weights) @ weights / weights.sum()
    return _replace_non_finite(indices)


def _compute_r2_and_ch(sums: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the between-cluster share of the discrepancy, and the Calinski-Harabasz index."""
    sizes, total, k = np.bincount(labels, weights), weights.sum(), len(sums)
    to_own_cluster = sums[labels, np.arange(len(labels))]
    within = (weights / sizes[labels] * to_own_cluster).sum() / 2
    overall = sums.sum(axis=0) @ (weights / total) / 2
    return 1 - within / overall, (overall - within) / (k - 1) / (within / (total - k))


def compute_silhouette_widths(
    sums: np.ndarray, labels: np.ndarray, sizes: np.ndarray, peer_weights: np.ndarray
) -> np.ndarray:
    """Compute each point's silhouette width from `sums`, the weighted sums of its distances to each cluster.

    `peer_weights` is the weight over which a point's distance to its own cluster is averaged.
    """
    own_cluster = (labels, np.arange(len(labels)))
    to_own = sums[own_cluster] / peer_weights
    means = sums / sizes[:, None]
    means[own_cluster] = np.inf
    to_neighbor = means.min(axis=0)
    width = np.nan_to_num((to_neighbor - to_own) / np.maximum(to_own, to_neighbor))
    # By convention, a singleton has a silhouette width of 0.
    return np.where(peer_weights > 0, width, 0)


def _compute_concordance(distances: np.ndarray, within: np.ndarray, between: np.ndarray) -> QualityIndices:
    """Compute the indices that compare within-cluster to between-cluster distances, over ordered pairs."""
    totals, within_total, between_total = within + between, within.sum(), between.sum()

    def sum_extreme_distances(direction: int) -> float:
        """Return the sum of within-cluster distances if they were the smallest (1) or the largest (-1)."""
        cumulative_weights = np.minimum(np.cumsum(totals[::direction]), within_total)
        return np.diff(cumulative_weights, prepend=0) @ distances[::direction]

    concordant = between @ (np.cumsum(within) - within)
    discordant = within @ (np.cumsum(between) - between)
    tied = within @ between / 2
    mean = np.average(distances, weights=totals)
    deviation = np.sqrt(np.average((distances - mean) ** 2, weights=totals))
    gap = between @ distances / between_total - within @ distances / within_total
    min_sum, max_sum = sum_extreme_distances(1), sum_extreme_distances(-1)
    with np.errstate(all="ignore"):
        indices = {
            "PBC": gap * np.sqrt(within_total * between_total) / (within_total + between_total) / deviation,
            "HG": (concordant - discordant) / (concordant + discordant),
            "HGSD": (concordant - discordant) / (concordant + discordant + tied),
            "HC": (within @ distances - min_sum) / (max_sum - min_sum),
        }
    return _replace_non_finite(indices)


class SortedPairs:
    """All pairs sorted by distance. Sorting dominates the cost, and is shared by all labelings."""

    def __init__(self, distances: np.ndarray, weights: np.ndarray) -> None:
        weights = weights / weights.max()  # Only ratios matter, and a product of four weights could overflow.
        i, j = np.triu_indices(len(weights))
        distance = distances[i, j].round(10)
        order = np.argsort(distance)
        self.i, self.j = i[order], j[order]
        self.weights = weights[self.i] * weights[self.j] * np.where(self.i == self.j, 1, 2)
        self.starts = np.flatnonzero(mark_run_starts(distance[order]))
        self.unique_distances = distance[order[self.starts]]

    def sum_weights_by_distance(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distinct distances, and the within-cluster and between-cluster pair weight at each."""
        is_within = labels[self.i] == labels[self.j]
        within = np.add.reduceat(np.where(is_within, self.weights, 0), self.starts)
        between = np.add.reduceat(np.where(is_within, 0, self.weights), self.starts)
        return self.unique_distances, within, between


def _replace_non_finite(indices: dict[str, float]) -> QualityIndices:
    return {name: float(value) if np.isfinite(value) else None for name, value in indices.items()}
