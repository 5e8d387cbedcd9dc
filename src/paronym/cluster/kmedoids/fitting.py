"""`pn.kmedoids`: weighted k-medoids on sparse edges, on a dense matrix, or on samples if that exceeds memory."""

import os
from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Literal, get_args

import numpy as np
lazy from scipy import sparse

from paronym.cluster.assignment import MedoidAssignment, assign_nodes
from paronym.cluster.kmedoids.faster_pam import DistanceRows, run_faster_pam_restarts
from paronym.cluster.kmedoids.one_batch_pam import run_one_batch_pam
from paronym.cluster.kmedoids.sklearn_extra_engine import run_sklearn_extra_pam
from paronym.cluster.partition import NOISE, Partition, check_cluster_count
from paronym.cluster.result import Clustering
from paronym.errors import (
    InvalidDataError,
    InvalidParameterError,
    advise_on_pair_limit,
    check_choice,
    check_non_negative,
    validate_positive_ints,
)
from paronym.graph import AllPairs, Edges
from paronym.graph.distributed import open_distance_function
from paronym.graph.edges import Graph, require_radius_graph, require_single_table
from paronym.graph.in_memory import check_pair_memory
from paronym.options import MemoryLimit, add_option_docs
from paronym.pairs import Pairs, concat_ranges, mark_run_starts, select_k_nearest
from paronym.runtime.memory import get_memory_budget
from paronym.runtime.parallel import ExecutorLike, to_executor

KMedoidsEngine = Literal["sklearn-extra"]

DEFAULT_MAX_MATRIX_BYTES = 500_000_000  # By default, a matrix is used up to 7,900 nodes.
SPARSE_PAIR_BYTES = 80


@add_option_docs
def kmedoids(
    source: Graph,
    *,
    k: int | Iterable[int],
    far: float | None = None,
    seed: int = 0,
    engine: KMedoidsEngine | None = None,
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
    shared: str | os.PathLike[str] | None = None,
) -> Clustering:
    """Select k values as medoids, minimizing the weighted sum of distances to the nearest medoid.

    This is FasterPAM with several seeded restarts. Like any PAM, it finds a local optimum.

    Parameters
    ----------
    source : Edges or AllPairs
        The result of `pn.all_pairs`; or edges within one table, built with `max_distance` and without `k`.
        On edges, a value with no medoid within that distance is noise.
    k : int or list of int
        The number of clusters. Given several, the one with the best silhouette is kept.
    far : float, optional
        On edges, the distance assumed for an absent pair. By default, their `max_distance`. A large
        value makes the medoids cover as many values as they can.
    engine : "sklearn-extra", optional
        Use scikit-learn-extra's PAM instead, on up to 10,000 rows.
    memory_limit : str or int, optional
        Such as "2GB". On all pairs, a matrix that would need more (by default 500 MB) is replaced by samples
        of it. Edges that would need more (by default half the machine's memory) raise an error.
    shared : path, optional
        A directory that the executor's workers can read. Without it, the values are sent with each task.
    {shared}

    Returns
    -------
    Clustering
        Each row's cluster in `labels`, each cluster's medoid and members in `clusters`, and each k in `scores`.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.all_pairs({"name": ["Ann", "Anna", "Hanna", "Bob"]}, measure="levenshtein")
    >>> pn.kmedoids(pairs, k=2).clusters.select("medoid", "members").rows()
    [('Anna', ['Anna', 'Ann', 'Hanna']), ('Bob', ['Bob'])]
    """
    node_count = len(require_single_table(source, "kmedoids").sources)
    ks = validate_positive_ints("k", k)
    check_cluster_count(ks[-1], node_count)
    weights = source.sources.weights.astype(np.float64)
    if not weights.any():
        raise InvalidDataError("every weight is 0; kmedoids requires at least one positive weight")
    if engine is not None:
        check_choice("engine", engine, get_args(KMedoidsEngine))

    def find_medoid_sets(rows: DistanceRows) -> list[np.ndarray]:
        if engine is not None:
            return [run_sklearn_extra_pam(rows, weights, k) for k in ks]
        return [run_faster_pam_restarts(rows, weights, weights, k, seed)[0] for k in ks]

    if isinstance(source, Edges):
        rows = _build_sparse_rows(source, far, memory_limit)
        medoid_sets = find_medoid_sets(rows)
        partitions = [_build_partition(medoids, _assign_on_edges(rows, medoids), weights) for medoids in medoid_sets]
        return Clustering(source, "k-medoids", partitions, seed, again=partial(kmedoids, far=far, seed=seed))

    assert isinstance(source, AllPairs)
    if far is not None:
        raise InvalidParameterError(f"far={far} applies only to pairs absent from edges; omit it with all_pairs")
    budget_bytes = get_memory_budget(memory_limit or source.memory_limit or DEFAULT_MAX_MATRIX_BYTES)
    # Only the budget selects the algorithm, so a matrix cached by an earlier call cannot change the result.
    matrix_fits = 8 * node_count**2 <= budget_bytes
    uses_matrix = matrix_fits or engine is not None
    graph = source if uses_matrix else _copy_without_matrix(source)
    with open_distance_function(graph, to_executor(executor), shared) as distances:
        if matrix_fits and source.cached_matrix is None:
            source.cached_matrix = distances(np.arange(node_count), None)
        if uses_matrix:
            medoid_sets = find_medoid_sets(DistanceRows.from_dense(source.node_matrix()))
        else:
            medoid_sets = run_one_batch_pam(distances, weights, ks, seed, budget_bytes)
        assign = partial(assign_nodes, source, distances)
        partitions = [_build_partition(medoids, assign(medoids), weights) for medoids in medoid_sets]
    return Clustering(source, "k-medoids", partitions, seed, again=partial(kmedoids, seed=seed))


def _copy_without_matrix(source: AllPairs) -> AllPairs:
    """Drop the cached matrix, which mirrors one triangle and so can differ from a recomputed distance by 1 ulp."""
    uncached = copy(source)
    uncached.cached_matrix = None
    return uncached


def _build_sparse_rows(edges: Edges, far: float | None, memory_limit: MemoryLimit) -> DistanceRows:
    radius = require_radius_graph(edges, "kmedoids")
    far = radius if far is None else far
    check_non_negative("far", far)
    if not radius <= far < np.inf:
        raise InvalidParameterError(f"far={far} must be finite and at least the edges' radius of {radius}")
    with advise_on_pair_limit("increase memory_limit, or build the edges with a smaller max_distance"):
        check_pair_memory(edges.count, memory_limit, SPARSE_PAIR_BYTES)
    nodes = np.arange(len(edges.sources))
    pairs = Pairs.from_batches([Pairs(nodes, nodes, np.zeros(len(nodes))), *edges.both_ways()])
    cells = (pairs.source.view(np.int32), pairs.target.view(np.int32))  # MAX_NODES fits in int32.
    matrix = sparse.csr_array((np.minimum(pairs.distance, far), cells))
    return DistanceRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data, float(far))


def _assign_on_edges(rows: DistanceRows, medoids: np.ndarray) -> MedoidAssignment:
    node_count = len(rows.starts) - 1
    sizes = np.diff(rows.starts)[medoids]
    cells = concat_ranges(rows.starts[medoids], sizes)
    slots = np.arange(len(medoids), dtype=np.uint32).repeat(sizes)
    node, slot, distance = select_k_nearest(Pairs(rows.points[cells], slots, rows.distances[cells]), 1, "all", None)
    is_first = mark_run_starts(node)
    labels, distances = np.full(node_count, NOISE), np.full(node_count, rows.far)
    labels[node[is_first]] = slot[is_first]
    distances[node[is_first]] = distance[is_first]
    return MedoidAssignment(labels, distances, tied=np.bincount(node, minlength=node_count) > 1)


def _build_partition(medoids: np.ndarray, assignment: MedoidAssignment, weights: np.ndarray) -> Partition:
    labels, distances, tied = assignment
    labels[medoids] = np.arange(len(medoids))  # Two medoids can lie at a distance of 0.
    cost = float(distances @ weights)
    return Partition(labels, tied, medoids, np.where(labels == NOISE, np.nan, distances), cost, len(medoids))
