"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996), streamed over the parts of an edge list."""

from functools import partial

import numpy as np

from paronym.cluster.partition import NOISE, Partition
from paronym.cluster.result import Clustering
from paronym.cluster.union_find import find_roots, union_edges
from paronym.errors import InvalidParameterError, check_non_negative
from paronym.graph import AllPairs, Edges
from paronym.graph.edges import require_radius_graph
from paronym.graph.precomputed import Precomputed, extract_radius_edges
from paronym.pairs import TOLERANCE, Pairs, mark_run_starts, select_k_nearest


def dbscan(edges: Edges | AllPairs, *, eps: float | None = None, min_size: float = 5) -> Clustering:
    """Find dense clusters of any shape with DBSCAN, and label the remaining values as noise.

    A core node has a total weight of at least `min_size` within `eps`. Cores within `eps` of each other share a
    cluster. Any other node joins its nearest core within `eps`, or is noise. Memory is linear in the node count.

    Parameters
    ----------
    edges : Edges
        Edges within one table, built with `max_distance` and without `k`; or, with `eps`, a `pn.from_matrix` result.
    eps : float, optional
        The neighborhood radius. By default, and at most, the edges' `max_distance`.
    min_size : float
        The minimum neighborhood weight of a core, including its own: scikit-learn's `min_samples`.

    Returns
    -------
    Clustering
        Each row's cluster in `labels`, and each cluster's medoid and members in `clusters`.

    Examples
    --------
    >>> import paronym as pn
    >>> edges = pn.edges({"name": ["Ann", "Anna", "Hanna", "Bob"]}, measure="levenshtein", max_distance=1)
    >>> pn.dbscan(edges, min_size=3).labels.to_list()
    [0, 0, 0, -1]
    """
    if isinstance(edges, AllPairs) and isinstance(edges.measure, Precomputed) and eps is not None:
        check_non_negative("eps", eps)
        edges = extract_radius_edges(edges, eps)
    if not isinstance(edges, Edges):
        raise InvalidParameterError(
            f"edges is {type(edges).__name__} and {eps=}; pass pn.edges(…), or a matrix and eps"
        )
    if eps is not None:
        check_non_negative("eps", eps)
        edges.measure.check_distance("eps", eps)
    check_non_negative("min_size", min_size)
    require_radius_graph(edges, "dbscan", "eps", eps)
    is_core = _sum_neighborhood_weights(edges, eps) >= min_size - TOLERANCE
    components, borders = _connect_core_nodes(edges, eps, is_core)
    partition = _assign_border_nodes(np.where(is_core, components, NOISE), borders)
    return Clustering(edges, "DBSCAN", [partition], radius=eps, again=partial(dbscan, eps=eps, min_size=min_size))


def _sum_neighborhood_weights(edges: Edges, eps: float | None) -> np.ndarray:
    weights = edges.sources.weights.astype(np.float64)
    totals = weights.copy()
    for source, target, _ in edges.batches(eps):
        np.add.at(totals, source, weights[target])
        np.add.at(totals, target, weights[source])
    return totals


def _connect_core_nodes(edges: Edges, eps: float | None, is_core: np.ndarray) -> tuple[np.ndarray, Pairs]:
    """Return the connected components of the core nodes, and the pairs from border nodes to their nearest cores."""
    parents = np.arange(len(is_core))
    borders = []
    for pairs in edges.batches(eps):
        from_core, to_core = is_core[pairs.source], is_core[pairs.target]
        joins_cores = from_core & to_core
        union_edges(parents, pairs.source[joins_cores], pairs.target[joins_cores], len(is_core))
        forward, backward = pairs.select_rows(to_core & ~from_core), pairs.select_rows(from_core & ~to_core)
        toward_core = Pairs.from_batches([forward, backward.swap_endpoints()])
        borders.append(select_k_nearest(toward_core, 1, "all", None))
    return find_roots(parents), select_k_nearest(Pairs.from_batches(borders), 1, "all", None)


def _assign_border_nodes(labels: np.ndarray, borders: Pairs) -> Partition:
    """Assign each border node to its first nearest core. It is tied if an equally near core has another label."""
    border, core = borders.source, borders.target
    is_first = mark_run_starts(border)
    labels[border[is_first]] = labels[core[is_first]]
    tied = np.zeros(len(labels), bool)
    tied[border[labels[border] != labels[core]]] = True
    return Partition(labels, tied)
