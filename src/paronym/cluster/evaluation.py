"""`pn.quality` and `pn.silhouettes`: internal validation of a clustering, or of any row labels."""

import numpy as np
import polars as pl
lazy from scipy import sparse

from paronym.cluster.labeled_points import LabeledPoints, read_row_labels
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.cluster.result import Clustering, resolve_graph_and_labels
from paronym.cluster.validation.quality_indices import (
    DEFAULT_QUALITY_SAMPLE_SIZE,
    QualityIndices,
    compute_quality,
    compute_silhouette_widths,
)
from paronym.errors import InvalidDataError
from paronym.graph.all_pairs import get_distance_submatrix
from paronym.graph.edges import Graph, require_single_table
from paronym.io.interchange import ColumnLike
from paronym.options import add_option_docs

MAX_SILHOUETTE_DISTANCES, SILHOUETTE_BATCH_CELLS = 100_000_000, 4_000_000
MIN_CLUSTER_SAMPLE_SIZE = 20


@add_option_docs
def quality(
    source: Graph, labels: Clustering | ColumnLike, *, sample: int = DEFAULT_QUALITY_SAMPLE_SIZE, seed: int = 0
) -> QualityIndices:
    """Compute WeightedCluster's cluster quality indices for a labeling of the rows.

    Parameters
    ----------
    source : Edges or AllPairs
        The table's nodes. Distances that are absent from edges are computed.
    labels : Clustering or column
        A label for each row. Noise (-1) and nulls are excluded.
    sample : int
        With more distinct values than this, the indices are estimated from a sample of this size.
    {shared}

    Returns
    -------
    dict
        `ASW` and `ASWw` (the mean silhouette, with weights as counts of rows and as shares), `PBC` (the
        point-biserial correlation), `HG` and `HGSD` (Hubert's gamma and Somers' D), `HC` (Hubert's C, the only
        one for which lower is better), `R2` (the between-cluster share of discrepancy), `CH` (Calinski and
        Harabasz), and `R2sq` and `CHsq` on squared distances. An index is None where it is undefined, as for
        one cluster, or for `ASW`, `CH` and `CHsq` where the weights are shares of a total.
        `estimated` says whether a sample was used.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"]}, measure="levenshtein")
    >>> round(pn.quality(pairs, [0, 0, 1, 1])["ASW"], 2)
    0.71
    """
    return compute_quality(require_single_table(source, "quality"), labels, sample, seed)


@add_option_docs
def silhouettes(
    source: Graph | Clustering, labels: Clustering | ColumnLike | None = None, *, seed: int = 0
) -> pl.DataFrame:
    """Compute each row's silhouette width: near 1 deep inside its cluster, and negative if nearer to another.

    Parameters
    ----------
    source : Clustering, Edges or AllPairs
        A clustering, or the nodes that `labels` refers to. Distances that are absent from edges are computed.
    labels : Clustering or column, optional
        A label for each row. Noise (-1) and nulls get no silhouette.
    {shared}

    Returns
    -------
    polars.DataFrame
        Each row's `cluster` and `silhouette`, whose weighted mean is the `ASWw` of `pn.quality`. With over 10,000
        distinct values, each is compared with a sample of every cluster, and `estimated` is true.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"]}, measure="levenshtein")
    >>> pn.silhouettes(pn.kmedoids(pairs, k=2))["silhouette"].round(2).to_list()
    [0.83, 0.88, 0.86, 0.86]
    """
    graph, labels = resolve_graph_and_labels(source, labels, "silhouettes")
    column = read_row_labels(graph.sources, labels) if labels is not None else None
    if column is None or column.drop_nulls().n_unique() < 2:
        raise InvalidDataError("silhouettes requires labels with at least 2 clusters")
    points = LabeledPoints.from_labels(graph.sources, column)
    clusters, weights = points.label_codes, points.weights + 1e-300
    sample, sample_weights = _sample_per_cluster(clusters, weights, seed)
    members = sparse.csr_array((sample_weights, (clusters[sample], np.arange(len(sample)))))
    sizes = members.sum(axis=1)

    widths = []
    for batch in np.array_split(np.arange(len(clusters)), len(clusters) * len(sample) // SILHOUETTE_BATCH_CELLS + 1):
        sums = members @ get_distance_submatrix(graph, points.nodes[sample], points.nodes[batch])
        with np.errstate(all="ignore"):
            widths.append(compute_silhouette_widths(sums, clusters[batch], sizes, sizes[clusters[batch]]))
    point_widths = pl.DataFrame({"node": points.nodes, "cluster": points.labels, "silhouette": np.concatenate(widths)})
    rows = pl.DataFrame({"node": graph.sources.row_nodes, "cluster": column})
    rows = rows.join(point_widths, on=["node", "cluster"], how="left", maintain_order="left")
    return rows.drop("node").with_columns(estimated=len(sample) < len(clusters))


def _sample_per_cluster(clusters: np.ndarray, weights: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw a stratified priority sample, and return its point indices and sampling weights."""
    sampling_rate, samples, sample_weights = MAX_SILHOUETTE_DISTANCES / len(clusters) ** 2, [], []
    for members in np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1]):
        size = max(int(sampling_rate * len(members)), MIN_CLUSTER_SAMPLE_SIZE)
        indices, member_weights = sample_by_weight(weights[members], size, seed)
        samples.append(members[indices])
        sample_weights.append(member_weights)
    return np.concatenate(samples), np.concatenate(sample_weights)
