"""Read and write the checksummed Parquet tables of stored edges, indexes and models."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Self

import polars as pl

from paronym.errors import DamagedStoreError, LimitExceededError
from paronym.io.atomic_write import open_atomic_writer
from paronym.storage.manifests import MANIFEST_FILENAME, Manifest, write_manifest

LOCK_FILENAME = ".lock"
_FILE_BROWSER_FILES = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory")


@dataclass(frozen=True)
class Store:
    """A manifest and the Parquet bytes of its tables, in memory and picklable."""

    directory: Path  # For error messages.
    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def from_frames(cls, manifest: Manifest, frames: dict[str, pl.DataFrame]) -> Self:
        """Serialize `frames`, and add their checksums to `manifest`: SHA-256, which SQL can verify too."""
        files = {name: _serialize_frame(frame) for name, frame in frames.items()}
        checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
        return cls(Path(), manifest | {"table_checksums": checksums}, files)

    @classmethod
    def from_directory(cls, directory: Path, manifest: Manifest, names: Iterable[str]) -> Self:
        """Read the tables called `names`, and verify their checksums if `manifest` has any."""
        store = cls(directory, manifest, {name: read_file(directory / f"{name}.parquet") for name in names})
        for name, content in store.files.items():
            if store.has_checksums and sha256(content).hexdigest() != manifest["table_checksums"].get(name):
                raise store.create_error(name, f"it does not match its checksum in {MANIFEST_FILENAME}")
        return store

    @property
    def has_checksums(self) -> bool:
        """False for a store of an earlier release."""
        return "table_checksums" in self.manifest

    def write_directory(self, directory: Path) -> None:
        self.write_tables(directory)
        write_manifest(directory, self.manifest)

    def write_tables(self, directory: Path) -> None:
        for name, content in self.files.items():
            with open_atomic_writer(directory / f"{name}.parquet") as file:
                file.write(content)

    def read_table(self, name: str, columns: Iterable[str] = ()) -> pl.DataFrame:
        """Parse the table `name`, which must have at least `columns`."""
        if name not in self.files:
            raise DamagedStoreError(f'{self.directory / MANIFEST_FILENAME} is damaged: "files" does not list "{name}"')
        return parse_table(self.directory / f"{name}.parquet", self.files[name], columns)

    def create_error(self, name: str, reason: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self.directory / name}.parquet was modified: {reason}")

    @contextmanager
    def report_inconsistency(self) -> Iterator[None]:
        """Convert errors to `DamagedStoreError` in a store without checksums, where they indicate an edit."""
        try:
            yield
        except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
            if self.has_checksums or isinstance(error, DamagedStoreError | LimitExceededError):
                raise
            tables = ", ".join(f"{name}.parquet" for name in self.files)
            raise DamagedStoreError(
                f"{self.directory / MANIFEST_FILENAME} is inconsistent with {tables}: {error}"
            ) from error


def list_directory(directory: Path) -> list[Path]:
    """List `directory`, ignoring the metadata files that file browsers create."""
    return [path for path in directory.iterdir() if path.name not in _FILE_BROWSER_FILES and path.name[:2] != "._"]


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DamagedStoreError(f"{path} is missing or unreadable: {error.strerror}") from error


def parse_table(path: Path, content: bytes, columns: Iterable[str]) -> pl.DataFrame:
    """Parse `content`, which was read from `path` and must have at least `columns`."""
    try:
        frame = pl.read_parquet(content)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DamagedStoreError(f"{path} is damaged: it is not valid Parquet") from error
    if missing := [column for column in columns if column not in frame.columns]:
        raise DamagedStoreError(f'{path} was modified: it lacks the column "{missing[0]}"')
    return frame


def _serialize_frame(frame: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
