"""The raw results of clustering algorithms: flat partitions and merge trees."""

from typing import NamedTuple, Self

import numpy as np

from paronym.errors import InvalidParameterError
from paronym.nodes.row_labels import rank_by_size
from paronym.pairs import Pairs

NOISE = -1


class Partition(NamedTuple):
    """A label per node. Only k-medoids sets `medoids`, `distances` and `cost`."""

    labels: np.ndarray
    tied: np.ndarray  # Whether another cluster is equally near.
    medoids: np.ndarray | None = None
    distances: np.ndarray | None = None  # To the medoid; NaN for noise.
    cost: float | None = None
    k: int | None = None  # The requested cluster count, if any.

    def sort_clusters_by_size(self, weights: np.ndarray) -> Self:
        """Renumber the clusters from 0 by descending weight, breaking ties by first node."""
        is_member = self.labels != NOISE
        old_labels, first_node, cluster = np.unique(self.labels[is_member], return_index=True, return_inverse=True)
        ranks = rank_by_size(np.bincount(cluster, weights[is_member]), first_node)
        labels = np.full(len(is_member), NOISE)
        labels[is_member] = ranks[cluster]
        medoids = None if self.medoids is None else self.medoids[old_labels[np.argsort(ranks)]]
        return self._replace(labels=labels, medoids=medoids)


class Tree(NamedTuple):
    """The merges of a linkage in ascending order of height, over all nodes or a sample."""

    merges: Pairs  # A leaf of each of the two clusters, and the height.
    leaves: np.ndarray  # Each leaf's node.
    weights: np.ndarray  # Each leaf's sampling weight.


def check_cluster_count(k: int, node_count: int) -> None:
    if k > node_count:
        raise InvalidParameterError(f"k={k} exceeds the {node_count:,} distinct values; decrease k")


def compute_weight_share(weights: np.ndarray, mask: np.ndarray) -> float:
    return float(weights[mask].sum() / (weights.sum() or 1))
