"""The atomic write of a file: write a temporary file, fsync it, and rename it over the target."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from paronym.errors import WriteError, get_first_line


@contextmanager
def open_atomic_writer(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` on success. Follow a symbolic link, and keep the file mode."""
    check_output_path(path)
    target = _resolve_path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device must not be replaced.
            with target.open("wb") as file:
                yield file
        else:
            with _open_temporary_file(target) as file:
                yield file
    except (OSError, pl.exceptions.PolarsError) as error:  # Polars wraps OSError in its own exceptions.
        cause = getattr(error, "strerror", None) or get_first_line(error)
        raise WriteError(f"cannot write {path}: {cause}") from error


def check_output_path(path: str | os.PathLike[str]) -> None:
    """Raise if `path` is not writable, so that a job can fail before it starts."""
    target = _resolve_path(path)
    if target.is_dir():
        raise WriteError(f"cannot write {path}: it is a directory; specify a file")
    if not target.parent.is_dir():
        raise WriteError(f"cannot write {path}: the directory {target.parent} does not exist")
    is_device = target.exists() and not target.is_file()
    if not is_device and not os.access(target.parent, os.W_OK):
        raise WriteError(f"cannot write {path}: the directory {target.parent} is not writable; choose another")


def is_temporary_file(path: Path) -> bool:
    """Return whether `path` is a temporary file of `open_atomic_writer`, as a killed process leaves."""
    return re.fullmatch(r"\.[0-9a-f]{32}\.tmp", path.name) is not None


def _resolve_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _open_temporary_file(target: Path) -> Iterator[IO[bytes]]:
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary_path.open("wb") as file:
            if target.exists():  # Before the first byte, so that private data is never world-readable.
                shutil.copymode(target, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
