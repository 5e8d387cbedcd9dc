"""Clusterwise bootstrap stability (Hennig, 2007)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from paronym.cluster.partition import NOISE, Partition
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.errors import check_positive_int, check_seed
from paronym.graph import Edges
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph
from paronym.graph.precomputed import build_precomputed_graph
from paronym.pairs import Pairs

STABILITY_SAMPLE_SIZE = 2_000
DISSOLUTION_THRESHOLD = 0.5


def compute_bootstrap_stability(
    source: Graph, partition: Partition, refit: Callable[..., Any], resamples: int, seed: int
) -> pl.DataFrame:
    """Recluster each resample with `refit`, which returns a `Clustering` and receives `k` if `partition` has one."""
    check_positive_int("resamples", resamples)
    check_seed(seed)
    sample_size = len(source.sources) if isinstance(source, Edges) else STABILITY_SAMPLE_SIZE
    nodes, weights = sample_by_weight(source.sources.weights, sample_size, seed)
    matrix = None if isinstance(source, Edges) else get_distance_submatrix(source, nodes)
    counts, rng = source.sources.row_counts[nodes], np.random.default_rng(seed)
    clusters = pl.DataFrame({"cluster": np.arange(partition.labels.max(initial=NOISE) + 1)})
    if clusters.is_empty():
        return clusters.with_columns(jaccard=0.0, dissolved=0.0, estimated=False)

    matches = []
    for _ in range(resamples):
        resample_weights = weights * rng.multinomial(counts.sum(), counts / counts.sum()) / counts
        drawn = np.flatnonzero(resample_weights)
        if matrix is None:
            assert isinstance(source, Edges)
            resample: Graph = _build_induced_subgraph(source, nodes[drawn], resample_weights[drawn])
        else:
            resample = build_precomputed_graph(matrix[np.ix_(drawn, drawn)], resample_weights[drawn])
        clustering = refit(resample) if partition.k is None else refit(resample, k=min(partition.k, len(drawn)))
        original_labels = partition.labels[nodes[drawn]]
        matches.append(_compute_max_jaccard(original_labels, clustering.node_labels, resample_weights[drawn]))

    is_dissolved = pl.col("jaccard") <= DISSOLUTION_THRESHOLD
    means = pl.concat(matches).group_by("cluster").agg(pl.mean("jaccard"), dissolved=is_dissolved.mean())
    is_estimated = len(nodes) < int(np.count_nonzero(source.sources.weights))
    return clusters.join(means, on="cluster", how="left", maintain_order="left").with_columns(estimated=is_estimated)


def _build_induced_subgraph(edges: Edges, nodes: np.ndarray, weights: np.ndarray) -> Edges:
    new_ids = np.full(len(edges.sources), -1)
    new_ids[nodes] = np.arange(len(nodes))
    parts = []
    for pairs in edges.batches():
        source, target, distance = pairs.select_rows((new_ids[pairs.source] >= 0) & (new_ids[pairs.target] >= 0))
        parts.append(Pairs(new_ids[source].astype(np.uint32), new_ids[target].astype(np.uint32), distance))
    subset = replace(edges.sources.take_subset(nodes), weights=weights, row_weights=pl.Series(weights))
    return replace(edges, sources=subset, targets=subset, parts=parts, count=sum(len(part.source) for part in parts))


def _compute_max_jaccard(original_labels: np.ndarray, resample_labels: np.ndarray, weights: np.ndarray) -> pl.DataFrame:
    """Return each original cluster's maximum Jaccard index with a cluster of the resample."""
    rows = pl.DataFrame({"cluster": original_labels, "new": resample_labels, "weight": weights})
    overlaps = rows.group_by("cluster", "new").agg(pl.sum("weight"))
    intersection = pl.col("weight")
    union = intersection.sum().over("cluster") + intersection.sum().over("new") - intersection
    scored = overlaps.with_columns(jaccard=pl.when(pl.col("new") != NOISE).then(intersection / union).otherwise(0.0))
    return scored.filter(pl.col("cluster") != NOISE).group_by("cluster").agg(pl.max("jaccard").round(12))
