"""Write, read and verify one Parquet part of stored edges."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl

from paronym.errors import DamagedStoreError
from paronym.io.atomic_write import open_atomic_writer
from paronym.pairs import Pairs
from paronym.storage.store import parse_table, read_file

PartEntry = dict[str, int]  # One item of the manifest's "parts".
REPAIR_ADVICE = "run the same call again to repair it"
ORDER_TOLERANCE = 1e-6  # Tied distances are ordered by target, so they can decrease slightly.


def get_part_path(directory: Path, part: int) -> Path:
    return directory / "pairs" / f"part-{part:06}.parquet"


def write_part(directory: Path, part: int, pairs: Pairs) -> None:
    with open_atomic_writer(get_part_path(directory, part)) as file:
        pairs.to_frame().write_parquet(file, compression_level=1)


def read_part(path: Path, k: int | None) -> Pairs:
    """Read the pairs, which must be sorted by source and, if the edges have a `k`, then by distance."""
    pairs = Pairs.from_frame(parse_table(path, read_file(path), Pairs._fields))
    is_unsorted = pairs.source[1:] < pairs.source[:-1]
    if k is not None:
        is_unsorted |= (pairs.source[1:] == pairs.source[:-1]) & (np.diff(pairs.distance) < -ORDER_TOLERANCE)
    if is_unsorted.any():
        raise DamagedStoreError(f"{path} was modified: its pairs are out of order; {REPAIR_ADVICE}")
    return pairs


def describe_part(path: Path) -> PartEntry | None:
    """Return the manifest entry of a part, or None if its file is missing or truncated."""
    try:
        pair_count = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
    except OSError, pl.exceptions.PolarsError:
        return None
    status, checksum = path.stat(), zlib.crc32(read_file(path))
    return {"pairs": pair_count, "bytes": status.st_size, "checksum": checksum, "mtime_ns": status.st_mtime_ns}


def verify_part(path: Path, entry: PartEntry) -> None:
    """Compare a part with its `entry`. It is read only if its mtime changed, so large directories open quickly."""
    if not path.is_file() or (status := path.stat()).st_size != entry["bytes"]:
        raise DamagedStoreError(f"{path} is missing or truncated, or was modified; {REPAIR_ADVICE}")
    if "checksum" not in entry or status.st_mtime_ns == entry.get("mtime_ns"):
        return
    if zlib.crc32(read_file(path)) != entry["checksum"]:
        raise DamagedStoreError(f"{path} was modified: it does not match its checksum; {REPAIR_ADVICE}")
