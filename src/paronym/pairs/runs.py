"""Run-length and range primitives that NumPy lacks."""

import numpy as np


def mark_run_starts(values: np.ndarray) -> np.ndarray:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def count_distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values and their counts. Unlike `np.unique`, this sorts `values` in place."""
    values.sort()
    bounds = np.flatnonzero(np.append(mark_run_starts(values), True))
    return values.take(bounds[:-1]), np.diff(bounds)


def concat_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate ranges: `starts` [0, 7] and `sizes` [2, 3] give [0, 1, 7, 8, 9]."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


def argsort_integers(keys: np.ndarray) -> np.ndarray:
    """Return the stable sort order of non-negative integers."""
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 64:
        return np.argsort(keys, kind="stable")
    # Sorting keys with their index packed in the low bits is several times as fast as argsort.
    packed = keys.astype(np.uint64)
    packed <<= index_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= (1 << index_bits) - 1
    return packed.view(np.int64)
