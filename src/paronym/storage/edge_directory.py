"""The manifest, fingerprint and lock of a directory of edges. docs/edges.md specifies the format."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import polars as pl
lazy from filelock import FileLock, Timeout

from paronym.errors import DamagedStoreError, InvalidParameterError, ParonymError
from paronym.io.atomic_write import is_temporary_file
from paronym.search import Execution, Neighborhood, Plan, SearchQuery
from paronym.search.routes import PlanStep
from paronym.storage import manifests
from paronym.storage.edge_parts import REPAIR_ADVICE, get_part_path, read_part, verify_part
from paronym.storage.manifests import ABSENT, MANIFEST_FILENAME, Manifest, Schema, StoreFormat
from paronym.storage.migrations import get_numbers_option
from paronym.storage.serialization import NODES_SCHEMA, serialize_node_settings
from paronym.storage.store import LOCK_FILENAME, Store, list_directory

_NEIGHBORHOOD_SCHEMA: Schema = {"max_distance": (float, None), "k": (int, None), "ties": str}
_EXECUTION_SCHEMA: Schema = {"route": str, "approximate": bool, "seed": int}
_LIMITS_SCHEMA = _NEIGHBORHOOD_SCHEMA | _EXECUTION_SCHEMA
_PLAN_SCHEMA: Schema = {
    "steps": [[(str, float)]],
    "cuts": [int],
    "memory": (int, None),
    "pairs": float,
    "seconds": float,
}
_PART_SCHEMA: Schema = {"pairs": int, "bytes": int, "checksum": (int, ABSENT), "mtime_ns": (int, ABSENT)}
_JOB_SCHEMA: Schema = {"complete": bool, "fingerprint": (str, None), "limits": _LIMITS_SCHEMA, "plan": _PLAN_SCHEMA}
EDGES_FORMAT = StoreFormat("paronym.edges", 1, NODES_SCHEMA | _JOB_SCHEMA | {"parts": ([_PART_SCHEMA], ABSENT)})


def build_manifest(query: SearchQuery, frames: dict[str, pl.DataFrame]) -> Manifest:
    manifest = EDGES_FORMAT.to_manifest() | {"complete": False} | serialize_node_settings(query.sources, query.targets)
    manifest["limits"] = asdict(query.neighborhood) | {key: getattr(query.execution, key) for key in _EXECUTION_SCHEMA}
    return manifest | {"fingerprint": _compute_fingerprint(manifest, frames)}


def _compute_fingerprint(manifest: Manifest, frames: dict[str, pl.DataFrame]) -> str:
    """Hash everything that determines the pairs, which excludes the route.

    The digest must not change between releases, or the same call could no longer resume its directory.
    """
    settings = {name: manifest[name] for name in ("measure", "normalize", "limits")}
    settings["limits"] = settings["limits"] | {"route": None}
    if get_numbers_option(manifest) == "match":
        settings["numbers"] = "match"
    digest = hashlib.sha256(json.dumps(settings).encode())
    for name in sorted(frames, key=lambda name: not name.startswith("costs")):
        digest.update(name.encode())
        for batch in frames[name].iter_slices(100_000):
            digest.update(batch.write_ndjson().encode())
    return digest.hexdigest()


def verify_fingerprint(store: Store) -> None:
    """Verify a store that predates checksums. Its fingerprint covers every table except the parts."""
    frames = {name: store.read_table(name) for name in store.files}
    frames |= {name: frame.sort("node") for name, frame in frames.items() if name.endswith("nodes")}
    if _compute_fingerprint(store.manifest, frames) != store.manifest["fingerprint"]:
        tables = " or ".join(f"{name}.parquet" for name in frames)
        raise DamagedStoreError(f"{store.directory / MANIFEST_FILENAME} or {tables} was modified; {REPAIR_ADVICE}")


def parse_neighborhood(manifest: Manifest) -> Neighborhood:
    return Neighborhood(*(manifest["limits"][key] for key in _NEIGHBORHOOD_SCHEMA))


def parse_execution(manifest: Manifest) -> Execution:
    options = {key: manifest["limits"][key] for key in _EXECUTION_SCHEMA}
    return Execution(**options, memory_limit=manifest["plan"]["memory"])


def serialize_plan(plan: Plan, execution: Execution) -> Manifest:
    return asdict(plan) | {"memory": execution.memory_limit}


def parse_plan(manifest: Manifest) -> Plan:
    stored = manifest["plan"]
    steps = tuple(PlanStep(*step) for step in stored["steps"])
    return Plan(steps, tuple(stored["cuts"]), stored["pairs"], stored["seconds"])


def remove_damaged_parts(directory: Path, manifest: Manifest) -> None:
    """Delete the parts of an earlier run that were modified or truncated, so that they are computed again."""
    entries = dict(enumerate(manifest.get("parts", [])))
    for part in parse_plan(manifest).parts:
        path = get_part_path(directory, part)
        try:
            if part in entries:
                verify_part(path, entries[part])
            if "checksum" not in entries.get(part, {}):
                read_part(path, manifest["limits"]["k"])
        except DamagedStoreError:
            path.unlink(missing_ok=True)


@contextmanager
def lock_output_directory(directory: Path, fingerprint: str, overwrite: bool) -> Iterator[Manifest | None]:
    """Lock `directory` for one run, and yield the manifest of a previous run with the same `fingerprint`, if any."""
    if directory.is_file():
        raise InvalidParameterError(f"out={directory} is a file; it must be a directory")
    directory.mkdir(parents=True, exist_ok=True)
    _read_existing_manifest(directory, overwrite)  # Before the lock, which would add a file to an unrelated directory.
    try:  # The OS releases this lock if the process is killed.
        lock = FileLock(directory / LOCK_FILENAME).acquire(blocking=False)
    except Timeout as error:
        raise ParonymError(f"another run is writing to {directory}; wait for it, or change out") from error
    with lock:
        previous = _read_existing_manifest(directory, overwrite)
        if previous and previous["fingerprint"] not in (fingerprint, None) and not overwrite:
            raise InvalidParameterError(
                f"out={directory} contains edges of a different input or settings; set overwrite=True (--overwrite)"
            )
        stale_paths = [path for path in directory.glob("**/.*.tmp") if is_temporary_file(path)]
        if previous and previous["fingerprint"] != fingerprint:
            # Invalidate the manifest first, so that after a crash no stale part is mistaken for a new one.
            manifests.write_manifest(directory, previous | {"complete": False, "fingerprint": None})
            for pattern in ("pairs/part-*", "nodes", "rows", "right_nodes", "right_rows", "costs-*"):
                stale_paths += directory.glob(f"{pattern}.parquet")
            previous = None
        for path in stale_paths:
            path.unlink(missing_ok=True)
        yield previous


def _read_existing_manifest(directory: Path, overwrite: bool) -> Manifest | None:
    if (directory / MANIFEST_FILENAME).exists():
        if not overwrite:
            return manifests.read_manifest(directory, EDGES_FORMAT)
        with suppress(DamagedStoreError):
            return manifests.read_manifest(directory, EDGES_FORMAT)
        # Without a fingerprint, no part is reused under a damaged manifest.
        return manifests.parse_manifest(directory, EDGES_FORMAT) | {"fingerprint": None}
    for path in list_directory(directory):
        if path.name != LOCK_FILENAME and not is_temporary_file(path):
            raise InvalidParameterError(f'out={directory} is not empty: it contains "{path.name}"; change out')
    return None
