"""LRU cache of the lists passed as `fit :=`. Rows carry a short key, as DuckDB would copy the list for each row."""

import hashlib
import os
from threading import Lock

import polars as pl

# Each thread reads a batch right after storing it. A constant list is stored once, during query planning.
MAX_CACHED_BATCHES = 256 + 2 * (os.cpu_count() or 1)
MAX_FIT_CACHE_BYTES = 250_000_000
MIN_CACHED_BATCHES = 8 + 2 * (os.cpu_count() or 1)

_lru_cache: dict[str, pl.Series] = {}  # The most recently used entry is last.
_lock = Lock()


def store_lists(lists: pl.Series) -> pl.Series:
    """Cache `lists` and return a key for each, derived only from the batch's contents. A null list has a null key."""
    hashes = lists.hash()
    is_first = hashes.is_first_distinct()
    distinct_hashes = hashes.filter(is_first)
    digest = hashlib.sha256(str(lists.dtype).encode() + distinct_hashes.to_numpy().tobytes()).hexdigest()
    with _lock:
        _lru_cache[digest] = _lru_cache.pop(digest) if digest in _lru_cache else lists.filter(is_first)
        while _should_evict():
            del _lru_cache[next(iter(_lru_cache))]
    keys = hashes.replace_strict(distinct_hashes, [f"{digest}:{index}" for index in range(len(distinct_hashes))])
    return keys.scatter(lists.is_null().arg_true(), None)


def get_cached_list(key: str) -> pl.Series:
    digest, _, index = key.partition(":")
    with _lock:
        return _lru_cache[digest][int(index)]


def _should_evict() -> bool:
    byte_count = sum(batch.estimated_size() for batch in _lru_cache.values())
    is_full = len(_lru_cache) > MAX_CACHED_BATCHES or byte_count > MAX_FIT_CACHE_BYTES
    return is_full and len(_lru_cache) > MIN_CACHED_BATCHES
