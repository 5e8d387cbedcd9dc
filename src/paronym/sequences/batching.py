"""Memory checks and batching for sequence construction, where a few rows can expand to billions of states."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from paronym.options import MemoryLimit
from paronym.runtime.memory import check_memory
from paronym.runtime.parallel import raise_if_cancelled

STATE_BATCH_SIZE = 500_000


def check_state_memory(state_count: int, states: pl.Series, memory_limit: MemoryLimit, advice: str) -> None:
    """Raise if `state_count` values with the dtype and mean size of `states` would exceed `memory_limit`."""
    bytes_per_state = 8.0
    if states.dtype == pl.String:  # An Arrow string view takes 16 bytes, and inlines only strings of up to 12.
        sizes = states.str.len_bytes().cast(pl.Int64)
        bytes_per_state = 16 + int(sizes.filter(sizes > 12).sum()) / max(len(sizes), 1)
    check_memory(state_count * bytes_per_state, memory_limit, f"a result of {state_count:,} states", advice)


def iter_sequence_batches(rows: pl.DataFrame, key: str, sizes: pl.Series) -> Iterator[tuple[slice, pl.DataFrame]]:
    """Yield one or more batches, each a slice of sequence indices and their rows.

    `rows` is sorted by `key`, the zero-based sequence index. `sizes` has the state count of each sequence.
    """
    batch_ids = np.cumsum(sizes.to_numpy()) // STATE_BATCH_SIZE
    bounds = [0, *(np.flatnonzero(np.diff(batch_ids)) + 1).tolist(), len(sizes)]
    starts = np.searchsorted(rows[key].to_numpy(), bounds).tolist()
    for n in range(len(bounds) - 1):
        raise_if_cancelled()
        yield slice(bounds[n], bounds[n + 1]), rows[starts[n] : starts[n + 1]]
