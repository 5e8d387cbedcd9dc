"""Run a resumable search into a directory of Parquet parts, on any executor, and open the result as `Edges`."""

import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from paronym.errors import DamagedStoreError, PairLimitError, ParonymError, check_flags
from paronym.graph.distributed import cache_on_worker, map_on_workers, uses_shared_memory
from paronym.graph.edges import Edges
from paronym.nodes import Nodes
from paronym.runtime.memory import format_bytes
from paronym.runtime.parallel import map_parallel
from paronym.search import Plan, SearchQuery, plan_search
from paronym.storage import edge_directory as layout
from paronym.storage.edge_parts import describe_part, get_part_path, verify_part, write_part
from paronym.storage.manifests import MANIFEST_FILENAME, Manifest, check_schema, read_manifest, write_manifest
from paronym.storage.serialization import build_node_frames, load_sides, open_node_store
from paronym.storage.store import Store

STORED_PAIR_BYTES = 8  # Parquet uses 2 to 12, depending on how often distances repeat.


def read_edges(path: str | os.PathLike[str]) -> Edges:
    """Open the edges that `pn.edges(…, out=path)` stored.

    Parameters
    ----------
    path : path
        The directory.

    Returns
    -------
    Edges
        The nodes are read immediately, and the pairs on demand.

    Examples
    --------
    >>> import paronym as pn
    >>> _ = pn.edges({"name": ["Lyon", "Lion"]}, measure="levenshtein", max_distance=1, out="close")
    >>> pn.read_edges("close").count
    1
    """
    directory = Path(path).expanduser().absolute()
    manifest = read_manifest(directory, layout.EDGES_FORMAT)
    if not manifest["complete"]:
        raise DamagedStoreError(f"the edges in {directory} are incomplete; run the same call again to finish them")
    check_schema(directory, manifest, {"parts": list})
    if len(manifest["parts"]) != len(manifest["plan"]["cuts"]) - 1:
        raise DamagedStoreError(f'{directory / MANIFEST_FILENAME} is damaged: "parts" does not match "plan.cuts"')
    for part, entry in enumerate(manifest["parts"]):
        verify_part(get_part_path(directory, part), entry)
    store = open_node_store(directory, manifest)
    with store.report_inconsistency():
        sides = load_sides(store)
        if not store.has_checksums:
            layout.verify_fingerprint(store)
        return _build_edges(directory, manifest, *sides)


def store_edges(query: SearchQuery, directory: Path, *, overwrite: bool = False) -> Edges:
    """Run `query` into `directory`, writing only the missing parts, so that an interrupted run resumes."""
    check_flags(overwrite=overwrite)
    pool = query.execution.pool
    is_local = uses_shared_memory(pool)  # Also rejects an unsupported executor, before any file is written.
    frames = build_node_frames(query.sources, query.targets, query.targets.measure)
    manifest, plan = layout.build_manifest(query, frames), plan_search(query)
    with layout.lock_output_directory(directory, manifest["fingerprint"], overwrite) as previous:
        if previous:  # Reusing its parts requires its cuts. The route may differ, since it does not affect the result.
            plan = replace(plan, cuts=layout.parse_plan(previous).cuts)
            layout.remove_damaged_parts(directory, previous)
        pending = [part for part in plan.parts if not get_part_path(directory, part).exists()]
        _check_disk_space(directory, plan.pairs * len(pending) / max(len(plan.parts), 1))
        manifest["plan"] = layout.serialize_plan(plan, query.execution)
        store = Store.from_frames(manifest, frames)
        manifest = store.manifest
        write_manifest(directory, manifest)  # First, so that an interrupted run's directory is recognized.
        store.write_tables(directory)
        (directory / "pairs").mkdir(exist_ok=True)

        if pool is None or is_local:
            map_parallel(partial(_write_part_locally, directory, query, plan), pending, executor=pool, label="edges")
        else:
            task = partial(_write_part_on_worker, directory, manifest["fingerprint"])
            map_on_workers(task, pending, pool, directory, option="out=", label="edges")

        paths = [get_part_path(directory, part) for part in plan.parts]
        entries = map_parallel(describe_part, paths)
        if None in entries:
            raise ParonymError(f"{paths[entries.index(None)]} was not written; out must be shared with every worker")
        manifest |= {"complete": True, "parts": entries}
        write_manifest(directory, manifest)
    return _build_edges(directory, manifest, query.sources, query.targets)


def _build_edges(directory: Path, manifest: Manifest, sources: Nodes, targets: Nodes) -> Edges:
    parts = [get_part_path(directory, part) for part in range(len(manifest["parts"]))]
    pair_count = sum(part["pairs"] for part in manifest["parts"])
    approximate, route = layout.parse_execution(manifest).approximate, layout.parse_plan(manifest).route
    return Edges(sources, targets, layout.parse_neighborhood(manifest), approximate, route, parts, pair_count)


def _check_disk_space(directory: Path, pair_count: float) -> None:
    if (size := pair_count * STORED_PAIR_BYTES) > (free_bytes := shutil.disk_usage(directory).free):
        requirement = f"a result of about {pair_count:,.0f} pairs needs {format_bytes(size)}"
        raise PairLimitError(f"{requirement}, but out={directory} has {format_bytes(free_bytes)} free")


def _write_part_locally(directory: Path, query: SearchQuery, plan: Plan, part: int) -> None:
    write_part(directory, part, plan.find_pairs(query, plan.get_part_sources(part)))


def _write_part_on_worker(directory: Path, fingerprint: str, part: int) -> None:
    plan = layout.parse_plan(_read_verified_manifest(directory, fingerprint))
    query = _load_query(directory, fingerprint)
    pairs = plan.find_pairs(query, plan.get_part_sources(part))
    _read_verified_manifest(directory, fingerprint)  # A worker can outlive the run that submitted its task.
    write_part(directory, part, pairs)


def _read_verified_manifest(directory: Path, fingerprint: str) -> Manifest:
    manifest = read_manifest(directory, layout.EDGES_FORMAT)
    if manifest["fingerprint"] != fingerprint:
        raise ParonymError(f"another job has overwritten out={directory}")
    return manifest


@cache_on_worker
def _load_query(directory: Path, fingerprint: str) -> SearchQuery:
    manifest = _read_verified_manifest(directory, fingerprint)
    sides = load_sides(open_node_store(directory, manifest))
    return SearchQuery.from_nodes(*sides, layout.parse_neighborhood(manifest), layout.parse_execution(manifest))
