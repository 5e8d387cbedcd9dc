"""Factorization of keys into IDs in sorted order, so that no result depends on the row order."""

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, LimitExceededError
from paronym.pairs.base import MAX_NODES


def rank_distinct_keys(keys: list[pl.Series]) -> tuple[pl.Series, np.ndarray]:
    """Return each row's dense rank by `keys` (null if any key is null), and one row index per rank."""
    if len(keys[0]) > MAX_NODES:
        raise LimitExceededError(f"{len(keys[0]):,} rows exceed the limit of {MAX_NODES:,}; split the table")
    if keys[0].dtype == pl.String:  # An 8-byte integer prefix decides most comparisons, which halves the sort time.
        prefix = (keys[0] + "\0" * 8).cast(pl.Binary).bin.head(8)
        keys = [prefix.bin.reinterpret(dtype=pl.UInt64, endianness="big"), *keys]
    frame = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
    rows = frame.with_row_index("row")
    if any(key.has_nulls() for key in keys):
        rows = rows.drop_nulls()
    rows = rows.sort(frame.columns)
    is_first, row_indices = np.zeros(rows.height, bool), rows["row"].to_numpy()
    for key in rows.drop("row"):
        is_first |= key.ne_missing(key.shift()).to_numpy()
    ranks = np.full(frame.height, -1, np.int32)
    ranks[row_indices] = np.cumsum(is_first, dtype=np.int32) - 1
    return pl.Series("node", ranks).cast(pl.UInt32, strict=False), row_indices[is_first]


def assign_block_ids(sources: pl.DataFrame, targets: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Assign block IDs shared by both sides. They ascend with the node ID, because nodes sort by block first."""
    keys = [_concat_block_keys(a, b) for a, b in zip(sources, targets, strict=True)]
    block_ids = rank_distinct_keys(keys)[0].to_numpy(writable=True)
    return block_ids[: sources.height], block_ids[sources.height :]


def _concat_block_keys(left: pl.Series, right: pl.Series) -> pl.Series:
    if not len(left) or not len(right):
        return left if len(left) else right
    if left.dtype != right.dtype and not (left.dtype.is_numeric() and right.dtype.is_numeric()):
        raise InvalidDataError(
            f'the by column "{left.name}" is {left.dtype} on the left and {right.dtype} on the right; cast one of them'
        )
    return pl.concat([left.to_frame("by"), right.to_frame("by")], how="vertical_relaxed").to_series()
