"""An exhaustive SIMD scan, for when no index helps: up to 64 sources at once, one per lane.

A batch of sources of similar length scans the bands of its block, closest length first. Each lane has a cost limit,
and a band that no lane can match is skipped. In a k-NN search, the limits tighten as neighbors are found.
Throughout, `a` is a source's length and `b` a target's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ZERO, clear_lowest_bit, count_trailing_zeros, find_upper_bound, to_int64
from paronym.kernels.jit import compile_inline, compile_llvm_inline, compile_no_alloc_kernel
from paronym.kernels.simd import (
    count_lane_bits,
    count_lanes,
    extract_lane,
    load_vector,
    make_zero_vector,
    mask_less_than,
    store_vector,
)
from paronym.measures.access_methods import PairFilter
from paronym.measures.simd.bit_parallel import (
    LCS_RECURRENCE,
    OSA_RECURRENCE,
    PackedStrings,
    count_lcs_unmatched,
    get_string_length,
    run_bit_parallel_levenshtein,
)
from paronym.measures.simd.bit_parallel_jaro import compute_jaro_distance, find_jaro_matches, set_jaro_windows
from paronym.measures.simd.scan_state import (
    COST_LIMIT_ROW,
    COST_ROW,
    JARO_MATCH_ROW,
    LCS_LIMIT_ROW,
    LENGTH_MASK_ROW,
    LaneTables,
    ScanTargets,
    SourceBatch,
    allocate_scan_state,
    set_lane,
    toggle_lane_patterns,
)
from paronym.measures.texts import Texts
from paronym.pairs import TOLERANCE, Pairs
from paronym.pairs.top_k import insert_top_k, is_ranked_after

JARO_RECURRENCE = 4  # Extends the recurrences of bit_parallel.py.
SCAN_BUFFER_PAIRS = 1_500_000  # The output capacity per kernel call, plus the pairs of one source.
# The LCS filter gains 1 credit per rejected target and pays a penalty per passed one. Without credit, it backs off.
FILTER_PASS_PENALTY, MAX_FILTER_CREDIT, FILTER_BACKOFF_TARGETS = 2, 40, 200
MAX_CHARACTERS_PER_CALL = 20_000_000  # Bounds the duration of a kernel call, so that Ctrl-C is handled.


class ScanParameters(NamedTuple):
    lower_bounds: np.ndarray  # Indexed by the rank of b, by a, and by the number of common characters.
    radius: float
    recurrence: int
    prefix_weight: float  # `JaroWinkler.p`, or 0.
    is_self_join: bool
    is_triangular: bool
    breaks_ties: bool  # Whether ties with the k-th neighbor are broken by the lowest node.


class LengthBand(NamedTuple):
    length: int
    length_rank: int
    start: int  # A range of `ScanTargets.nodes`.
    stop: int


def iter_scan_pairs(
    texts: Texts, sources: np.ndarray, pair_filter: PairFilter, targets: ScanTargets, parameters: ScanParameters
) -> Iterator[Pairs]:
    """Yield the pairs of `sources`, which index values of at most 64 characters in `texts`."""
    strings, is_jaro = PackedStrings.from_texts(texts), parameters.recurrence == JARO_RECURRENCE
    lengths, source_blocks = texts.lengths[sources], pair_filter.source_blocks[sources].astype(np.int64)
    has_targets = source_blocks + 1 < len(targets.block_offsets)
    for min_length, bits in ((1, 16), (17, 32), (33, 64)):
        order = np.flatnonzero(has_targets & (min_length <= lengths) & (lengths <= bits))
        order = order[np.lexsort((lengths[order], source_blocks[order]))]
        nodes, blocks, batch_size = sources[order].astype(np.int64), source_blocks[order], count_lanes(bits)
        while len(nodes):
            state = allocate_scan_state(targets, bits, pair_filter.k or 0, is_jaro)
            output = Pairs.make_empty(len(targets.nodes) + SCAN_BUFFER_PAIRS)
            finished, pair_count = _scan_kernel(strings, targets, parameters, nodes, blocks, batch_size, *state, output)
            yield output.take_first(pair_count)
            nodes, blocks = nodes[finished:], blocks[finished:]
            if not finished:  # The batch overflowed `output`. A single source always fits.
                batch_size //= 2


# A recurrence returns a cost, which is this base cost minus the number of common characters.
@compile_inline
def _compute_base_cost(recurrence: int, a: int, b: int) -> int:
    return a if recurrence >= LCS_RECURRENCE else max(a, b) + a - b


@compile_llvm_inline
def _set_cost_limit(
    parameters: ScanParameters, band: LengthBand, lanes: LaneTables, lane: int, a: int, radius: float
) -> bool:
    """Set the exclusive cost limit of `lane` for `radius`. Return whether any target of `band` can meet it."""
    min_overlap = infeasible = min(a, band.length) + 1
    while min_overlap and parameters.lower_bounds[band.length_rank, a, min_overlap - 1] <= radius:
        min_overlap -= 1
    base_cost = _compute_base_cost(parameters.recurrence, a, band.length)
    limit = base_cost - min_overlap + 1 if min_overlap < infeasible else 0
    set_lane(lanes.state, COST_LIMIT_ROW, lane, lanes.bits, np.uint64(limit))
    set_lane(lanes.state, LCS_LIMIT_ROW, lane, lanes.bits, np.uint64(a - min_overlap + 1 if limit else 0))
    return limit > 0


# The LCS length bounds the common characters, and takes a third of the time of an edit count.
# It is a useful filter as long as it rejects most targets for all lanes at once.
@compile_llvm_inline
def _scan_until_hit(
    zero: np.unsignedinteger, recurrence: int, lanes: LaneTables, symbols: np.ndarray, start: int, b: int, count: int
) -> tuple[int, np.uint64]:
    """Scan up to `count` targets until one is below a lane's limit. Return the number scanned and the lane mask."""
    mask = load_vector(lanes.state, LENGTH_MASK_ROW, make_zero_vector(zero))  # The type of `zero` sets the lane width.
    credit, scanned, hits = lanes.filter_credit[0], to_int64(0), ZERO
    while scanned < count and not hits:
        first, costs = start + scanned * b, mask
        scanned += 1
        if recurrence == JARO_RECURRENCE:
            flagged = find_jaro_matches(lanes, mask, symbols, first, b)
            store_vector(lanes.state, JARO_MATCH_ROW, flagged)
            costs = count_lane_bits(mask & ~flagged)
        elif recurrence == LCS_RECURRENCE or credit >= 0:
            costs = count_lcs_unmatched(lanes.pattern, mask, symbols, first, first + b)
            if not mask_less_than(costs, load_vector(lanes.state, LCS_LIMIT_ROW, mask)):
                credit = min(credit + 1, MAX_FILTER_CREDIT)
                continue
            credit = credit - FILTER_PASS_PENALTY if credit >= FILTER_PASS_PENALTY else -FILTER_BACKOFF_TARGETS
        else:
            credit = credit + 1 if credit < -1 else MAX_FILTER_CREDIT // 4
        if recurrence < LCS_RECURRENCE:
            is_osa = recurrence == OSA_RECURRENCE
            costs = run_bit_parallel_levenshtein(lanes.pattern, mask, symbols, first, first + b, is_osa)
        hits = mask_less_than(costs, load_vector(lanes.state, COST_LIMIT_ROW, mask))
        store_vector(lanes.state, COST_ROW, costs)
    lanes.filter_credit[0] = credit
    return scanned, hits


@compile_llvm_inline
def _emit_hits(
    parameters: ScanParameters,
    band: LengthBand,
    lanes: LaneTables,
    batch: SourceBatch,
    hits: np.uint64,
    target: int,
    symbols: np.ndarray,
    output: Pairs,
    pair_count: int,
) -> int:
    """Write the pairs of `target` and the lanes in `hits`, with lanes as sources. Return the new pair count."""
    k = batch.nearest_distances.shape[1]
    while hits:
        lane, hits = count_trailing_zeros(hits), clear_lowest_bit(hits)
        node, a = batch.nodes[lane], batch.lengths[lane]
        if parameters.is_self_join and (target == node or (parameters.is_triangular and target < node)):
            continue
        cost = to_int64(extract_lane(lanes.state, COST_ROW, lane, lanes.bits))
        common = _compute_base_cost(parameters.recurrence, a, band.length) - cost
        distance = parameters.lower_bounds[band.length_rank, a, common]
        if parameters.recurrence == JARO_RECURRENCE:
            distance = compute_jaro_distance(lanes, lane, symbols, a, common, parameters.prefix_weight)
        if distance > batch.radii[lane]:
            continue
        is_rejected = k > 0 and not insert_top_k(batch.nearest_distances, batch.nearest_targets, lane, distance, target)
        if is_rejected and parameters.breaks_ties:
            # The target lost a tie, as would the rest of the band, whose nodes are higher.
            _set_cost_limit(parameters, band, lanes, lane, a, batch.radii[lane] - 2 * TOLERANCE)
            continue
        if k and batch.nearest_distances[lane, k - 1] + TOLERANCE < batch.radii[lane]:
            batch.radii[lane] = batch.nearest_distances[lane, k - 1] + TOLERANCE
            _set_cost_limit(parameters, band, lanes, lane, a, batch.radii[lane])
        i = np.uint64(pair_count)
        output.source[i], output.target[i], output.distance[i] = lane, target, distance
        pair_count += 1
    return pair_count


@compile_llvm_inline
def _init_batch(
    sources: PackedStrings, nodes: np.ndarray, radius: float, lanes: LaneTables, batch: SourceBatch
) -> None:
    lanes.state[COST_LIMIT_ROW] = lanes.state[LCS_LIMIT_ROW] = 0
    for lane in range(len(nodes)):
        batch.nodes[lane], batch.radii[lane] = nodes[lane], radius
        batch.lengths[lane] = get_string_length(sources, nodes[lane])
        for n in range(batch.nearest_distances.shape[1]):
            batch.nearest_distances[lane, n] = np.inf


@compile_llvm_inline
def _select_nth_band(lengths: np.ndarray, first: int, stop: int, a: int, n: int) -> int:
    """Return the n-th band outward from length `a`, alternating shorter and longer while both remain."""
    middle = find_upper_bound(lengths, first, stop, a)
    per_side = min(middle - first, stop - middle)
    if n < 2 * per_side:
        return middle + n // 2 if n % 2 else middle - 1 - n // 2
    return middle + n - per_side if middle - first == per_side else middle - 1 - (n - per_side)


@compile_llvm_inline
def _prepare_band(
    targets: ScanTargets, parameters: ScanParameters, band_id: int, lanes: LaneTables, batch: SourceBatch, count: int
) -> LengthBand:
    """Set the lanes' cost limits for a band, and return its range, which is empty if no lane can match."""
    start, stop = targets.band_offsets[band_id], targets.band_offsets[band_id + 1]
    band = LengthBand(targets.lengths[band_id], targets.length_ranks[band_id], start, stop)
    is_feasible, min_node = False, batch.nodes[0]
    for lane in range(count):
        is_feasible |= _set_cost_limit(parameters, band, lanes, lane, batch.lengths[lane], batch.radii[lane])
        min_node = min(min_node, batch.nodes[lane])
    if is_feasible and parameters.recurrence == JARO_RECURRENCE:
        set_jaro_windows(lanes, batch.lengths[:count], band.length)
    first = find_upper_bound(targets.nodes, start, stop, min_node) if parameters.is_triangular else start
    return LengthBand(band.length, band.length_rank, first if is_feasible else stop, stop)


@compile_llvm_inline
def _prune_batch_pairs(breaks_ties: bool, batch: SourceBatch, output: Pairs, start: int, stop: int) -> int:
    """Keep the batch's pairs that are within the final radii, and replace their lanes with source nodes."""
    write_index, last = np.uint64(start), batch.nearest_distances.shape[1] - 1
    for n in range(np.uint64(start), np.uint64(stop)):
        lane, target, distance = output.source[n], output.target[n], output.distance[n]
        is_retained = distance <= batch.radii[lane]
        if breaks_ties:
            kth_distance, kth_target = batch.nearest_distances[lane, last], batch.nearest_targets[lane, last]
            is_retained = not is_ranked_after(distance, target, kth_distance, kth_target)
        output.source[write_index] = batch.nodes[lane]
        output.target[write_index], output.distance[write_index] = target, distance
        write_index += np.uint64(is_retained)
    return to_int64(write_index)


@compile_no_alloc_kernel
def _scan_kernel(
    sources: PackedStrings,
    targets: ScanTargets,
    parameters: ScanParameters,
    nodes: np.ndarray,
    blocks: np.ndarray,
    batch_size: int,
    lanes: LaneTables,
    batch: SourceBatch,
    output: Pairs,
) -> tuple[int, int]:
    """Scan until `output` is full or the character limit is hit. Return the finished source and pair counts."""
    finished, committed, characters = to_int64(0), to_int64(0), 0
    masks = lanes.state[LENGTH_MASK_ROW : LENGTH_MASK_ROW + 1]
    while finished < len(nodes) and characters < MAX_CHARACTERS_PER_CALL:
        block, pair_count = blocks[finished], committed
        count = find_upper_bound(blocks, finished, min(finished + batch_size, len(nodes)), block) - finished
        first, stop = targets.block_offsets[block], targets.block_offsets[block + 1]
        _init_batch(sources, nodes[finished : finished + count], parameters.radius, lanes, batch)
        toggle_lane_patterns(sources, targets.alphabet, batch.nodes[:count], lanes.pattern, masks, lanes.bits)
        for n in range(stop - first):
            band_id = _select_nth_band(targets.lengths, first, stop, batch.lengths[count // 2], n)
            band = _prepare_band(targets, parameters, band_id, lanes, batch, count)
            index = band.start
            while index < band.stop:
                if pair_count + count > len(output.source):
                    return finished, committed
                offset, remaining = targets.offsets[index], band.stop - index
                arguments = parameters.recurrence, lanes, targets.symbols, offset, band.length, remaining
                if lanes.bits == 16:
                    scanned, hits = _scan_until_hit(np.uint16(0), *arguments)
                elif lanes.bits == 32:
                    scanned, hits = _scan_until_hit(np.uint32(0), *arguments)
                else:
                    scanned, hits = _scan_until_hit(np.uint64(0), *arguments)
                index += scanned
                symbols = targets.symbols[targets.offsets[index - 1] : targets.offsets[index]]
                target = to_int64(targets.nodes[index - 1])
                pair_count = _emit_hits(parameters, band, lanes, batch, hits, target, symbols, output, pair_count)
            characters += (band.stop - band.start) * band.length
        toggle_lane_patterns(sources, targets.alphabet, batch.nodes[:count], lanes.pattern, masks, lanes.bits)
        committed = _prune_batch_pairs(parameters.breaks_ties, batch, output, committed, pair_count)
        finished += count
    return finished, committed
