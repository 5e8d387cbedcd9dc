"""Compute edges and distance matrices on worker processes, which receive the nodes in each task or in a directory."""

import os
import stat
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import batched, chain
from math import ceil
from pathlib import Path
from threading import Lock
from uuid import uuid4
lazy from concurrent.futures import InterpreterPoolExecutor

import numpy as np

from paronym.errors import InvalidParameterError, ParonymError
from paronym.graph.all_pairs import compute_distance_matrix, get_distance_submatrix
from paronym.graph.edges import Edges, Graph
from paronym.graph.in_memory import build_edges, check_pair_memory, find_edges, run_parts
from paronym.graph.precomputed import Precomputed
from paronym.measures import Scorer
from paronym.nodes import Nodes
from paronym.pairs import Pairs
from paronym.runtime.fork import check_not_forked
from paronym.runtime.parallel import map_parallel
from paronym.search import Execution, Neighborhood, Plan, SearchQuery, plan_search
from paronym.storage import serialization
from paronym.storage.manifests import StoreFormat, read_manifest
from paronym.storage.store import Store

NODES_FORMAT = StoreFormat("paronym.nodes", 1, serialization.NODES_SCHEMA)
MAX_TASK_CELLS = 500_000
MAX_TASK_COUNT = 16  # For tasks that each contain a copy of the nodes.
DistanceMatrixFunction = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


def uses_shared_memory(executor: Executor | None) -> bool:
    check_executor(executor)
    return executor is None or isinstance(executor, ThreadPoolExecutor)


def check_executor(executor: Executor | None) -> None:
    if executor is not None and isinstance(executor, InterpreterPoolExecutor):
        raise InvalidParameterError(
            "executor cannot be an InterpreterPoolExecutor, because NumPy and Polars do not support subinterpreters; "
            "omit executor to use every core, or pass a ThreadPoolExecutor, a ProcessPoolExecutor or a Dask client"
        )


def map_on_workers[T, R](
    task: Callable[[T], R],
    items: Sequence[T],
    executor: Executor,
    directory: Path | None = None,
    *,
    option: str = "",
    label: str,
) -> list[R]:
    """Run `task` on each of `items`. If it uses a `directory`, `option` names the parameter that set it."""
    caller_version = version("paronym")
    try:  # Submit a standard library function, which a worker can run with any paronym release or none.
        _check_version(caller_version, executor.submit(version, "paronym").result())
    except PackageNotFoundError as error:
        raise ParonymError(f"a worker lacks paronym; install paronym {caller_version} on every worker") from error
    checked_task = partial(_run_worker_task, task, caller_version, directory, option)
    return map_parallel(checked_task, items, executor=executor, label=label)


def _run_worker_task[T, R](
    task: Callable[[T], R], caller_version: str, directory: Path | None, option: str, item: T
) -> R:
    """Run `task` on a worker, and diagnose a wrong version or an inaccessible `directory`."""
    check_not_forked()
    _check_version(caller_version, version("paronym"))
    if directory is None:
        return task(item)
    try:
        for file in (file for file in directory.iterdir() if file.suffix in (".json", ".parquet")):
            file.open("rb").close()
        return task(item)
    except FileNotFoundError as error:
        raise ParonymError(f"a worker cannot find {directory}; set {option} to a path shared by all workers") from error
    except PermissionError as error:
        advice = f"set {option} to a directory that it can access, with a umask that keeps new files accessible"
        raise ParonymError(f"a worker has no permission for {error.filename or directory}; {advice}") from error


def _check_version(caller_version: str, worker_version: str) -> None:
    if worker_version != caller_version:
        raise ParonymError(f"a worker has paronym {worker_version}; install paronym {caller_version} on every worker")


def cache_on_worker[R](load: Callable[..., R]) -> Callable[..., R]:
    """Cache the latest result of `load` under a lock, so that a worker's threads load each job only once."""
    cached_load, lock = lru_cache(maxsize=1)(load), Lock()

    def load_once(*key: Hashable) -> R:
        with lock:
            return cached_load(*key)

    return load_once


@dataclass(frozen=True)
class _JobNodes:
    """A job's serialized nodes, or their directory. Workers cache what they build from them by `job_id`."""

    location: Store | Path = field(compare=False)
    job_id: str = field(default_factory=lambda: uuid4().hex)

    def read_sides(self) -> tuple[Nodes, Nodes]:
        if isinstance(self.location, Store):
            return serialization.load_sides(self.location)
        manifest = read_manifest(self.location, NODES_FORMAT)
        return serialization.load_sides(serialization.open_node_store(self.location, manifest))


def _serialize_nodes(sources: Nodes, targets: Nodes) -> Store:
    manifest = NODES_FORMAT.to_manifest() | serialization.serialize_node_settings(sources, targets)
    return Store.from_frames(manifest, serialization.build_node_frames(sources, targets, targets.measure))


def find_edges_on_executor(query: SearchQuery, *, pair_bytes: float) -> Edges:
    """Run `find_edges` on the executor of `query`, whose workers need no shared directory."""
    executor = query.execution.pool
    if executor is None or uses_shared_memory(executor):
        return find_edges(query, pair_bytes=pair_bytes)
    plan, execution = plan_search(query), replace(query.execution, executor=None)
    check_pair_memory(plan.pairs, execution.memory_limit, pair_bytes)
    nodes = _JobNodes(_serialize_nodes(query.sources, query.targets))
    task = partial(_search_parts, nodes, query.neighborhood, execution, plan, pair_bytes)
    batches = list(batched(plan.parts, ceil(len(plan.parts) / MAX_TASK_COUNT) or 1, strict=False))
    parts = list(chain.from_iterable(map_on_workers(task, batches, executor, label="edges")))
    edges = build_edges(query, plan, parts)
    check_pair_memory(edges.count, execution.memory_limit, pair_bytes)
    return edges


def _search_parts(
    nodes: _JobNodes,
    neighborhood: Neighborhood,
    execution: Execution,
    plan: Plan,
    pair_bytes: float,
    parts: Sequence[int],
) -> list[Pairs]:
    return run_parts(_load_query(nodes, neighborhood, execution), plan, parts, pair_bytes)


@cache_on_worker
def _load_query(nodes: _JobNodes, neighborhood: Neighborhood, execution: Execution) -> SearchQuery:
    return SearchQuery.from_nodes(*nodes.read_sides(), neighborhood, execution)


@contextmanager
def open_distance_function(
    graph: Graph, executor: Executor | None, shared: str | os.PathLike[str] | None
) -> Iterator[DistanceMatrixFunction]:
    """Yield a function that computes the distance matrix of `rows` and `cols` on `executor`."""
    if executor is None or uses_shared_memory(executor) or isinstance(graph.measure, Precomputed):
        yield partial(get_distance_submatrix, graph)
        return
    store = _serialize_nodes(graph.sources, graph.sources)
    if shared is None:
        yield partial(_compute_matrix, executor, _JobNodes(store))
        return
    with _create_job_directory(shared) as directory:
        store.write_directory(directory)
        yield partial(_compute_matrix, executor, _JobNodes(directory))


@contextmanager
def _create_job_directory(shared: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary directory in `shared`, with the same permissions."""
    if not Path(shared).is_dir():
        raise InvalidParameterError(f"shared={shared} is not a directory; it must be one that every worker can read")
    with tempfile.TemporaryDirectory(dir=shared) as name:
        directory = Path(name).absolute()
        directory.chmod(stat.S_IMODE(directory.parent.stat().st_mode))
        yield directory


def _compute_matrix(executor: Executor, nodes: _JobNodes, rows: np.ndarray, cols: np.ndarray | None) -> np.ndarray:
    cols = rows if cols is None else cols
    directory = nodes.location if isinstance(nodes.location, Path) else None
    task_count = len(rows) * len(cols) // MAX_TASK_CELLS + 1
    column_batches = np.array_split(cols, task_count if directory else min(task_count, MAX_TASK_COUNT))
    task = partial(_compute_submatrix, nodes, rows)
    return np.hstack(map_on_workers(task, column_batches, executor, directory, option="shared=", label="distances"))


def _compute_submatrix(nodes: _JobNodes, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    return compute_distance_matrix(_load_scorer(nodes), rows, cols)


@cache_on_worker
def _load_scorer(nodes: _JobNodes) -> Scorer:
    return nodes.read_sides()[0].fit_scorer()
