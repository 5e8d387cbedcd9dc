"""The scores that select the best k, and the summary that warns of a poor clustering."""

import numpy as np
import polars as pl

from paronym.cluster.partition import NOISE, Partition, compute_weight_share
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.cluster.validation.quality_indices import QUALITY_INDEX_NAMES, DistanceSample
from paronym.graph.edges import Graph
from paronym.measures import Texts
from paronym.nodes import Nodes

SILHOUETTE_SAMPLE_SIZE = 2_000
WEAK_SILHOUETTE_THRESHOLD = 0.25
LENGTH_VARIANCE_THRESHOLD = 0.5


class PartitionEvaluator:
    """Scores several partitions on one sample, so that every k is compared on the same rows."""

    def __init__(self, source: Graph, partitions: list[Partition], seed: int) -> None:
        self.partitions, self.weights = partitions, source.sources.weights
        is_member = np.array([partition.labels != NOISE for partition in partitions])
        member_weights = np.where(is_member.any(axis=0), self.weights, 0)
        self.nodes, weights = sample_by_weight(member_weights, SILHOUETTE_SAMPLE_SIZE, seed)
        self.is_estimated = len(self.nodes) < int(np.count_nonzero(member_weights))
        self.sample = DistanceSample.from_nodes(source, self.nodes, weights, self.weights[self.nodes])
        self.is_always_member = np.asarray(is_member[:, self.nodes].all(axis=0))

    def compute_scores(self) -> pl.DataFrame:
        """Score each partition. Noise has a silhouette of 0, and CH excludes the rows that are noise for any k."""
        rows, common = [], self.sample.select_points(self.is_always_member)
        for partition in self.partitions:
            labels = partition.labels[self.nodes]
            coverage = compute_weight_share(self.weights, partition.labels != NOISE)
            is_member = labels != NOISE
            member_indices = common_indices = self.sample.select_points(is_member).compute_separation(labels[is_member])
            if (self.is_always_member != is_member).any():
                common_indices = common.compute_separation(labels[self.is_always_member])
            silhouette = member_indices["ASW" if self.sample.has_counts else "ASWw"]
            rows.append((coverage, silhouette and silhouette * coverage, common_indices["CH"]))
        return pl.DataFrame(rows, dict.fromkeys(("coverage", "silhouette", "CH"), float), orient="row")

    def compute_indices(self) -> pl.DataFrame:
        common, nodes = self.sample.select_points(self.is_always_member), self.nodes[self.is_always_member]
        rows = [common.compute_indices(partition.labels[nodes]) for partition in self.partitions]
        return pl.DataFrame(rows, dict.fromkeys(QUALITY_INDEX_NAMES, float)).with_columns(estimated=self.is_estimated)


def compute_length_r2(nodes: Nodes, labels: np.ndarray) -> float | None:
    """Return the between-cluster share of the variance of sequence lengths, or None for other values."""
    sequences = [column for column in nodes.columns if isinstance(column, Texts) and column.states is not None]
    is_member = (labels != NOISE) & (nodes.weights > 0)
    if not sequences or not is_member.any():
        return None
    lengths, weights, labels = sequences[0].lengths[is_member], nodes.weights[is_member], labels[is_member]
    if lengths.min() == lengths.max():
        return 0.0
    deviations = lengths - np.average(lengths, weights=weights)
    means = np.bincount(labels, weights * deviations)[labels] / np.bincount(labels, weights)[labels]
    return float(weights @ means**2 / (weights @ deviations**2))


def describe_partition(
    partition: Partition, weights: np.ndarray, scores: pl.DataFrame, selected_index: int, length_r2: float | None
) -> list[str]:
    noise = compute_weight_share(weights, partition.labels == NOISE)
    tied = compute_weight_share(weights, partition.tied)
    largest = compute_weight_share(weights, partition.labels == 0)
    lines = [f"noise {noise:.0%}, ties {tied:.0%}, largest cluster {largest:.0%}"]
    silhouette, ks = scores["silhouette"][selected_index], scores["k"]
    if silhouette is not None:
        lines.append(f"silhouette {silhouette:.3f}")
        if silhouette < WEAK_SILHOUETTE_THRESHOLD:
            lines[-1] += f", under {WEAK_SILHOUETTE_THRESHOLD}: the clusters are weak"
        if len(ks) > 1 and selected_index == scores["silhouette"].arg_max() and selected_index in (0, len(ks) - 1):
            lines.append(f"the best k is at an end of the range tried, {ks[0]} to {ks[-1]}")
    if length_r2 is not None and length_r2 > LENGTH_VARIANCE_THRESHOLD:
        lines.append(f"the clusters differ mostly in length, of whose variance they explain {length_r2:.0%}")
    return lines
