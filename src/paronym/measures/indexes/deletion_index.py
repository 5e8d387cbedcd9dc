"""A self-join at Levenshtein distance 1 by deletion neighborhoods (Bocek et al., FastSS).

Two values differ by a substitution if they are equal after deleting the same position from both, and by an
insertion if deleting a position from one gives the other. Processing one length and position at a time
keeps each hash table in the CPU cache, which makes the join about twice as fast as with the segment index.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ZERO
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel
from paronym.measures.access_methods import PairFilter
from paronym.measures.scorers.character_scorer import CharacterScorer
from paronym.measures.texts import sort_into_length_bands
from paronym.pairs import Pairs, concat_ranges, sort_unique_pairs
from paronym.pairs.base import MAX_NODES
from paronym.runtime.parallel import get_thread_count, map_parallel

# All pairs are held in memory. If they exceed both limits, the segment index is used instead.
MAX_PAIRS_PER_VALUE, MIN_THREAD_BUFFER_PAIRS = 8, 8_000_000
SLOTS_PER_VALUE = 4

assert MAX_NODES + 1 < 2**32, "a table counts its members from 1, in 32 bits"


class DeletionIndex:
    def __init__(self, shards: list[_Shard]) -> None:
        self.shards = shards

    @classmethod
    def try_build(cls, scorer: CharacterScorer, pair_filter: PairFilter) -> DeletionIndex | None:
        """Build the index, or return None if the pairs exceed the buffers."""
        texts, blocks = scorer.targets, pair_filter.target_blocks
        order, first = sort_into_length_bands(texts.lengths, blocks)
        bounds, lengths = np.append(first, len(order)), texts.lengths[order[first]]
        has_shorter_band = np.append(False, (np.diff(lengths) == 1) & (np.diff(blocks[first]) == 0))
        bands = _LengthBands(order, bounds, has_shorter_band)
        coefficients = np.random.default_rng(0).integers(2**64, size=lengths.max() + 1, dtype=np.uint64)
        values = _HashInputs(texts.codes, texts.offsets, coefficients)
        max_band_size, shard_count = np.diff(bounds).max(), get_thread_count()
        capacity = max(MAX_PAIRS_PER_VALUE * len(order) // shard_count, MIN_THREAD_BUFFER_PAIRS)

        def build_shard(shard_id: int) -> _Shard | None:
            output, band_ids = np.empty((2, capacity), np.uint32), np.arange(shard_id, len(first), shard_count)
            deleted, intact = _HashTable.from_capacity(max_band_size), _HashTable.from_capacity(max_band_size)
            count = _join_deletion_keys(values, bands, band_ids, deleted, intact, output)
            if count == capacity:
                return None
            pairs = sort_unique_pairs(Pairs(output[0, :count], output[1, :count], np.empty(count)))
            pairs = scorer.rescore_pairs(pairs).filter_by_radius(1)  # Removes hash collisions.
            return _Shard(pairs, np.append(0, np.bincount(pairs.source, minlength=len(order)).cumsum()))

        shards = [shard for shard in map_parallel(build_shard, range(shard_count)) if shard is not None]
        return cls(shards) if len(shards) == shard_count else None

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        for pairs, starts in self.shards:
            yield pairs.select_rows(concat_ranges(starts[sources], starts[sources + 1] - starts[sources]))

    def estimate_cost(self, sources: np.ndarray) -> float:
        return 0.0


class _Shard(NamedTuple):
    """One thread's pairs: those of source i are pairs[starts[i]:starts[i + 1]]."""

    pairs: Pairs
    starts: np.ndarray


class _HashInputs(NamedTuple):
    codes: np.ndarray
    offsets: np.ndarray
    coefficients: np.ndarray  # A key is the dot product of the codes with these random numbers.


class _LengthBands(NamedTuple):
    """Values grouped by block and length: band i is order[band_offsets[i]:band_offsets[i + 1]]."""

    order: np.ndarray
    band_offsets: np.ndarray
    has_shorter_band: np.ndarray  # Whether the previous band has the same block and is one character shorter.


class _HashTable(NamedTuple):
    """A chained hash table of one band's members. Entries are 1-based, so that 0 ends a chain."""

    keys: np.ndarray
    heads: np.ndarray  # The first entry of each slot.
    next_entries: np.ndarray

    @classmethod
    def from_capacity(cls, size: int) -> _HashTable:
        return cls(np.empty(size, np.uint64), np.empty(SLOTS_PER_VALUE * size, np.uint32), np.empty(size, np.uint32))


@compile_inline
def _hash_suffix(values: _HashInputs, value: int, skip_count: int) -> np.uint64:
    start, key = values.offsets[value] + skip_count, ZERO
    for n in range(np.uint64(values.offsets[value + 1] - start)):
        key += np.uint64(values.codes[np.uint64(start) + n]) * values.coefficients[n]
    return key


@compile_inline
def _advance_deletion_keys(values: _HashInputs, members: np.ndarray, position: int, keys: np.ndarray) -> None:
    """Update `keys` from deleting `position` to deleting the next position, which changes one character."""
    for member, value in enumerate(members):
        i = values.offsets[value] + position
        keys[member] += (np.uint64(values.codes[i]) - np.uint64(values.codes[i + 1])) * values.coefficients[position]


@compile_inline
def _compute_slot(key: np.uint64, size: int) -> np.uint64:
    """Scale the key's high 32 bits to the slots of a table with `size` members."""
    return ((key >> np.uint64(32)) * np.uint64(SLOTS_PER_VALUE * size)) >> np.uint64(32)


@compile_inline
def _clear_table(table: _HashTable, size: int) -> None:
    table.heads[: SLOTS_PER_VALUE * size] = 0


@compile_inline
def _insert_member(table: _HashTable, member: int, size: int) -> None:
    slot = _compute_slot(table.keys[member], size)
    table.next_entries[member], table.heads[slot] = table.heads[slot], member + 1


@compile_inline
def _emit_matching_pairs(
    table: _HashTable, members: np.ndarray, key: np.uint64, value: int, output: np.ndarray, count: int
) -> int:
    """Pair `value` with each member that has `key`, and return the new pair count."""
    entry = table.heads[_compute_slot(key, len(members))]
    while entry and count < output.shape[1]:
        if table.keys[entry - 1] == key:
            other = members[entry - 1]
            output[0, count], output[1, count] = min(value, other), max(value, other)
            count += 1
        entry = table.next_entries[entry - 1]
    return count


@compile_no_alloc_kernel
def _join_deletion_keys(
    values: _HashInputs,
    bands: _LengthBands,
    band_ids: np.ndarray,
    deleted: _HashTable,
    intact: _HashTable,
    output: np.ndarray,
) -> int:
    """Write the pairs of `band_ids` to the two rows of `output` until it is full, and return their count.

    `deleted` holds a band's members with one position deleted, and `intact` the values one character shorter.
    """
    count = 0
    for band in band_ids:
        start, stop = bands.band_offsets[band], bands.band_offsets[band + 1]
        shorter_start = bands.band_offsets[band - 1] if bands.has_shorter_band[band] else start
        members, shorter = bands.order[start:stop], bands.order[shorter_start:start]

        _clear_table(intact, len(shorter))
        for member, value in enumerate(shorter):
            intact.keys[member] = _hash_suffix(values, value, 0)
            _insert_member(intact, member, len(shorter))
        for member, value in enumerate(members):
            deleted.keys[member] = _hash_suffix(values, value, 1)

        for position in range(values.offsets[members[0] + 1] - values.offsets[members[0]]):
            if position:
                _advance_deletion_keys(values, members, position - 1, deleted.keys)
            _clear_table(deleted, len(members))
            for member, value in enumerate(members):
                key = deleted.keys[member]
                count = _emit_matching_pairs(deleted, members, key, value, output, count)  # Substitutions.
                _insert_member(deleted, member, len(members))
                if len(shorter):
                    count = _emit_matching_pairs(intact, shorter, key, value, output, count)  # Insertions.
    return count
