"""The data structures of scan.py: the targets in bands, and a batch of sources with one per SIMD lane."""

from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ONE, mask_low_bits, to_int64
from paronym.kernels.jit import compile_llvm_inline
from paronym.kernels.simd import allocate_vectors, count_lanes, extract_lane, toggle_lane_bits
from paronym.measures.simd.bit_parallel import PackedStrings, get_string_length
from paronym.measures.texts import WORD_BITS, Texts, sort_into_length_bands
from paronym.pairs import concat_ranges

LENGTH_MASK_ROW, COST_LIMIT_ROW, COST_ROW, JARO_MATCH_ROW, LCS_LIMIT_ROW = range(5)  # Rows of `LaneTables.state`.


def build_alphabet_map(texts: Texts) -> np.ndarray:
    """Map each code point that occurs to a 1-based symbol, and others to 0. The last entry covers all higher ones."""
    occurs = np.zeros(texts.max_code_point + 2, bool)
    occurs[texts.codes] = True
    return (np.cumsum(occurs) * occurs).astype(np.uint32)


class ScanTargets(NamedTuple):
    """The targets sorted by block and length. A band is a run of equal block and length."""

    nodes: np.ndarray
    symbols: np.ndarray  # The concatenated values, mapped through `alphabet`.
    offsets: np.ndarray
    band_offsets: np.ndarray  # Band i is nodes[band_offsets[i]:band_offsets[i + 1]].
    lengths: np.ndarray  # Per band.
    length_ranks: np.ndarray  # Each band's rank among the distinct lengths.
    block_offsets: np.ndarray  # Each block's first band.
    alphabet: np.ndarray

    @classmethod
    def from_texts(cls, texts: Texts, blocks: np.ndarray) -> ScanTargets:
        order, first = sort_into_length_bands(texts.lengths, blocks)
        alphabet, lengths = build_alphabet_map(texts), texts.lengths[order]
        symbols = alphabet[texts.codes[concat_ranges(texts.offsets[order], lengths)]]
        block_offsets = np.searchsorted(blocks[first], np.arange(int(blocks[-1]) + 2))
        offsets, bounds = np.append(0, lengths.cumsum()), np.append(first, len(order))
        ranks = np.unique(lengths[first], return_inverse=True)[1]
        return cls(order.astype(np.uint32), symbols, offsets, bounds, lengths[first], ranks, block_offsets, alphabet)


class LaneTables(NamedTuple):
    """Arrays of vectors, with one lane per source."""

    bits: int  # The lane width.
    pattern: np.ndarray  # Per symbol, its positions in the source.
    state: np.ndarray
    windows: np.ndarray  # For Jaro, the source positions that each target position can match.
    filter_credit: np.ndarray  # A single counter of the recent benefit of the LCS filter.


class SourceBatch(NamedTuple):
    nodes: np.ndarray
    lengths: np.ndarray
    radii: np.ndarray
    nearest_distances: np.ndarray  # The k smallest distances so far, ascending.
    nearest_targets: np.ndarray


def allocate_scan_state(targets: ScanTargets, bits: int, k: int, has_windows: bool) -> tuple[LaneTables, SourceBatch]:
    count, window_count = count_lanes(bits), targets.lengths.max() if has_windows else 1
    pattern = allocate_vectors(targets.alphabet.max() + 1)
    lanes = LaneTables(bits, pattern, allocate_vectors(5), allocate_vectors(window_count), np.zeros(1, np.int64))
    nodes, lengths = np.zeros((2, count), np.int64)
    return lanes, SourceBatch(nodes, lengths, np.empty(count), np.empty((count, k)), np.zeros((count, k), np.int64))


@compile_llvm_inline
def set_lane(table: np.ndarray, row: int, lane: int, bits: int, word: np.uint64) -> None:
    toggle_lane_bits(table, row, lane, bits, extract_lane(table, row, lane, bits) ^ word)


@compile_llvm_inline
def toggle_lane_patterns(
    sources: PackedStrings, alphabet: np.ndarray, nodes: np.ndarray, pattern: np.ndarray, masks: np.ndarray, bits: int
) -> None:
    """XOR the patterns and length masks of `nodes` into the first lanes: one call loads them, and a second clears them.

    `masks` has one vector per word of a source, and `pattern` that many per symbol.
    """
    for lane in range(len(nodes)):
        start, a = sources.offsets[nodes[lane]], get_string_length(sources, nodes[lane])
        for word in range(len(masks)):
            first = word * WORD_BITS
            toggle_lane_bits(masks, word, lane, bits, mask_low_bits(a - first))
            for position in range(min(a - first, WORD_BITS)):
                symbol = to_int64(alphabet[min(sources.codes[start + first + position], len(alphabet) - 1)])
                toggle_lane_bits(pattern, symbol * len(masks) + word, lane, bits, ONE << np.uint64(position))
