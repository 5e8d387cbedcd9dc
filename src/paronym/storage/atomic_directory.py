"""Replace a model directory atomically, leaving no copy of its training names.

A lock serializes concurrent saves. A load takes no lock, so that it needs no write permission; it retries if the
directory was replaced during the read.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
lazy from filelock import FileLock

from paronym.errors import DamagedStoreError, InvalidParameterError, MissingFileError
from paronym.io.atomic_write import is_temporary_file
from paronym.storage.manifests import (
    MANIFEST_FILENAME,
    Manifest,
    Schema,
    StoreFormat,
    check_schema,
    parse_manifest,
    read_manifest,
)
from paronym.storage.store import LOCK_FILENAME, Store, list_directory

STAGING_NAME, BACKUP_NAME = "new", "old"
SWAP_TIMEOUT_SECONDS = 5  # A save that was killed between its two renames never finishes.
POLL_INTERVAL_SECONDS = 0.005
_FILES_SCHEMA: Schema = {"files": [str]}
_MODEL_FILE_PATTERN = re.compile(
    r"manifest\.json|(table|nodes|rows|classes|ballots|prior|scores|weights|costs-\d+)\.parquet"
)


def write_model_directory(
    path: str | os.PathLike[str], store_format: StoreFormat, entries: Manifest, frames: dict[str, pl.DataFrame]
) -> None:
    """Write to `path`, which must be absent, empty, or contain only a model of `store_format`."""
    directory = Path(path).expanduser().resolve()
    with _lock_saves(directory):
        _check_replaceable(directory, store_format)
    store = Store.from_frames(store_format.to_manifest() | {"files": sorted(frames)} | entries, frames)
    with _replace_directory_atomically(directory) as staging:
        store.write_directory(staging)


def load_model(path: str | os.PathLike[str], store_format: StoreFormat) -> Store:
    """Read a consistent snapshot of a model directory, even while another process replaces it."""
    directory = Path(path).expanduser().resolve()
    while True:
        identity = _wait_for_directory(directory)
        try:
            manifest = read_manifest(directory, store_format._replace(schema=store_format.schema | _FILES_SCHEMA))
            store = Store.from_directory(directory, manifest, manifest["files"])
        except DamagedStoreError, MissingFileError:
            if _get_identity(directory) == identity:
                raise
        else:
            if _get_identity(directory) == identity:
                return store


def _get_identity(directory: Path) -> tuple[int, int] | None:
    """Return a value that changes when `directory` is replaced (inodes are reused), or None if it does not exist."""
    try:
        status = directory.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_ino, status.st_ctime_ns


def _wait_for_directory(directory: Path) -> tuple[int, int]:
    """Return the identity of `directory`, waiting while it is absent between the two renames of a save."""
    deadline = time.monotonic() + SWAP_TIMEOUT_SECONDS
    while (identity := _get_identity(directory)) is None:
        # One listing for both, since a save could finish between two separate checks.
        siblings = set(directory.parent.iterdir()) if directory.parent.is_dir() else set()
        if siblings.isdisjoint({directory, _get_lock_path(directory)}) or time.monotonic() > deadline:
            raise MissingFileError(f"the directory {directory} does not exist")
        time.sleep(POLL_INTERVAL_SECONDS)
    return identity


def _check_replaceable(directory: Path, store_format: StoreFormat) -> None:
    if directory.is_file() or (directory.exists() and list_directory(directory)):
        if not (directory / MANIFEST_FILENAME).exists():
            raise InvalidParameterError(f"path={directory} exists and contains no stored model; change path")
        manifest = parse_manifest(directory, store_format)  # No more validation, so a save can repair a damaged model.
        check_schema(directory, manifest, _FILES_SCHEMA)
        model_files = [MANIFEST_FILENAME, *(f"{name}.parquet" for name in manifest["files"])]
        if unrelated := [path.name for path in list_directory(directory) if path.name not in model_files]:
            raise InvalidParameterError(f'{directory} contains the unrelated file "{unrelated[0]}"; change path')


def _get_lock_path(directory: Path) -> Path:
    return directory.parent / f".{directory.name}.save-lock"


@contextmanager
def _lock_saves(directory: Path) -> Iterator[None]:
    """Exclude other saves to `directory`. The lock file exists only while the lock is held."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    lock_path = _get_lock_path(directory)
    with FileLock(lock_path):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot unlink an open file.
                lock_path.unlink()


@contextmanager
def _replace_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield an empty staging directory, which replaces `directory` on success."""
    work_directory = Path(tempfile.mkdtemp(prefix=f".{directory.name}-", dir=directory.parent))
    try:
        with FileLock(work_directory / LOCK_FILENAME):  # The OS releases this lock if the process is killed.
            (work_directory / STAGING_NAME).mkdir()
            yield work_directory / STAGING_NAME
            with _lock_saves(directory):
                _swap_directory(directory, work_directory / STAGING_NAME, work_directory / BACKUP_NAME)
                _remove_stale_work_directories(directory)
    finally:
        with _lock_saves(directory):  # Otherwise another save's cleanup could recreate the lock file.
            shutil.rmtree(work_directory, ignore_errors=True)


def _swap_directory(directory: Path, staging: Path, backup: Path) -> None:
    try:
        if directory.exists():
            shutil.copymode(directory, staging)
            directory.rename(backup)
        staging.rename(directory)
    finally:
        if backup.exists() and not directory.exists():
            backup.rename(directory)


def _remove_stale_work_directories(directory: Path) -> None:
    for work_directory in directory.parent.iterdir():
        if not re.fullmatch(re.escape(f".{directory.name}-") + r"\w{8}", work_directory.name):
            continue
        with suppress(OSError):  # Another user owns it, or a running save holds its lock.
            if _is_work_directory(work_directory):
                lock = FileLock(work_directory / LOCK_FILENAME)
                lock.acquire(blocking=False)
                lock.release()
                shutil.rmtree(work_directory)


def _is_work_directory(work_directory: Path) -> bool:
    """Test whether `work_directory` contains only what `_replace_directory_atomically` leaves there."""
    children = [path for path in list_directory(work_directory) if path.name != LOCK_FILENAME]
    if not children or any(child.name not in (STAGING_NAME, BACKUP_NAME) for child in children):
        return False
    files = (file for child in children for file in list_directory(child))
    return all(_MODEL_FILE_PATTERN.fullmatch(file.name) or is_temporary_file(file) for file in files)
