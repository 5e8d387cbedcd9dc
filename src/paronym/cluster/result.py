"""`Clustering`: the result type of every clustering algorithm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

import numpy as np
import polars as pl

from paronym.cluster.assignment import assign_rows, get_member_radius, read_new_values
from paronym.cluster.centers import ClusterCenters, compute_centers
from paronym.cluster.covariates import compute_crosstab
from paronym.cluster.partition import NOISE, Partition, Tree
from paronym.cluster.validation.quality_indices import DEFAULT_QUALITY_SAMPLE_SIZE, QualityIndices, compute_quality
from paronym.cluster.validation.scores import PartitionEvaluator, compute_length_r2, describe_partition
from paronym.cluster.validation.stability import compute_bootstrap_stability
from paronym.errors import InvalidParameterError
from paronym.graph.edges import Graph, require_single_table
from paronym.io.interchange import ColumnLike
from paronym.options import add_option_docs
from paronym.tables import On, TableLike


@dataclass(eq=False, repr=False)
class Clustering:
    """Clusters, numbered from 0 by descending size, as returned by `pn.kmedoids`, `pn.dbscan` and `pn.linkage`.

    Attributes
    ----------
    source : Edges or AllPairs
        The clustered graph.
    method : str
        The algorithm's name, such as "k-medoids".
    tried : list
        The partition for each k. The one with the best silhouette is selected.
    seed : int
        The seed of the sample on which `scores` is computed.
    radius : float or None
        The distance up to which the edges were read, if one was specified.
    again : callable
        The algorithm with its parameters bound, which `stability` runs on resamples.
    tree : Tree or None
        The merges of a linkage on all pairs, for `pn.charts.dendrogram`.
    chosen_k : int or None
        The k selected by `at`, overriding the best.
    """

    source: Graph
    method: str
    tried: list[Partition]
    seed: int = 0
    radius: float | None = None
    again: Callable[..., Clustering] | None = None
    tree: Tree | None = None
    chosen_k: int | None = None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self._partition.labels.max(initial=NOISE)) + 1

    @property
    def node_labels(self) -> np.ndarray:
        """Each node's cluster, or -1 for noise."""
        return self._partition.labels

    @cached_property
    def labels(self) -> pl.Series:
        """Each input row's cluster, which is -1 for noise, and null for a row with no value."""
        return self.source.sources.expand_to_rows(self.node_labels, "cluster")

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each input row's `cluster`, its `distance` to the medoid, and `tied` if another cluster is equally near."""
        nodes = self.source.sources
        distance = nodes.expand_to_rows(self._centers.distances, "distance").fill_nan(None)
        return pl.DataFrame([self.labels, distance, nodes.expand_to_rows(self._partition.tied, "tied")])

    @property
    def medoids(self) -> np.ndarray:
        """Each cluster's medoid (its most central value), as a node index."""
        return self._centers.medoids

    @property
    def medoid_rows(self) -> np.ndarray:
        """Each cluster's medoid, as the 0-based index of its first row in the input."""
        return self.source.sources.find_representative_rows()[self.medoids].astype(np.int64)

    @property
    def explained_by_length(self) -> float | None:
        """For sequences, the share of the variance of their lengths that lies between the clusters."""
        return compute_length_r2(self.source.sources, self.node_labels)

    @property
    def cost(self) -> float:
        """The weighted sum of distances to the medoids."""
        if self._partition.cost is not None:
            return self._partition.cost
        return float(np.nan_to_num(self._centers.distances) @ self.source.sources.weights)

    @cached_property
    def clusters(self) -> pl.DataFrame:
        """Each `cluster`, with its `medoid`, `size` in weight, `n_values`, and `members` from the medoid outward."""
        spellings = self.source.sources.get_spellings(self.ranked)
        members = pl.DataFrame({"cluster": self.node_labels[self.ranked], "members": spellings})
        by_cluster = members.group_by("cluster", maintain_order=True).agg("members")
        return self.sizes.with_columns(by_cluster["members"])

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """`clusters` without the members, which can be millions."""
        nodes = self.source.sources
        is_member = self.node_labels != NOISE
        labels = self.node_labels[is_member]
        sizes = np.bincount(labels, nodes.weights[is_member]).astype(nodes.weights.dtype)
        clusters = pl.DataFrame({"cluster": np.arange(self.k), "medoid": nodes.get_spellings(self.medoids)})
        return clusters.hstack([pl.Series("size", sizes), pl.Series("n_values", np.bincount(labels))])

    @cached_property
    def ranked(self) -> np.ndarray:
        """The nodes that are not noise, by cluster, from its medoid outward."""
        is_medoid = np.isin(np.arange(len(self.node_labels)), self.medoids)
        order = np.lexsort((self._centers.distances, ~is_medoid, self.node_labels))
        return order[self.node_labels[order] != NOISE]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Each `k` tried, with its `cost`, `coverage` (the share that is not noise), `silhouette` and `CH`."""
        clusterings = [self] if len(self.tried) == 1 else [self.at(k) for k in self._selection_scores["k"]]
        costs = pl.Series("cost", [clustering.cost for clustering in clusterings])
        return self._selection_scores.clone().insert_column(1, costs)

    @cached_property
    def indices(self) -> pl.DataFrame:
        """Each `k` tried, with every index of `pn.quality`, all on the same rows; and whether they are `estimated`."""
        indices = PartitionEvaluator(self.source, self.tried, self.seed).compute_indices()
        return self._selection_scores.select("k").hstack(indices)

    def at(self, k: int) -> Clustering:
        """Select another of the fitted values of k, instead of the one with the best silhouette.

        Parameters
        ----------
        k : int
            The number of clusters.

        Returns
        -------
        Clustering
            The clusters for that k. Nothing is refitted.

        Examples
        --------
        >>> import paronym as pn
        >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob", "Zacharias"]}, measure="levenshtein")
        >>> pn.linkage(pairs, method="average", k=[2, 3]).at(3).labels.to_list()
        [0, 0, 1, 1, 2]
        """
        if k not in (ks := self._selection_scores["k"].to_list()):
            raise InvalidParameterError(f"k={k} was not fitted; choose from {', '.join(map(str, ks))}")
        clustering = replace(self, chosen_k=k)
        clustering._selection_scores = self._selection_scores
        return clustering

    @add_option_docs
    def stability(self, *, resamples: int = 20, seed: int = 0) -> pl.DataFrame:
        """Measure each cluster's stability by reclustering bootstrap resamples of the rows.

        Parameters
        ----------
        resamples : int
            The number of resamples.
        {shared}

        Returns
        -------
        polars.DataFrame
            Each `cluster`, with the mean `jaccard` index of its best match, and the share of resamples in which it
            `dissolved`, at 0.5 or less. Hennig (2007) calls a cluster stable from 0.75. On all pairs of over 2,000
            distinct values, 2,000 are sampled first, and `estimated` is true.

        Examples
        --------
        >>> import paronym as pn
        >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"] * 10}, measure="levenshtein")
        >>> pn.kmedoids(pairs, k=2).stability()["jaccard"].to_list()
        [1.0, 1.0]
        """
        assert self.again is not None
        return compute_bootstrap_stability(self.source, self._partition, self.again, resamples, seed)

    def crosstab(self, covariates: TableLike | ColumnLike) -> pl.DataFrame:
        """Count the clusters within each level of some covariates.

        Parameters
        ----------
        covariates : table or column
            A value for each input row, in one column or several.

        Returns
        -------
        polars.DataFrame
            Each `covariate`, `level` (as text) and `cluster`, with its `rows`, their `weight`, and their `share` of
            that level's weight. Noise is cluster -1.

        Examples
        --------
        >>> import paronym as pn
        >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"]}, measure="levenshtein")
        >>> pn.kmedoids(pairs, k=2).crosstab({"sex": ["f", "f", "f", "m"]}).row(1)
        ('sex', 'f', 1, 1, 1, 0.333...)
        """
        return compute_crosstab(self.source.sources, self.labels, covariates)

    @add_option_docs
    def quality(self, *, sample: int = DEFAULT_QUALITY_SAMPLE_SIZE, seed: int = 0) -> QualityIndices:
        """Compute WeightedCluster's cluster quality indices.

        Parameters
        ----------
        sample : int
            With more distinct values than this, the indices are estimated from a sample of this size.
        {shared}

        Returns
        -------
        dict
            Each index by its name, and `estimated`. `pn.quality` explains them.

        Examples
        --------
        >>> import paronym as pn
        >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"]}, measure="levenshtein")
        >>> pn.kmedoids(pairs, k=2).quality()["HG"]
        1.0
        """
        return compute_quality(self.source, self.labels, sample, seed)

    def assign(self, table: TableLike | ColumnLike, *, on: On | None = None) -> pl.DataFrame:
        """Assign new values to the cluster of their nearest medoid.

        Parameters
        ----------
        table : table or column
            The new values.
        on : str or list of str, optional
            Their columns in a table. By default, those that were clustered.

        Returns
        -------
        polars.DataFrame
            Each row's `cluster`, its `distance` to the medoid, and `tied` if another is equally near. On edges, a
            value is noise (-1) beyond the algorithm's `eps` or `max_distance`, or else beyond the edges' radius.

        Examples
        --------
        >>> import paronym as pn
        >>> pairs = pn.all_pairs({"name": ["Anna", "Anna", "Bob"]}, measure="levenshtein")
        >>> pn.kmedoids(pairs, k=2).assign(["Rob"]).rows()
        [(1, 1.0, False)]
        """
        new_nodes = read_new_values(self.source, table, on)
        return assign_rows(self.source, self.medoids, new_nodes, get_member_radius(self.source, self.radius))

    def summary(self) -> str:
        """Describe the result in a few lines, as printing it does.

        Returns
        -------
        str
            The shares of noise, of ties and of the largest cluster, and the silhouette. It warns if the
            clusters are weak, or if the best k is the smallest or the largest that was tried, or if
            clusters of sequences differ mostly in length.
        """
        clusters = "1 cluster" if self.k == 1 else f"{self.k:,} clusters"
        title = f"{self.method}: {clusters} of {len(self.node_labels):,} values"
        if self.tree is not None and len(self.tree.leaves) < len(self.node_labels):
            title += f", estimated from the tree of a sample of {len(self.tree.leaves):,}"
        weights, length_r2 = self.source.sources.weights, self.explained_by_length
        lines = describe_partition(self._partition, weights, self._selection_scores, self._selected_index, length_r2)
        return "\n".join([title, *lines])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>{self.sizes._repr_html_()}"

    @cached_property
    def _selection_scores(self) -> pl.DataFrame:
        """`scores` without the cost, which for linkage would require the medoids of every k."""
        ks = pl.Series("k", [partition.k or self.k for partition in self.tried], pl.Int64)
        return PartitionEvaluator(self.source, self.tried, self.seed).compute_scores().insert_column(0, ks)

    @property
    def _selected_index(self) -> int:
        if len(self.tried) == 1:
            return 0
        if self.chosen_k is not None:
            return [partition.k for partition in self.tried].index(self.chosen_k)
        return self._selection_scores["silhouette"].arg_max() or 0

    @cached_property
    def _partition(self) -> Partition:
        return self.tried[self._selected_index].sort_clusters_by_size(self.source.sources.weights)

    @cached_property
    def _centers(self) -> ClusterCenters:
        return compute_centers(self.source, self._partition)


def resolve_graph_and_labels[Labels](
    source: Graph | Clustering, labels: Labels, function_name: str
) -> tuple[Graph, Labels | Clustering]:
    """Unpack a `Clustering` passed as `source` into its graph and, if `labels` is None, its labels."""
    if isinstance(source, Clustering):
        return source.source, source if labels is None else labels
    return require_single_table(source, function_name), labels
