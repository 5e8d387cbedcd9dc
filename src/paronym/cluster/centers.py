"""Medoids for DBSCAN and linkage clusters, since those algorithms compute none."""

from typing import NamedTuple

import numpy as np

from paronym.cluster.partition import NOISE, Partition
from paronym.cluster.priority_sampling import draw_priorities, sample_by_weight
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph
from paronym.measures.access_methods import PairFilter
from paronym.pairs import Pairs, compute_ranks, mark_run_starts
from paronym.search.blocks import Blocks

MEDOID_SAMPLE_SIZE = 256  # A larger cluster's medoid is that of a weighted sample.


class ClusterCenters(NamedTuple):
    medoids: np.ndarray  # One node per cluster.
    distances: np.ndarray  # From each node to its medoid; NaN for noise.


def compute_centers(source: Graph, partition: Partition) -> ClusterCenters:
    if partition.medoids is not None and partition.distances is not None:
        return ClusterCenters(partition.medoids, partition.distances)
    labels = partition.labels
    medoids = _find_cluster_medoids(source, labels, _sample_members(source.sources.weights, labels))
    members = _sort_by_cluster(np.flatnonzero(labels != NOISE), labels)
    distances = np.full(len(labels), np.nan)
    distances[members] = source.scorer.score_pairs(medoids[labels[members]], members)
    return ClusterCenters(medoids, distances)


def find_medoid(source: Graph, nodes: np.ndarray, weights: np.ndarray) -> int:
    """Return the weighted medoid of `nodes`."""
    sample, sample_weights = sample_by_weight(weights + 1e-300, MEDOID_SAMPLE_SIZE, seed=0)
    return nodes[sample][(get_distance_submatrix(source, nodes[sample]) @ sample_weights).argmin()]


def _sample_members(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Draw a priority sample of each cluster, grouped by cluster."""
    order = np.lexsort((-draw_priorities(weights, np.random.default_rng(0)), labels))
    ranks = compute_ranks(Pairs(labels[order], order, order), None)
    sample = order[(ranks < MEDOID_SAMPLE_SIZE) & (labels[order] != NOISE)]
    return _sort_by_cluster(np.sort(sample).astype(np.uint32), labels)


def _find_cluster_medoids(source: Graph, labels: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return, per cluster, the member of `nodes` with the minimum weighted sum of distances to the others."""
    weights = source.sources.weights
    block_ids = np.zeros(len(labels), np.uint32)
    pair_filter = PairFilter(block_ids, block_ids, is_self_join=True)
    clusters = Blocks.from_labels(nodes, labels[nodes], nodes, labels[nodes])
    sums = np.zeros(len(labels))
    for a, b, distance in clusters.score_candidates(source.scorer, pair_filter, np.full(len(labels), np.inf)):
        np.add.at(sums, a, distance * weights[b])
        np.add.at(sums, b, distance * weights[a])
    ranked = nodes[np.lexsort((sums[nodes].round(9), labels[nodes]))]
    return ranked[mark_run_starts(labels[ranked])]


def _sort_by_cluster(nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return nodes[np.argsort(labels[nodes], kind="stable")]
