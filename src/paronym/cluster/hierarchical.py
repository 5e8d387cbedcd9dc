"""Agglomerative clustering: single and complete linkage on edges, and those or average and Ward on a matrix."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Literal, get_args

import numpy as np

from paronym.cluster.assignment import assign_nodes
from paronym.cluster.nn_chain import run_nn_chain
from paronym.cluster.partition import Partition, Tree, check_cluster_count
from paronym.cluster.priority_sampling import sample_by_weight
from paronym.cluster.result import Clustering
from paronym.cluster.union_find import find_roots, union_edges
from paronym.errors import (
    InvalidParameterError,
    LimitExceededError,
    advise_on_pair_limit,
    check_choice,
    check_non_negative,
    validate_positive_ints,
)
from paronym.graph import AllPairs, Edges
from paronym.graph.all_pairs import check_matrix_fits, get_distance_submatrix
from paronym.graph.edges import Graph, require_radius_graph, require_single_table
from paronym.graph.in_memory import check_pair_memory
from paronym.graph.precomputed import build_precomputed_graph
from paronym.pairs import TOLERANCE, Pairs
from paronym.runtime.memory import get_memory_budget
from paronym.runtime.parallel import raise_if_cancelled

Linkage = Literal["single", "complete", "average", "ward"]  # Ordered as the constants in nn_chain.py.
LinkCounts = defaultdict[int, dict[int, int]]  # The number of edges seen between two clusters.

LINKAGES: tuple[Linkage, ...] = get_args(Linkage)
SPARSE_LINKAGES = ("single", "complete")
SORTED_PAIR_BYTES = 64
LINKAGE_SAMPLE_SIZE = 5_000
# Ward multiplies two weights by a squared distance. Within these bounds, that cannot overflow.
MAX_WEIGHT_RATIO, MAX_LINKAGE_DISTANCE = 1e100, 1e50


def linkage(
    source: Graph,
    *,
    method: Linkage = "single",
    k: int | Iterable[int] | None = None,
    max_distance: float | None = None,
) -> Clustering:
    """Merge the nearest clusters until `k` are left, or until none lie within `max_distance`.

    Parameters
    ----------
    source : Edges or AllPairs
        Edges within one table, built with `max_distance` and without `k`; or the result of `pn.all_pairs`.
    method : "single", "complete", "average" or "ward"
        The distance between two clusters: the minimum, maximum or mean over their pairs, or Ward's criterion
        (as in SciPy, and R's ward.D2). The last two require all pairs. If two matrices exceed the memory limit,
        they cut the tree of a seeded sample at `k`, and assign the other values to the nearest medoid.
    k : int or list of int, optional
        The number of clusters. Given several, the one with the best silhouette is kept.
    max_distance : float, optional
        Instead of `k`, the maximum distance at which clusters merge. On edges, it defaults to their radius.

    Returns
    -------
    Clustering
        Each row's cluster in `labels`, and each cluster's medoid and members in `clusters`.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Bob", "Rob"]}, measure="levenshtein")
    >>> pn.linkage(pairs, method="average", k=2).labels.to_list()
    [0, 0, 1, 1]
    """
    check_choice("method", method, LINKAGES)
    _check_cut_options(require_single_table(source, "linkage"), method, k, max_distance)
    node_count, name = len(source.sources), f"{method} linkage"
    ks: list[int | None] = [None] if k is None else [*validate_positive_ints("k", k)]
    check_cluster_count(ks[-1] or 0, node_count)
    refit = partial(linkage, method=method, max_distance=max_distance)

    if isinstance(source, Edges):
        merges = _compute_sparse_merges(source, method, max_distance, sort_by_distance=k is not None)
        partitions = [_cut_tree(cluster_count, node_count, merges) for cluster_count in ks]
        return Clustering(source, name, partitions, radius=max_distance, again=refit)
    assert isinstance(source, AllPairs)
    if k is not None and method not in SPARSE_LINKAGES and _needs_sampling(source):
        partitions, tree = _cluster_sample(source, method, validate_positive_ints("k", k))
    else:
        tree = Tree(_compute_dense_merges(source, method), np.arange(node_count), source.sources.weights)
        cut_merges = tree.merges if max_distance is None else tree.merges.filter_by_radius(max_distance + TOLERANCE)
        partitions = [_cut_tree(cluster_count, node_count, [cut_merges]) for cluster_count in ks]
    return Clustering(source, name, partitions, again=refit, tree=tree)


def _needs_sampling(source: AllPairs) -> bool:
    required_bytes = 16 * len(source.sources) ** 2
    return 16 * LINKAGE_SAMPLE_SIZE**2 <= get_memory_budget(source.memory_limit, required_bytes) < required_bytes


def _cluster_sample(source: AllPairs, method: Linkage, ks: list[int]) -> tuple[list[Partition], Tree]:
    """Cluster a weighted sample, and assign every other node to the nearest medoid of those clusters."""
    sample, weights = sample_by_weight(source.sources.weights, LINKAGE_SAMPLE_SIZE, seed=0)
    check_cluster_count(ks[-1], len(sample))
    sample_graph = build_precomputed_graph(get_distance_submatrix(source, sample), weights)
    tree = Tree(_compute_dense_merges(sample_graph, method), sample, weights)
    partitions = []
    for k in ks:
        clustering = Clustering(sample_graph, method, [_cut_tree(k, len(sample), [tree.merges])])
        labels, _, tied = assign_nodes(source, partial(get_distance_submatrix, source), sample[clustering.medoids])
        labels[sample], tied[sample] = clustering.node_labels, False
        partitions.append(Partition(labels, tied, k=k))
    return partitions, tree


def _check_cut_options(source: Graph, method: Linkage, k: object, max_distance: float | None) -> None:
    has_both = k is not None and max_distance is not None
    has_neither = k is None and max_distance is None
    if has_both or (has_neither and isinstance(source, AllPairs)):
        raise InvalidParameterError(f"linkage requires either k or max_distance, got {k=} and {max_distance=}")
    if max_distance is not None:
        check_non_negative("max_distance", max_distance)
        if method != "ward":  # Ward heights grow with cluster weight, so they can exceed the measure's maximum.
            source.measure.check_distance("max_distance", max_distance)


def _cut_tree(k: int | None, node_count: int, merges: Iterable[Pairs]) -> Partition:
    """Apply `merges` in order until `k` clusters remain, or all of them if `k` is None."""
    parents, cluster_count = np.arange(node_count), node_count
    min_clusters = 0 if k is None else int(k)
    for pairs in merges:
        cluster_count -= union_edges(parents, pairs.source, pairs.target, cluster_count - min_clusters)
    if k is not None and cluster_count > k:
        raise InvalidParameterError(
            f"the edges' radius leaves {cluster_count:,} clusters, but k={k} requires pairs beyond it; "
            "build the edges with a larger max_distance, or use pn.all_pairs"
        )
    return Partition(find_roots(parents), np.zeros(node_count, bool), k=k)


def _compute_sparse_merges(
    edges: Edges, method: Linkage, radius: float | None, *, sort_by_distance: bool
) -> Iterable[Pairs]:
    """Return the edges that merge clusters, streamed in batches unless their order matters."""
    if method not in SPARSE_LINKAGES:
        raise InvalidParameterError(f"method={method!r} requires every pairwise distance; use pn.all_pairs")
    require_radius_graph(edges, "linkage", "max_distance", radius)
    if method == "single" and not sort_by_distance:
        return edges.batches(radius)
    if radius is None:
        with advise_on_pair_limit("linkage sorts all edges in memory; build them with a smaller max_distance"):
            check_pair_memory(edges.count, None, SORTED_PAIR_BYTES)
    pairs = _sort_by_distance(Pairs.from_batches(edges.batches(radius)))
    return [_find_complete_linkage_merges(pairs, len(edges.sources)) if method == "complete" else pairs]


def _compute_dense_merges(source: AllPairs, method: Linkage) -> Pairs:
    """Return every merge in ascending order of height."""
    node_count = len(source.sources)
    check_matrix_fits(source, 2 * node_count**2, f"{node_count:,} distinct values, and its working copy,")
    weights = source.sources.weights.astype(np.float64)
    # Only weight ratios affect the merge order. Dividing by a power of 4 is exact, as is its square root.
    unit = 4.0 ** np.floor(np.log2(weights[weights > 0].min()) / 2) if weights.any() else 1.0
    if weights.sum() / MAX_WEIGHT_RATIO > unit:
        raise LimitExceededError(
            f"weights from about {unit:.0e} to {weights.max():.0e} would overflow linkage; check the weight column"
        )
    matrix = source.node_matrix()
    max_value = matrix.max(initial=0)
    if not max_value <= MAX_LINKAGE_DISTANCE:
        raise LimitExceededError(f"a distance of {max_value:g} is too large for linkage; scale down {source.measure}")
    sizes = np.maximum(weights / unit, 1e-12)  # Avoids division by zero for zero-weight nodes.
    merges = _sort_by_distance(run_nn_chain(matrix, sizes, LINKAGES.index(method)))
    return merges._replace(distance=merges.distance * np.sqrt(unit)) if method == "ward" else merges


def _sort_by_distance(pairs: Pairs) -> Pairs:
    return pairs.select_rows(np.argsort(pairs.distance.round(10), kind="stable"))


def _find_complete_linkage_merges(pairs: Pairs, node_count: int) -> Pairs:
    """Select, from `pairs` sorted by distance, each edge that completes the links between two clusters."""
    cluster_of, sizes = list(range(node_count)), [1] * node_count
    members: dict[int, list[int]] = {}  # Singleton clusters are omitted.
    links: LinkCounts = defaultdict(dict)
    merge_edges = []
    for edge, (source, target) in enumerate(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True)):
        if edge % 100_000 == 0:
            raise_if_cancelled()
        a, b = cluster_of[source], cluster_of[target]
        links[a][b] = links[b][a] = link_count = links[a].get(b, 0) + 1
        if link_count < sizes[a] * sizes[b]:
            continue
        merge_edges.append(edge)
        larger, smaller = (a, b) if sizes[a] >= sizes[b] else (b, a)
        sizes[larger] += sizes[smaller]
        for node in members.pop(smaller, [smaller]):
            cluster_of[node] = larger
            members.setdefault(larger, [larger]).append(node)
        _merge_link_counts(links, smaller, larger)
    return pairs.select_rows(np.array(merge_edges, np.intp))


def _merge_link_counts(links: LinkCounts, old: int, new: int) -> None:
    for other, link_count in links.pop(old).items():
        del links[other][old]
        if other != new:
            links[new][other] = links[other][new] = links[new].get(other, 0) + link_count
