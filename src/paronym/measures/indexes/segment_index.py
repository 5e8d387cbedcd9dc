"""A partition-based index (Pass-Join) for the character measures. `a` is the source's length and `b` the target's.

For each source and each band of its block:

1. `_find_posting_ranges` narrows the band to the targets that have a segment in common with the source.
2. `_filter_by_signature` drops those whose character multisets differ too much. Where segments would not help,
   it scans the whole band, at several pairs per nanosecond with SIMD.
3. `_verify_candidates` computes the edit counts of the rest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paronym import cost_model
from paronym.kernels.intrinsics import (
    SIGNATURE_BATCH_SIZE,
    clear_lowest_bit,
    count_trailing_zeros,
    find_upper_bound,
    mask_low_bits,
    mask_min_overlap,
    popcount,
    prefetch,
    to_int64,
)
from paronym.kernels.jit import compile_inline, compile_llvm_inline, compile_no_alloc_kernel
from paronym.measures.access_methods import NO_NODE, PairFilter
from paronym.measures.indexes.segment_postings import (
    HASH_BASE,
    LOOKUP_COST_IN_TARGETS,
    MAX_SEGMENTS,
    JoinSide,
    SegmentBands,
    SegmentPostingLists,
    build_segment_postings,
    extend_hash,
    find_segment_bucket,
)
from paronym.measures.scorers.character_scorer import CharacterScorer
from paronym.measures.simd.bit_parallel import (
    NO_RECURRENCE,
    RECURRENCES,
    UNSCORED,
    PackedStrings,
    allocate_pattern,
    can_score,
    clear_pattern,
    get_string_length,
    load_pattern,
    score_pattern,
)
from paronym.pairs import Pairs

SEGMENT_BUFFER_PAIRS = 200_000  # The output capacity per kernel call, plus the pairs of one more source.
MAX_LINEAR_SCAN_POSTINGS = 8 * SIGNATURE_BATCH_SIZE  # In longer lists, bisecting for the first candidate is faster.

# Indices of the operation counters that the cost estimate uses.
LOOKUP_COUNTER, SIGNATURE_COUNTER, CANDIDATE_COUNTER, CHARACTER_COUNTER = range(4)


class _SearchContext(NamedTuple):
    sources: JoinSide
    targets: JoinSide
    bands: SegmentBands
    postings: SegmentPostingLists
    min_overlaps: np.ndarray  # The minimum common characters within the radius, by the ranks of a and b.
    max_edits: np.ndarray  # The maximum edits within the radius, indexed likewise.
    recurrence: int
    is_self_join: bool
    is_triangular: bool


class _Probe(NamedTuple):
    """The current source."""

    node: int
    length: int
    length_rank: int
    signature: np.uint64
    after_node: int  # Only greater nodes are candidates.
    excluded_node: int


class _Scratch(NamedTuple):
    """Per-thread buffers."""

    prefix_hashes: np.ndarray  # The hash of each prefix of the source.
    hash_powers: np.ndarray  # Powers of `HASH_BASE`, to derive a substring's hash from two prefix hashes.
    posting_ranges: np.ndarray  # The (start, stop) of each list to filter.
    candidates: np.ndarray
    is_candidate: np.ndarray
    pattern: np.ndarray
    counters: np.ndarray


class SegmentIndex:
    def __init__(
        self,
        scorer: CharacterScorer,
        pair_filter: PairFilter,
        radius: float,
        max_edits: Callable[[np.ndarray, np.ndarray, float], np.ndarray] | None = None,
        gap: int = 0,
    ) -> None:
        """`max_edits(a, b, radius)` bounds the edits. `gap` is 1 with transpositions, so none alters two segments."""
        self.scorer, self.radius = scorer, radius
        sources, a = JoinSide.from_texts(scorer.sources, pair_filter.source_blocks)
        targets, b = sources, a
        if not pair_filter.is_self_join:
            targets, b = JoinSide.from_texts(scorer.targets, pair_filter.target_blocks)
        min_overlaps = scorer.measure.compute_min_overlap(a[:, None], b, radius)
        edits = max_edits(a[:, None], b, radius) if max_edits else np.full(min_overlaps.shape, MAX_SEGMENTS)
        build = partial(build_segment_postings, targets, scorer.targets.lengths, edits.max(axis=0, initial=-1), gap)
        bands, lists = scorer.get_or_build(("segments", radius), build)
        recurrence = RECURRENCES.get(scorer.measure.metric, NO_RECURRENCE)
        join_flags = pair_filter.is_self_join, pair_filter.is_triangular
        self.context = _SearchContext(sources, targets, bands, lists, min_overlaps, edits, recurrence, *join_flags)

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        for scored in self.run_kernel(sources, np.zeros(4)):
            yield self.scorer.resolve_kernel_scores(scored, self.radius)

    def estimate_cost(self, sources: np.ndarray) -> float:
        counters = np.zeros(4)
        unscored = sum((scored.distance == UNSCORED).sum() for scored in self.run_kernel(sources, counters))
        return float(
            counters[LOOKUP_COUNTER] * cost_model.SEGMENT_LOOKUP_SECONDS
            + counters[SIGNATURE_COUNTER] * cost_model.SEGMENT_SIGNATURE_SECONDS
            + counters[CANDIDATE_COUNTER] * cost_model.SEGMENT_CANDIDATE_SECONDS
            + counters[CHARACTER_COUNTER] * cost_model.VERIFY_CHARACTER_SECONDS
            + unscored * self.scorer.estimate_cost().per_pair
        )

    def run_kernel(self, sources: np.ndarray, counters: np.ndarray) -> Iterator[Pairs]:
        """Yield pairs with raw scores or `UNSCORED`, adding the kernel's operation counts to `counters`."""
        target_count, prefix_count = len(self.scorer.targets), len(self.context.sources.length_ranks)
        scratch = _Scratch(
            prefix_hashes=np.zeros(prefix_count, np.uint64),
            hash_powers=HASH_BASE ** np.arange(prefix_count, dtype=np.uint64),
            posting_ranges=np.empty((2 * MAX_SEGMENTS**2, 2), np.int64),
            candidates=np.empty(target_count + 1, np.uint32),
            is_candidate=np.zeros(target_count, bool),
            pattern=allocate_pattern(self.scorer.sources, self.scorer.targets),
            counters=counters,
        )
        capacity = target_count + SEGMENT_BUFFER_PAIRS
        while len(sources):
            output = Pairs(np.empty(capacity, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity, np.int32))
            source_count, pair_count = _run_pass_join(self.context, sources, scratch, output)
            yield output.take_first(pair_count)
            sources = sources[source_count:]


@compile_inline
def _make_probe(context: _SearchContext, node: int) -> _Probe:
    a = get_string_length(context.sources.values, node)
    after_node = node if context.is_triangular else NO_NODE
    excluded_node = node if context.is_self_join else NO_NODE
    return _Probe(node, a, context.sources.length_ranks[a], context.sources.signatures[node], after_node, excluded_node)


@compile_inline
def _hash_prefixes(sources: PackedStrings, probe: _Probe, prefixes: np.ndarray) -> None:
    start = sources.offsets[probe.node]
    for n in range(probe.length):
        prefixes[n + 1] = extend_hash(prefixes[n], sources.codes[start + n])


# A target within e edits that has at least e + 1 segments has an unedited segment n with at most n edits before it
# and e - n after. Each edit shifts it by at most one, measured from either end (Li et al. 2011, Pass-Join).
@compile_llvm_inline
def _find_posting_ranges(context: _SearchContext, probe: _Probe, band: int, scratch: _Scratch) -> int:
    """Write the posting ranges of `band` that can contain a match to `scratch`, and return their count."""
    bands, starts, ranges = context.bands, context.postings.starts, scratch.posting_ranges
    a, b = probe.length, bands.lengths[band]
    rank = context.targets.length_ranks[b]
    edits = context.max_edits[probe.length_rank, rank]
    band_size = starts[band + 1] - starts[band]
    if edits >= bands.segment_counts[band] or band_size < LOOKUP_COST_IN_TARGETS * (edits + 1) ** 2 // 2:
        ranges[0, 0], ranges[0, 1] = starts[band], starts[band + 1]  # Too few segments, or too few targets.
        return 1
    count = 0
    for n in range(edits + 1):
        start, size = bands.segment_spans[rank, n, 0], bands.segment_spans[rank, n, 1]
        min_start = max(start - n, start + a - b - (edits - n), 0)
        max_start = min(start + n, start + a - b + (edits - n), a - size)
        for i in range(min_start, max_start + 1):
            hash_value = scratch.prefix_hashes[i + size] - scratch.prefix_hashes[i] * scratch.hash_powers[size]
            bucket = find_segment_bucket(bands, band, n, hash_value)
            ranges[count, 0], ranges[count, 1] = starts[bucket], starts[bucket + 1]
            prefetch(context.postings.signatures, starts[bucket])
            prefetch(context.postings.members, starts[bucket])
            count += 1
    return count


# A bit set in only one signature is an unmatched character of that value. With `min_overlap` common characters,
# the source has at most a - min_overlap such bits, and the target at most b - min_overlap.
@compile_llvm_inline
def _filter_by_signature(
    context: _SearchContext, list_index: int, probe: _Probe, b: int, min_overlap: int, scratch: _Scratch, count: int
) -> int:
    """Append the targets of a posting range that pass to the `count` candidates, and return the new count."""
    lists, offsets = context.postings, context.targets.values.offsets
    start, stop = scratch.posting_ranges[list_index, 0], scratch.posting_ranges[list_index, 1]
    if probe.after_node != NO_NODE and stop - start > MAX_LINEAR_SCAN_POSTINGS:
        start = find_upper_bound(lists.members, start, stop, probe.after_node)
    min_shared, max_unshared = popcount(probe.signature) - (probe.length - min_overlap), b - min_overlap
    for i in range(start, stop, SIGNATURE_BATCH_SIZE):
        passed = mask_min_overlap(lists.signatures, i, probe.signature, min_shared) & mask_low_bits(stop - i)
        passed &= ~mask_min_overlap(lists.signatures, i, ~probe.signature, max_unshared + 1)
        while passed:
            target = lists.members[i + count_trailing_zeros(passed)]
            passed = clear_lowest_bit(passed)
            # Branchless: `is_new` is unpredictable, and a branch measured slower.
            is_new = (target > probe.after_node) & (target != probe.excluded_node)
            is_new &= not scratch.is_candidate[target]
            prefetch(offsets, target)
            scratch.candidates[count] = target
            scratch.is_candidate[target] |= is_new
            count += is_new
    scratch.counters[SIGNATURE_COUNTER] += stop - start
    return count


# Two values have at most min(a, b) common characters, so a band that requires more contains no match.
# For b > a, `min_overlap` is non-decreasing in b.
@compile_llvm_inline
def _generate_candidates(context: _SearchContext, probe: _Probe, scratch: _Scratch) -> int:
    """Collect candidates from each band of the source's block, and return their count."""
    bands, block, count = context.bands, to_int64(context.sources.blocks[probe.node]), to_int64(0)
    if block + 1 >= len(bands.block_offsets):  # No target is in this block.
        return 0
    _hash_prefixes(context.sources.values, probe, scratch.prefix_hashes)
    for band in range(bands.block_offsets[block], bands.block_offsets[block + 1]):
        a, b = probe.length, bands.lengths[band]
        min_overlap = context.min_overlaps[probe.length_rank, context.targets.length_ranks[b]]
        if min_overlap <= min(a, b):
            range_count = _find_posting_ranges(context, probe, band, scratch)
            for list_index in range(range_count):
                count = _filter_by_signature(context, list_index, probe, b, min_overlap, scratch, count)
            scratch.counters[LOOKUP_COUNTER] += range_count
        elif b > a:
            break
    return count


# A score is max(a, b) minus the common characters, so a pair matches iff its score is at most max(a, b) - min_overlap.
@compile_llvm_inline
def _verify_candidates(
    context: _SearchContext, probe: _Probe, count: int, scratch: _Scratch, output: Pairs, pair_count: int
) -> int:
    """Write the candidates that are within the radius, and return the new pair count."""
    a, targets, characters = probe.length, context.targets.values, 0
    for n in range(count):
        prefetch(targets.codes, targets.offsets[scratch.candidates[n]])
    load_pattern(scratch.pattern, context.sources.values, probe.node)
    for n in range(count):
        target = scratch.candidates[n]
        b = get_string_length(targets, target)
        edits = score_pattern(context.recurrence, scratch.pattern, a, targets, target)
        output.source[pair_count], output.target[pair_count], output.distance[pair_count] = probe.node, target, edits
        min_overlap = context.min_overlaps[probe.length_rank, context.targets.length_ranks[b]]
        pair_count += edits <= max(a, b) - min_overlap  # Branchless, as in `_filter_by_signature`.
        characters += b
    clear_pattern(scratch.pattern, context.sources.values, probe.node)
    scratch.counters[CHARACTER_COUNTER] += characters
    return pair_count


@compile_inline
def _emit_unscored(probe: _Probe, count: int, scratch: _Scratch, output: Pairs, pair_count: int) -> int:
    """Write every candidate, for rapidfuzz to score, and return the new pair count."""
    for n in range(count):
        i = pair_count + n
        output.source[i], output.target[i], output.distance[i] = probe.node, scratch.candidates[n], UNSCORED
    return pair_count + count


@compile_no_alloc_kernel
def _run_pass_join(context: _SearchContext, sources: np.ndarray, scratch: _Scratch, output: Pairs) -> tuple[int, int]:
    """Search until `output` might overflow. Return the counts of sources finished and pairs written."""
    pair_count = to_int64(0)
    for source_count, node in enumerate(sources):
        if pair_count + len(scratch.candidates) > len(output.source):
            return source_count, pair_count
        probe = _make_probe(context, to_int64(node))
        count = _generate_candidates(context, probe, scratch)
        if count and can_score(context.recurrence, probe.length):
            pair_count = _verify_candidates(context, probe, count, scratch, output, pair_count)
        else:
            pair_count = _emit_unscored(probe, count, scratch, output, pair_count)
        for n in range(count):
            scratch.is_candidate[scratch.candidates[n]] = False
        scratch.counters[CANDIDATE_COUNTER] += count
    return len(sources), pair_count
