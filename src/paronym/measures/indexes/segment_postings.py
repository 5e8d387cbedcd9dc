"""The posting lists that segment_index.py searches: targets by block and length, and by segment hash."""

from typing import NamedTuple

import numpy as np

from paronym.errors import LimitExceededError
from paronym.kernels.intrinsics import SIGNATURE_BATCH_SIZE, ZERO
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel
from paronym.measures.simd.bit_parallel import PackedStrings
from paronym.measures.simd.character_signatures import get_character_signatures
from paronym.measures.texts import MAX_VALUE_LENGTH, Texts, sort_into_length_bands
from paronym.runtime.parallel import get_thread_count, map_parallel

MAX_SEGMENTS = 24
MAX_POSTINGS = 2**32 - 1  # List offsets are 32-bit.
LOOKUP_COST_IN_TARGETS = 24  # The cost of a hash lookup, in targets filtered and verified.
MIN_REPARTITION_BAND_SIZE, SAMPLE_PAIR_COUNT = 1_000, 200
HASH_BASE = np.uint64(0xD6E8FEB86659FD93)  # The base of the polynomial hash.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

assert MAX_VALUE_LENGTH < 2**16, "`sort_into_length_bands` sorts lengths in 16 bits"


class JoinSide(NamedTuple):
    values: PackedStrings
    signatures: np.ndarray
    blocks: np.ndarray
    length_ranks: np.ndarray  # Each length's rank among the distinct lengths, which indexes the tables by length.

    @classmethod
    def from_texts(cls, texts: Texts, blocks: np.ndarray) -> tuple[JoinSide, np.ndarray]:
        """Return the side and its distinct lengths."""
        occurs = np.bincount(texts.lengths, minlength=1) > 0
        side = cls(PackedStrings.from_texts(texts), get_character_signatures(texts), blocks, np.cumsum(occurs) - 1)
        return side, np.flatnonzero(occurs)


class SegmentBands(NamedTuple):
    """A band is the set of targets with the same block and length."""

    block_offsets: np.ndarray  # Each block's first band. A block's bands ascend in length.
    lengths: np.ndarray
    segment_counts: np.ndarray  # Segments per target; 0 if the band is not partitioned.
    bucket_offsets: np.ndarray  # Each band's first hash bucket. Its buckets are contiguous for cache locality.
    segment_spans: np.ndarray  # The (start, size) of each segment, by length rank.


class SegmentPostingLists(NamedTuple):
    """Ascending lists of targets: one per band, followed by one per hash bucket."""

    starts: np.ndarray
    members: np.ndarray
    signatures: np.ndarray  # Per member, padded so that `mask_min_overlap` can read past the end.


def build_segment_postings(
    targets: JoinSide, lengths: np.ndarray, edits: np.ndarray, gap: int
) -> tuple[SegmentBands, SegmentPostingLists]:
    """Build the index. `lengths` has one entry per target, and `edits` the edit bound per distinct length."""
    order, first = sort_into_length_bands(lengths, targets.blocks)
    sizes, band_lengths = np.diff(first, append=len(order)), lengths[order[first]]
    segments_by_rank, spans = _partition_evenly(np.unique(band_lengths), edits, gap)
    large_bands = np.argsort(sizes)[np.sort(sizes) >= MIN_REPARTITION_BAND_SIZE]
    for band in large_bands.tolist():  # Ascending, so the largest band of each length determines its spans.
        length, rank = band_lengths[band], targets.length_ranks[band_lengths[band]]
        if segments_by_rank[rank] > 1:
            members = order[first[band] : first[band] + sizes[band]]
            positions = _find_discriminative_positions(targets.values, members, length)
            _adjust_segment_spans(spans[rank, : segments_by_rank[rank]], positions, length, gap)
    segments = np.where(sizes >= LOOKUP_COST_IN_TARGETS, segments_by_rank[targets.length_ranks[band_lengths]], 0)
    buckets = sizes * segments  # The load factor is 1.
    block_offsets = np.searchsorted(targets.blocks[first], np.arange(int(targets.blocks[-1]) + 2))
    bands = SegmentBands(block_offsets, band_lengths, segments, np.cumsum(np.append(len(first), buckets)), spans)

    entry_count = len(order) + buckets.sum()
    if entry_count > MAX_POSTINGS:
        raise LimitExceededError(
            f"the segment index needs {entry_count:,} entries, and the limit is {MAX_POSTINGS:,}; split the table"
        )
    starts = np.zeros(bands.bucket_offsets[-1] + 1, np.uint32)
    starts[: len(first)], starts[-1] = first, entry_count
    signatures = np.empty(entry_count + SIGNATURE_BATCH_SIZE, np.uint64)
    lists = SegmentPostingLists(starts, np.empty(entry_count, np.uint32), signatures)
    lists.members[: len(order)], lists.signatures[: len(order)] = order, targets.signatures[order]

    def fill_shard(shard: int) -> None:
        band_ids = np.flatnonzero(segments)[shard :: get_thread_count()].copy()
        _fill_buckets(bands, lists, targets, band_ids, np.empty(buckets.max(), np.int64))

    map_parallel(fill_shard, range(get_thread_count()))
    return bands, lists


def _partition_evenly(lengths: np.ndarray, edits: np.ndarray, gap: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each length's segment count (edits + 1, or 0 if unpartitioned) and (start, size) spans."""
    segments = edits + 1
    characters = lengths - gap * (segments - 1)
    # Up to four segments of one character still help; more would match every target.
    segments[(characters < np.maximum(segments, 2 * segments - 4)) | (segments > MAX_SEGMENTS)] = 0
    n = np.arange(MAX_SEGMENTS + 1)
    boundaries = n * characters[:, None] // segments.clip(1)[:, None]
    return segments, np.stack([(boundaries + n * gap)[:, :-1], np.diff(boundaries)], axis=-1)


def _find_discriminative_positions(values: PackedStrings, members: np.ndarray, length: int) -> np.ndarray:
    """Find the positions where sampled pairs that agree at the previous position often differ."""
    sample = np.random.default_rng(0).choice(members, (2, SAMPLE_PAIR_COUNT))
    left, right = values.codes[values.offsets[sample][:, :, None] + np.arange(length)]
    is_equal = left == right
    was_equal = np.column_stack([np.ones(SAMPLE_PAIR_COUNT, bool), is_equal[:, :-1]])
    return np.flatnonzero((is_equal & was_equal).sum(axis=0) < 0.85 * was_equal.sum(axis=0) + 3)


def _adjust_segment_spans(spans: np.ndarray, positions: np.ndarray, length: int, gap: int) -> None:
    """Distribute the discriminative `positions` evenly, since a segment inside a common prefix matches every target.

    Any partition is lossless, provided that its segments are in order and `gap` apart.
    """
    count = len(spans)
    if (1 + gap) * count <= len(positions) < length:
        starts = np.append(0, positions[np.arange(1, count) * (len(positions) + gap) // count])
        spans[:, 0], spans[:, 1] = starts, np.diff(starts, append=length + gap) - gap


@compile_inline
def extend_hash(hash_value: np.uint64, code: int) -> np.uint64:
    return hash_value * HASH_BASE + np.uint64(code)


@compile_inline
def find_segment_bucket(bands: SegmentBands, band: int, segment: int, hash_value: np.uint64) -> int:
    scrambled = (extend_hash(hash_value, segment) * _HASH_MULTIPLIER) >> np.uint64(32)
    buckets = np.uint64(bands.bucket_offsets[band + 1] - bands.bucket_offsets[band])
    return bands.bucket_offsets[band] + np.int64((scrambled * buckets) >> np.uint64(32))


@compile_inline
def _hash_segment(codes: np.ndarray, start: int, size: int) -> np.uint64:
    hash_value = ZERO
    for i in range(start, start + size):
        hash_value = extend_hash(hash_value, codes[i])
    return hash_value


@compile_no_alloc_kernel
def _fill_buckets(
    bands: SegmentBands,
    lists: SegmentPostingLists,
    targets: JoinSide,
    band_ids: np.ndarray,
    bucket_of_entry: np.ndarray,
) -> None:
    """Counting-sort the segments of `band_ids` into their buckets. `bucket_of_entry` is scratch space."""
    codes, offsets = targets.values
    for band in band_ids:
        first_bucket, stop_bucket = bands.bucket_offsets[band], bands.bucket_offsets[band + 1]
        first, segments = np.int64(lists.starts[band]), bands.segment_counts[band]
        count = (stop_bucket - first_bucket) // segments
        spans = bands.segment_spans[targets.length_ranks[bands.lengths[band]]]

        # Count the entries of each bucket.
        for segment in range(segments):
            start, size = spans[segment, 0], spans[segment, 1]
            for member in range(count):
                hash_value = _hash_segment(codes, offsets[lists.members[first + member]] + start, size)
                bucket = find_segment_bucket(bands, band, segment, hash_value)
                bucket_of_entry[member * segments + segment] = bucket
                lists.starts[bucket] += 1

        # Compute each bucket's end. All targets precede the buckets, as does one entry per bucket of earlier bands.
        end = len(targets.blocks) + first_bucket - bands.bucket_offsets[0]
        for bucket in range(first_bucket, stop_bucket):
            end += lists.starts[bucket]
            lists.starts[bucket] = end

        # Fill each bucket backward, so that its members ascend.
        for member in range(count - 1, -1, -1):
            for segment in range(segments):
                bucket = bucket_of_entry[member * segments + segment]
                lists.starts[bucket] -= 1
                i = lists.starts[bucket]
                lists.members[i] = lists.members[first + member]
                lists.signatures[i] = lists.signatures[first + member]
