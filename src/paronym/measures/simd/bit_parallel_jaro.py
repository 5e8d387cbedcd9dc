"""Bit-parallel Jaro distance for the scan. Match counts, which bound it, are vectorized; the rest runs per lane."""

import numpy as np

from paronym.kernels.intrinsics import ONE, ZERO, mask_low_bits
from paronym.kernels.jit import compile_inline, compile_llvm_inline
from paronym.kernels.simd import WordOrVector, extract_lane, load_vector
from paronym.measures.simd.scan_state import JARO_MATCH_ROW, LaneTables, set_lane


@compile_llvm_inline
def set_jaro_windows(lanes: LaneTables, lengths: np.ndarray, b: int) -> None:
    """Store each source's match window for every position of a target of length `b`."""
    for lane in range(len(lengths)):
        half_width = max(max(lengths[lane], b) // 2 - 1, 0)
        for position in range(b):
            window = mask_low_bits(position + half_width + 1) & ~mask_low_bits(position - half_width)
            set_lane(lanes.windows, position, lane, lanes.bits, window & mask_low_bits(lanes.bits))


@compile_inline
def _extract_lowest_bit(words: WordOrVector) -> WordOrVector:
    return words & ~(words - ONE)


@compile_inline
def find_jaro_matches(lanes: LaneTables, mask: WordOrVector, symbols: np.ndarray, start: int, b: int) -> WordOrVector:
    """Flag the matched source positions: each target character takes the first free match in its window."""
    flagged = mask ^ mask
    for position in range(np.uint64(b)):
        matches = load_vector(lanes.pattern, symbols[np.uint64(start) + position], mask)
        flagged = flagged | _extract_lowest_bit(matches & load_vector(lanes.windows, position, mask) & ~flagged)
    return flagged


@compile_llvm_inline
def compute_jaro_distance(
    lanes: LaneTables, lane: int, symbols: np.ndarray, a: int, common: int, prefix_weight: float
) -> float:
    """Compute the distance from the source in `lane` to the most recently scanned target, given as `symbols`."""
    if not common:
        return 1.0
    b, source_matches, flagged = len(symbols), extract_lane(lanes.state, JARO_MATCH_ROW, lane, lanes.bits), ZERO
    out_of_order, prefix = 0, 0
    for position in range(b):  # Branchless, because matches are unpredictable.
        matches = extract_lane(lanes.pattern, symbols[position], lane, lanes.bits)
        match = _extract_lowest_bit(matches & extract_lane(lanes.windows, position, lane, lanes.bits) & ~flagged)
        partner = _extract_lowest_bit(source_matches) * np.uint64(match != ZERO)
        out_of_order += (partner & ~matches) != ZERO
        prefix += (prefix == position) & (prefix < 4) & (matches >> np.uint64(prefix) & ONE == ONE)
        flagged, source_matches = flagged | match, source_matches ^ partner
    # The three terms are summed as one fraction, as in rapidfuzz, so that a similarity of 0.7 is exact.
    similarity = (common * common * (a + b) + (common - out_of_order // 2) * a * b) / (3 * common * a * b)
    if similarity > 0.7:
        similarity += prefix * prefix_weight * (1 - similarity)
    return 1 - min(similarity, 1.0)
