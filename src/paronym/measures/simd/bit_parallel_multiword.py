"""Multiword bit-parallel Levenshtein and LCS for tiles: 16 long sources at once, one per SIMD lane."""

from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ONE, ZERO, to_int64
from paronym.kernels.jit import compile_llvm_inline, compile_no_alloc_kernel
from paronym.kernels.simd import (
    WordOrVector,
    allocate_vectors,
    count_lane_bits,
    count_lanes,
    extract_lane,
    load_vector,
    make_zero_vector,
    store_vector,
)
from paronym.measures.simd.bit_parallel import (
    LCS_RECURRENCE,
    RECURRENCES,
    PackedStrings,
    advance_lcs_column,
    advance_myers_column,
    get_string_length,
    sum_vertical_deltas,
)
from paronym.measures.simd.scan_state import build_alphabet_map, toggle_lane_patterns
from paronym.measures.texts import WORD_BITS, Texts

WORD_LANE_COUNT, CARRY_SHIFT = count_lanes(WORD_BITS), np.uint64(WORD_BITS - 1)


class AlphabetEncoding(NamedTuple):
    """The targets, mapped through `build_alphabet_map`."""

    alphabet: np.ndarray
    values: PackedStrings

    @classmethod
    def from_texts(cls, texts: Texts) -> AlphabetEncoding:
        alphabet = build_alphabet_map(texts)
        return cls(alphabet, PackedStrings(alphabet[texts.codes], texts.offsets))


class MultiwordState(NamedTuple):
    """One vector per word of the sources."""

    pattern: np.ndarray  # Indexed by symbol, then word.
    length_masks: np.ndarray
    positive_deltas: np.ndarray  # LCS keeps its whole state here.
    negative_deltas: np.ndarray


def score_multiword_tile(
    metric: str, sources: Texts, targets: AlphabetEncoding, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """Compute rapidfuzz's score matrix for `metric` Levenshtein or LCSseq."""
    word_count = -(-int(sources.lengths[rows].max()) // WORD_BITS)
    pattern = allocate_vectors(word_count * (int(targets.alphabet.max()) + 1))
    tables = MultiwordState(pattern, *(allocate_vectors(word_count) for _ in range(3)))
    result = np.empty((len(rows), len(cols)), np.int32)
    rows, cols = rows.astype(np.int64), cols.astype(np.int64)
    is_lcs = RECURRENCES[metric] == LCS_RECURRENCE
    _score_tile_kernel(is_lcs, PackedStrings.from_texts(sources), targets, rows, cols, tables, result)
    return result


@compile_llvm_inline
def _compute_lane_costs(is_lcs: bool, tables: MultiwordState, word_count: int, symbols: np.ndarray) -> WordOrVector:
    """Compute the multiword `count_lcs_unmatched` or `run_bit_parallel_levenshtein` against one target."""
    pattern, masks, vps, vns = tables
    costs = zero = make_zero_vector(ZERO)
    for word in range(word_count):
        store_vector(vps, word, load_vector(masks, word, zero))
        store_vector(vns, word, zero)
    for i in range(len(symbols)):
        first, hp_carry, hn_carry = to_int64(symbols[i]) * len(masks), zero | ONE, zero
        for word in range(word_count):
            vp, matches = load_vector(vps, word, zero), load_vector(pattern, first + word, zero)
            if is_lcs:
                vp, hn = advance_lcs_column(vp, matches, hn_carry)
            else:
                vn = load_vector(vns, word, zero)
                vp, vn, _, hp, hn = advance_myers_column(vp, vn, matches, zero, hp_carry, hn_carry)
                store_vector(vns, word, vn)
                hp_carry = hp >> CARRY_SHIFT
            store_vector(vps, word, vp)
            hn_carry = hn >> CARRY_SHIFT
    for word in range(word_count):
        vp, vn, mask = load_vector(vps, word, zero), load_vector(vns, word, zero), load_vector(masks, word, zero)
        costs = costs + (count_lane_bits(vp & mask) if is_lcs else sum_vertical_deltas(vp, vn, mask))
    return costs


@compile_no_alloc_kernel
def _score_tile_kernel(
    is_lcs: bool,
    sources: PackedStrings,
    targets: AlphabetEncoding,
    rows: np.ndarray,
    cols: np.ndarray,
    tables: MultiwordState,
    result: np.ndarray,
) -> None:
    symbols, offsets = targets.values
    for start in range(0, len(rows), WORD_LANE_COUNT):
        batch = rows[start : start + WORD_LANE_COUNT]
        word_count = to_int64(0)
        for row in batch:
            word_count = max(word_count, -(-get_string_length(sources, row) // WORD_BITS))
        toggle_lane_patterns(sources, targets.alphabet, batch, tables.pattern, tables.length_masks, WORD_BITS)
        for col in range(len(cols)):
            target = symbols[offsets[cols[col]] : offsets[cols[col] + 1]]
            costs = _compute_lane_costs(is_lcs, tables, word_count, target)
            store_vector(tables.positive_deltas, 0, costs)  # Lanes can be extracted only from memory.
            for lane in range(len(batch)):
                a, b = get_string_length(sources, batch[lane]), len(target)
                cost = to_int64(extract_lane(tables.positive_deltas, 0, lane, WORD_BITS))
                result[start + lane, col] = cost - a + (max(a, b) if is_lcs else b)
        toggle_lane_patterns(sources, targets.alphabet, batch, tables.pattern, tables.length_masks, WORD_BITS)
