"""An inverted index with a prefix filter, for range and k-NN queries under the gram measures.

Grams are ordered from rare to common. A value's self-overlap is its overlap with itself, and its suffix norm at a gram
is the fraction of that from this gram onward. The squared cosine of two values is at most the product of their suffix
norms at their first common gram (Cauchy-Schwarz; Anastasiu and Karypis, L2AP). For each source:

1. `_apply_prefix_filter` iterates over its grams while its suffix norm is large enough.
2. `_scan_posting_list` reads a gram's targets while their suffix norms are large enough.
3. `_filter_by_signature` bounds the overlap with a chunk of targets at once.
4. `_verify_candidates` computes the exact distances of the rest. In a k-NN search, that shrinks the radius.
5. `_add_disjoint_targets` finds the targets that are within the radius without a common gram.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from paronym import cost_model
from paronym.kernels.intrinsics import (
    clear_lowest_bit,
    count_trailing_zeros,
    find_upper_bound,
    mask_low_bits,
    prefetch,
    to_int64,
)
from paronym.kernels.jit import compile_inline, compile_llvm_inline, compile_no_alloc_kernel
from paronym.kernels.simd import load_vector, make_zero_vector, mask_less_than, select_nonzero
from paronym.measures.access_methods import NO_NODE, PairFilter
from paronym.measures.indexes.prefix_filter_postings import (
    POSTINGS_PER_CHUNK,
    REPEATS_FIELD,
    SELF_OVERLAP_FIELD,
    SUFFIX_NORM_FIELD,
    SUFFIX_NORM_LEVELS,
    TARGET_FIELD,
    PostingLists,
    build_prefix_postings,
    compute_gram_self_overlap,
    compute_min_cosine_squared,
    find_posting_range,
    get_signature_bit,
    get_signature_word,
)
from paronym.measures.scorers.gram_kernels import (
    clear_dense_vector,
    compute_dense_overlap,
    load_dense_vector,
    to_gram_distance,
)
from paronym.measures.scorers.gram_scorer import GramScorer, as_uint32
from paronym.measures.scorers.gram_vectors import QGRAM_FORMULA, GramVectors
from paronym.normalization.qualifiers import has_qualifier_conflict
from paronym.pairs import Pairs
from paronym.pairs.base import MAX_NODES
from paronym.pairs.top_k import update_top_k_radius

GRAM_BUFFER_PAIRS = 200_000  # The output capacity per kernel call, plus the pairs of one more source.
VERIFY_BATCH_SIZE = 16  # Candidates prefetched together before verification.
BOUND_SAFETY_FACTOR = 0.995  # Covers the rounding error of a float32 sum of 20,000 terms.

# Indices of the operation counters that the cost estimate uses.
POSTING_LIST_COUNTER, CHUNK_COUNTER, SIGNATURE_READ_COUNTER, GRAM_COUNTER = range(4)
FETCH_COST_IN_GRAMS = 8  # The cost of fetching a target, in gram comparisons.
DISJOINT_COST_IN_GRAMS = 1  # The cost of testing a target with no common gram.

assert MAX_NODES + 1 < 2**32, "a source's stamp is its node + 1, in 32 bits"

_has_qualifier_conflict = compile_inline(has_qualifier_conflict)


class _SearchContext(NamedTuple):
    formula: int
    sources: GramVectors
    targets: GramVectors
    source_blocks: np.ndarray
    postings: PostingLists
    radius: float
    is_self_join: bool
    is_triangular: bool
    source_qualifiers: np.ndarray  # Both are empty if qualifiers are ignored.
    target_qualifiers: np.ndarray


class _Probe(NamedTuple):
    """The current source."""

    node: int
    self_overlap: float
    block: int
    start: int  # The range of its grams that have a posting list.
    stop: int
    max_term_frequency: int
    after_node: int  # Only greater nodes are candidates.
    stamp: int


class _SearchState(NamedTuple):
    pair_count: int
    radius: float
    min_cosine_squared: float  # The minimum within `radius`.


class _Scratch(NamedTuple):
    """Per-thread buffers."""

    dense: np.ndarray  # The source's weights, by gram.
    candidates: np.ndarray  # Targets that passed the signature filter and await verification.
    nearest_distances: np.ndarray  # The k smallest distances so far.
    stamps: np.ndarray  # Per target, the stamp of the last source verified against it.
    counters: np.ndarray


class PrefixFilterIndex:
    def __init__(self, scorer: GramScorer, pair_filter: PairFilter, radius: float) -> None:
        self.pair_filter, self.dimension_count = pair_filter, scorer.dimension_count
        formula, sources, targets = scorer.formula, scorer.sources.vectors, scorer.targets.vectors
        # Without k the radius is fixed, so postings that it cannot reach are omitted.
        is_unbounded = pair_filter.k or formula == QGRAM_FORMULA or scorer.is_cached(("grams", np.inf))
        max_radius = np.inf if is_unbounded else radius
        build = partial(build_prefix_postings, formula, targets, pair_filter.target_blocks, max_radius)
        lists = scorer.get_or_build(("grams", max_radius), build)
        # The kernel checks qualifiers, so that a conflicting target cannot shrink the k-NN radius.
        qualifiers = pair_filter.qualifiers or (np.zeros((0, 3), np.uint64), np.zeros((0, 3), np.uint64))
        blocks, join_flags = pair_filter.source_blocks, (pair_filter.is_self_join, pair_filter.is_triangular)
        self.context = _SearchContext(formula, sources, targets, blocks, lists, radius, *join_flags, *qualifiers)

    def iter_pairs(self, sources: np.ndarray) -> Iterator[Pairs]:
        return self.run_kernel(sources, np.zeros(4))

    def estimate_cost(self, sources: np.ndarray) -> float:
        counters = np.zeros(4)
        for _ in self.run_kernel(sources, counters):
            pass
        return float(
            counters[POSTING_LIST_COUNTER] * cost_model.POSTING_LIST_SECONDS
            + counters[CHUNK_COUNTER] * cost_model.POSTING_CHUNK_SECONDS
            + counters[SIGNATURE_READ_COUNTER] * cost_model.GRAM_SIGNATURE_SECONDS
            + counters[GRAM_COUNTER] * cost_model.VERIFY_GRAM_SECONDS
        )

    def run_kernel(self, sources: np.ndarray, counters: np.ndarray) -> Iterator[Pairs]:
        """Yield the pairs of `sources`, adding the kernel's operation counts to `counters`."""
        target_count, k = self.pair_filter.target_count, self.pair_filter.k
        scratch = _Scratch(
            dense=np.zeros(self.dimension_count),
            candidates=np.empty(VERIFY_BATCH_SIZE + POSTINGS_PER_CHUNK, np.uint32),
            nearest_distances=np.empty(k if k and k < target_count else 0),
            stamps=np.zeros(target_count, np.uint32),
            counters=counters,
        )
        sources = as_uint32(sources)
        while len(sources):
            output = Pairs.make_empty(target_count + GRAM_BUFFER_PAIRS)
            source_count, pair_count = _search_kernel(self.context, sources, scratch, output)
            yield output.take_first(pair_count)
            sources = sources[source_count:]


@compile_inline
def _make_probe(context: _SearchContext, node: int) -> _Probe:
    first, stop = context.sources.starts[node], context.sources.starts[node + 1]
    while stop > first and context.sources.grams[stop - 1] + 1 >= len(context.postings.starts):
        stop -= 1  # No target has this gram.
    max_frequency = 1
    for i in range(first, stop):
        max_frequency = max(max_frequency, context.sources.term_frequencies[i])
    block, after_node = to_int64(context.source_blocks[node]), node if context.is_triangular else NO_NODE
    return _Probe(node, context.sources.self_overlaps[node], block, first, stop, max_frequency, after_node, node + 1)


# The k-th smallest distance so far is an upper bound on the final one, so the radius can shrink to it immediately.
@compile_llvm_inline
def _emit_if_within_radius(
    context: _SearchContext,
    probe: _Probe,
    target: int,
    overlap: float,
    scratch: _Scratch,
    output: Pairs,
    state: _SearchState,
) -> _SearchState:
    """Write the pair if it is within the radius and has no qualifier conflict."""
    pair_count, radius, min_cosine_squared = state
    distance = to_gram_distance(context.formula, overlap, probe.self_overlap, context.targets.self_overlaps[target])
    if distance <= radius and not (
        len(context.source_qualifiers) > 0
        and _has_qualifier_conflict(context.source_qualifiers[probe.node], context.target_qualifiers[target])
    ):
        output.source[pair_count], output.target[pair_count], output.distance[pair_count] = probe.node, target, distance
        pair_count += 1
        radius = update_top_k_radius(scratch.nearest_distances, distance, radius)
        min_cosine_squared = compute_min_cosine_squared(context.formula, radius, probe.self_overlap)
    return _SearchState(pair_count, radius, min_cosine_squared)


@compile_llvm_inline
def _verify_candidates(
    context: _SearchContext, probe: _Probe, count: int, scratch: _Scratch, output: Pairs, state: _SearchState
) -> _SearchState:
    targets = context.targets
    for n in range(count):
        start = targets.starts[scratch.candidates[n]]
        prefetch(targets.grams, start)
        prefetch(targets.weights, start)
        prefetch(targets.weights, start + 8)
    for n in range(count):
        target = to_int64(scratch.candidates[n])
        if scratch.stamps[target] != probe.stamp:
            scratch.stamps[target] = probe.stamp
            overlap = compute_dense_overlap(context.formula, scratch.dense, targets, target)
            state = _emit_if_within_radius(context, probe, target, overlap, scratch, output, state)
    scratch.counters[GRAM_COUNTER] += count * (probe.stop - probe.start + FETCH_COST_IN_GRAMS)
    return state


# A later gram whose bit is absent from a signature is not common; `shared` is the source's self-overlap on the rest.
# That gives two bounds. First, `shared` can replace the source's suffix norm. Second, a gram has equal weight in both
# values unless the target repeats it, so the overlap is at most `shared` plus the contribution of the repeats.
@compile_llvm_inline
def _filter_by_signature(context: _SearchContext, probe: _Probe, first: int, chunk: int, threshold: float) -> np.uint64:
    """Mask the targets of `chunk` that are beyond the radius, assuming no common gram before entry `first`."""
    grams, fields = context.sources.grams, context.postings.vectors
    words, floats = make_zero_vector(np.uint32(0)), make_zero_vector(np.float32(0))
    shared = floats + np.float32(compute_gram_self_overlap(context.formula, context.sources, first))
    for i in range(np.uint64(first + 1), np.uint64(probe.stop)):
        has_bit = load_vector(fields[get_signature_word(grams[i])], chunk, words) & get_signature_bit(grams[i])
        contribution = np.float32(compute_gram_self_overlap(context.formula, context.sources, i))
        shared = shared + select_nonzero(has_bit, contribution)

    required = floats + np.float32(BOUND_SAFETY_FACTOR * threshold * probe.self_overlap)
    overlap = shared + load_vector(fields[REPEATS_FIELD], chunk, floats) * np.float32(probe.max_term_frequency)
    by_norm = mask_less_than(shared * load_vector(fields[SUFFIX_NORM_FIELD], chunk, floats), required)
    by_overlap = mask_less_than(overlap * overlap, required * load_vector(fields[SELF_OVERLAP_FIELD], chunk, floats))
    return by_norm | by_overlap


# The product of the two suffix norms must reach `min_cosine_squared`.
# The targets' suffix norms descend along the list, so the scan stops at the first that is too small.
@compile_llvm_inline
def _scan_posting_list(
    context: _SearchContext,
    probe: _Probe,
    first: int,
    suffix_norm: float,
    scratch: _Scratch,
    output: Pairs,
    state: _SearchState,
) -> _SearchState:
    lists, count = context.postings, to_int64(0)
    start, stop = find_posting_range(lists, context.sources.grams[first], probe.block)
    while start < stop:
        chunk, lane = start // POSTINGS_PER_CHUNK, start % POSTINGS_PER_CHUNK
        passed = ~_filter_by_signature(context, probe, first, chunk, state.min_cosine_squared)
        passed &= ~mask_low_bits(lane) & mask_low_bits(min(lane + stop - start, POSTINGS_PER_CHUNK))
        while passed:
            target = lists.uint32_view[TARGET_FIELD, chunk * POSTINGS_PER_CHUNK + count_trailing_zeros(passed)]
            passed = clear_lowest_bit(passed)
            prefetch(context.targets.starts, target)
            prefetch(context.targets.self_overlaps, target)
            prefetch(scratch.stamps, target)
            scratch.candidates[count] = target
            count += target > probe.after_node
        scratch.counters[CHUNK_COUNTER] += 1
        scratch.counters[SIGNATURE_READ_COUNTER] += probe.stop - first

        start += POSTINGS_PER_CHUNK - lane
        max_target_norm = lists.float32_view[SUFFIX_NORM_FIELD, start - 1] + 2 / SUFFIX_NORM_LEVELS
        if suffix_norm * max_target_norm < state.min_cosine_squared:
            start = stop
        if count >= VERIFY_BATCH_SIZE or start >= stop:
            state, count = _verify_candidates(context, probe, count, scratch, output, state), 0
    return state


# A target's suffix norm is at most 1. So once the source's is below `min_cosine_squared`,
# every target that has none of its earlier grams is beyond the radius.
@compile_llvm_inline
def _apply_prefix_filter(
    context: _SearchContext, probe: _Probe, scratch: _Scratch, output: Pairs, state: _SearchState
) -> _SearchState:
    suffix_norm = 0.0
    for i in range(probe.start, probe.stop):
        suffix_norm += compute_gram_self_overlap(context.formula, context.sources, i) / probe.self_overlap
    load_dense_vector(scratch.dense, context.sources, probe.node)
    for i in range(probe.start, probe.stop):
        if suffix_norm < state.min_cosine_squared:
            break
        state = _scan_posting_list(context, probe, i, suffix_norm, scratch, output, state)
        suffix_norm -= compute_gram_self_overlap(context.formula, context.sources, i) / probe.self_overlap
        scratch.counters[POSTING_LIST_COUNTER] += 1
    clear_dense_vector(scratch.dense, context.sources, probe.node)
    return state


# Without a common gram, the distance is non-decreasing in the target's self-overlap, so the minimum bounds all targets.
@compile_llvm_inline
def _add_disjoint_targets(
    context: _SearchContext, probe: _Probe, scratch: _Scratch, output: Pairs, state: _SearchState
) -> _SearchState:
    if to_gram_distance(context.formula, 0.0, probe.self_overlap, context.postings.min_self_overlap) <= state.radius:
        blocks = context.postings.target_blocks
        start = max(find_upper_bound(blocks, 0, len(blocks), probe.block - 1), probe.after_node + 1)
        stop = find_upper_bound(blocks, 0, len(blocks), probe.block)
        for target in range(start, stop):
            if scratch.stamps[target] != probe.stamp:
                state = _emit_if_within_radius(context, probe, target, 0.0, scratch, output, state)
        scratch.counters[GRAM_COUNTER] += DISJOINT_COST_IN_GRAMS * max(stop - start, 0)
    return state


@compile_inline
def _drop_beyond_radius(output: Pairs, start: int, state: _SearchState) -> int:
    """Drop the pairs from `start` onward that exceed the final radius, and return the new pair count."""
    pair_count = start
    for i in range(start, state.pair_count):
        if output.distance[i] <= state.radius:
            output.target[pair_count], output.distance[pair_count] = output.target[i], output.distance[i]
            pair_count += 1
    return pair_count


@compile_no_alloc_kernel
def _search_kernel(context: _SearchContext, sources: np.ndarray, scratch: _Scratch, output: Pairs) -> tuple[int, int]:
    """Search until `output` might overflow. Return the counts of sources finished and pairs written."""
    pair_count = to_int64(0)
    for source_count, node in enumerate(sources):
        if pair_count + len(scratch.stamps) > len(output.source):
            return source_count, pair_count
        probe = _make_probe(context, to_int64(node))
        scratch.nearest_distances[:] = np.inf
        if context.is_self_join:  # Exclude the source itself.
            scratch.stamps[node] = probe.stamp
        min_cosine_squared = compute_min_cosine_squared(context.formula, context.radius, probe.self_overlap)
        state = _SearchState(pair_count, context.radius, min_cosine_squared)
        state = _apply_prefix_filter(context, probe, scratch, output, state)
        state = _add_disjoint_targets(context, probe, scratch, output, state)
        pair_count = _drop_beyond_radius(output, pair_count, state)
    return len(sources), pair_count
