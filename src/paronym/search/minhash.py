"""MinHash locality-sensitive hashing for Jaccard distance, the only approximate route: it has no false positives."""

import numpy as np

from paronym.measures.access_methods import IntegerSets
from paronym.search.blocks import Blocks
from paronym.search.query import SearchQuery

MAX_HASH_COUNT = 128
TARGET_RECALL = 0.9  # For a pair at exactly the radius; recall is higher for nearer pairs.
DEFAULT_LSH_RADIUS = 0.5  # Sizes the bands when there is no `max_distance`.


def choose_lsh_bands(radius: float) -> tuple[int, int]:
    """Return the band count and the largest band size that reach `TARGET_RECALL` within `MAX_HASH_COUNT` hashes."""
    for band_size in range(16, 0, -1):
        collision_probability = (1 - min(radius, 0.98)) ** band_size
        band_count = int(np.ceil(np.log(1 - TARGET_RECALL) / np.log1p(-min(collision_probability, 1 - 1e-9))))
        if band_count * band_size <= MAX_HASH_COUNT:
            break
    return band_count, band_size


def build_minhash_blocks(query: SearchQuery, radius: float, sources: IntegerSets, targets: IntegerSets) -> Blocks:
    """Build a block for each band signature that a source and a target share."""
    pair_filter = query.pair_filter
    band_count, band_size = choose_lsh_bands(DEFAULT_LSH_RADIUS if query.neighborhood.max_distance is None else radius)
    vocabulary_size = int(max(sources.members.max(), targets.members.max())) + 1
    rng, source_keys, target_keys = np.random.default_rng(query.execution.seed), [], []
    for _ in range(band_count):
        hashes = rng.integers(2**63, size=(band_size, vocabulary_size), dtype=np.uint64)
        source_keys.append(_hash_band(hashes, sources))
        target_keys.append(_hash_band(hashes, targets))

    # The low bits of a key are its block, so keys of different blocks never collide.
    shift = np.uint64(int(max(pair_filter.source_blocks.max(), pair_filter.target_blocks.max())).bit_length())
    source_buckets = (np.stack(source_keys) << shift | pair_filter.source_blocks).ravel()
    target_buckets = (np.stack(target_keys) << shift | pair_filter.target_blocks).ravel()
    labels = np.unique(np.concatenate([source_buckets, target_buckets]), return_inverse=True)[1]
    source_labels, target_labels = np.split(labels, [len(source_buckets)])
    return Blocks.from_labels(*_sort_by_label(source_labels, band_count), *_sort_by_label(target_labels, band_count))


def _hash_band(hashes: np.ndarray, sets: IntegerSets) -> np.ndarray:
    """Sum each set's min-hashes into one key."""
    return np.sum([np.minimum.reduceat(hash_values[sets.members], sets.starts[:-1]) for hash_values in hashes], axis=0)


def _sort_by_label(labels: np.ndarray, band_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the node ids and `labels` sorted by label. `labels` has one entry per node for each band in turn."""
    nodes = np.tile(np.arange(len(labels) // band_count, dtype=np.uint32), band_count)
    order = np.lexsort((nodes, labels))
    return nodes[order], labels[order]
