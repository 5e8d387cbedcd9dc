"""Single-call pipelines from a table to clusters, representatives or a discrepancy test, for SQL and the CLI."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import polars as pl

from paronym.cluster.dbscan import dbscan
from paronym.cluster.discrepancy import discrepancy
from paronym.cluster.hierarchical import SPARSE_LINKAGES, Linkage, linkage
from paronym.cluster.kmedoids.fitting import kmedoids
from paronym.cluster.representatives import representatives
from paronym.cluster.result import Clustering
from paronym.errors import InvalidParameterError, advise_on_pair_limit, check_choice
from paronym.graph import AllPairs, Edges, Graph
from paronym.graph.all_pairs import all_pairs
from paronym.graph.builder import edges
from paronym.tables import Table, TableLike

ClusteringMethod = Literal["kmedoids", "dbscan", Linkage]
PipelineOptions = dict[str, Any]  # Keyword arguments, validated by the function that receives them.

METHOD_OPTIONS = {"kmedoids": ("far", "seed", "executor", "shared"), "dbscan": ("eps", "min_size")}


def run_clustering(
    source: TableLike | Edges,
    *,
    method: ClusteringMethod | None = None,
    k: int | Iterable[int] | None = None,
    max_distance: float | None = None,
    **options: Any,
) -> Clustering:
    """Cluster a table or `Edges`. `method` defaults to k-medoids if `k` is set, and to DBSCAN otherwise."""
    if not method:
        method = "dbscan" if k is None else "kmedoids"
    check_choice("method", method, get_args(ClusteringMethod))
    method_options = {name: options.pop(name) for name in METHOD_OPTIONS.get(method, ()) if name in options}
    _check_method_options(method, k, options)
    radius = method_options.get("eps") if max_distance is None else max_distance
    if isinstance(source, Edges):
        _reject_search_options(method, radius, options)
        graph: Graph = source
    else:
        graph = _build_graph(source, method, radius, options)

    if method == "kmedoids":
        assert k is not None
        return kmedoids(graph, k=k, memory_limit=options.get("memory_limit"), **method_options)
    if method == "dbscan":
        assert isinstance(graph, Edges)
        return dbscan(graph, eps=method_options.pop("eps", radius), **method_options)
    if k is None:
        return linkage(graph, method=method, max_distance=max_distance)
    return linkage(graph, method=method, k=k)


def _check_method_options(method: ClusteringMethod, k: object, options: PipelineOptions) -> None:
    inapplicable = [(name, options[name]) for names in METHOD_OPTIONS.values() for name in names if name in options]
    if method == "dbscan" and k is not None:
        inapplicable.append(("k", k))
    if inapplicable:
        name, value = inapplicable[0]
        raise InvalidParameterError(f"{name}={value!r} does not apply to {method=}; omit it")
    if method == "kmedoids" and k is None:
        raise InvalidParameterError("method='kmedoids' requires k")


def _reject_search_options(method: ClusteringMethod, radius: float | None, options: PipelineOptions) -> None:
    search_options = [name for name in options if name != "memory_limit"]
    if method == "kmedoids" and radius is not None:
        search_options.append("max_distance")
    if search_options:
        raise InvalidParameterError(
            f"{search_options[0]}={options[search_options[0]]!r} cannot change stored edges; omit it"
        )


def _build_graph(table: TableLike, method: ClusteringMethod, radius: float | None, options: PipelineOptions) -> Graph:
    """Build sparse edges if `radius` is set and `method` supports them, and all pairs otherwise."""
    if radius is not None and method in ("kmedoids", "dbscan", *SPARSE_LINKAGES):
        with advise_on_pair_limit("increase memory_limit, decrease max_distance, or partition the rows with by"):
            return edges(table, max_distance=radius, **options)
    if method == "dbscan":
        raise InvalidParameterError("pass k for k-medoids, or max_distance for DBSCAN")
    if "by" in options:
        raise InvalidParameterError(
            f"by={options['by']!r} requires max_distance and a method that supports sparse edges"
        )
    return all_pairs(table, **options)


def run_discrepancy_analysis(table: Table, covariates: str | Iterable[str], **options: Any) -> pl.DataFrame:
    columns = pl.DataFrame(table.get_columns(covariates))
    tests = discrepancy(_build_all_pairs(table, options), columns, **options)
    assert isinstance(tests, pl.DataFrame)
    return tests


def find_representatives(table: Table, by: str | None = None, **options: Any) -> pl.DataFrame:
    labels = None if by is None else table.read_keys(by)[0]
    return representatives(_build_all_pairs(table, options), labels, **options)


def _build_all_pairs(table: Table, options: PipelineOptions) -> AllPairs:
    """Build all pairs, removing the graph's options from `options`."""
    names = [name for name in ("on", "measure", "normalize", "weight") if name in options]
    return all_pairs(table, **{name: options.pop(name) for name in names})
