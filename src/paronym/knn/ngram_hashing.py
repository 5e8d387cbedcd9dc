"""Polynomial hashing of character n-grams, and lookup of the hashes in a sorted vocabulary."""

import numpy as np

from paronym.kernels.intrinsics import PREFETCH_DISTANCE, find_upper_bound, prefetch
from paronym.kernels.jit import compile_no_alloc_kernel
from paronym.measures import Texts
from paronym.runtime.parallel import map_parallel

# Saved models depend on these four constants.
MAX_NGRAM_LENGTH = 6
NGRAM_HASH_SEED = 7
NGRAM_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
NGRAM_PADDING_CODE = ord(" ")

HASH_BATCH_SIZE, LOOKUP_BATCH_SIZE = 2**16, 2**22


def hash_ngrams(texts: Texts, hashes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's start offset, and the hashes of all n-grams of the texts, padded at both ends.

    `hashes` is an optional output buffer from an earlier call on the same texts.
    """
    codes, offsets, padded_lengths = texts.codes, texts.offsets, texts.lengths + 2
    max_lengths = np.minimum(padded_lengths, MAX_NGRAM_LENGTH)
    starts = np.append(0, np.cumsum(max_lengths * padded_lengths - max_lengths * (max_lengths - 1) // 2))
    hashes = np.empty(starts[-1], np.uint64) if hashes is None else hashes

    def hash_batch(first: int) -> None:
        _hash_ngram_batch(codes, offsets[first : first + HASH_BATCH_SIZE + 1], hashes[starts[first] :])

    map_parallel(hash_batch, range(0, len(texts), HASH_BATCH_SIZE))
    return starts, hashes


@compile_no_alloc_kernel
def _hash_ngram_batch(codes: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    hash_count = 0
    for text in range(len(offsets) - 1):
        first, stop = offsets[text], offsets[text + 1]
        for start in range(first - 1, stop + 1):
            gram = np.uint64(NGRAM_HASH_SEED)
            for index in range(start, min(start + MAX_NGRAM_LENGTH, stop + 1)):
                code = codes[index] if first <= index < stop else NGRAM_PADDING_CODE
                gram = gram * NGRAM_HASH_MULTIPLIER + np.uint64(code)
                hashes[hash_count] = gram
                hash_count += 1


def find_ngram_indices(vocabulary: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return the index of each hash in the sorted `vocabulary`, or `len(vocabulary)` if it is absent."""
    assert len(vocabulary) <= np.iinfo(np.uint32).max, "indices must fit in uint32"
    # Hashes are uniform, so a directory indexed by their high bits replaces most of a binary search.
    prefix_bits = max(min(len(vocabulary), len(hashes)).bit_length() - 3, 1)
    shift = 64 - prefix_bits
    bucket_minima = np.arange(1 << prefix_bits, dtype=np.uint64) << shift
    directory = np.append(np.searchsorted(vocabulary, bucket_minima), len(vocabulary))
    indices = np.empty(len(hashes), np.uint32)

    def search_batch(start: int) -> None:
        batch = slice(start, start + LOOKUP_BATCH_SIZE)
        _search_hash_batch(vocabulary, directory, shift, hashes[batch], indices[batch])

    map_parallel(search_batch, range(0, len(hashes), LOOKUP_BATCH_SIZE))
    return indices


@compile_no_alloc_kernel
def _search_hash_batch(
    vocabulary: np.ndarray, directory: np.ndarray, shift: int, hashes: np.ndarray, indices: np.ndarray
) -> None:
    for i, gram in enumerate(hashes):
        if i + 2 * PREFETCH_DISTANCE < len(hashes):
            prefetch(directory, hashes[i + 2 * PREFETCH_DISTANCE] >> np.uint64(shift))
            prefetch(vocabulary, directory[hashes[i + PREFETCH_DISTANCE] >> np.uint64(shift)])
        bucket = np.int64(gram >> np.uint64(shift))
        last = find_upper_bound(vocabulary, directory[bucket], directory[bucket + 1], gram) - 1
        indices[i] = last if last >= 0 and vocabulary[last] == gram else len(vocabulary)
