"""Scoring by bit-parallel Levenshtein, OSA and LCS recurrences (Myers 1999; Hyyrö 2003, 2004).

They return rapidfuzz's scores, without a call overhead that costs ten times the score itself on scattered pairs.
The source is the pattern, with one bit for each of its `a` characters (the bits of `mask`), and the target's `b`
characters are read in order. Each recurrence runs on a single word, or on one pattern per SIMD lane.
"""

from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ONE, PREFETCH_DISTANCE, ZERO, prefetch, to_int64
from paronym.kernels.jit import compile_inline, compile_llvm_inline, compile_no_alloc_kernel
from paronym.kernels.simd import WordOrVector, count_lane_bits, load_vector
from paronym.measures.texts import WORD_BITS, Texts

UNSCORED = -1  # The score of a pair that is left to rapidfuzz.
NO_RECURRENCE, LEVENSHTEIN_RECURRENCE, OSA_RECURRENCE, LCS_RECURRENCE = range(4)
RECURRENCES = {"Levenshtein": LEVENSHTEIN_RECURRENCE, "OSA": OSA_RECURRENCE, "LCSseq": LCS_RECURRENCE}


class PackedStrings(NamedTuple):
    """Value i is codes[offsets[i]:offsets[i + 1]]."""

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_texts(cls, texts: Texts) -> PackedStrings:
        return cls(texts.codes, texts.offsets)


def allocate_pattern(*sides: Texts) -> np.ndarray:
    """Allocate a zeroed word for every code point of `sides`."""
    return np.zeros(max(side.max_code_point for side in sides) + 1, np.uint64)


@compile_inline
def get_string_length(values: PackedStrings, value: int) -> int:
    return values.offsets[value + 1] - values.offsets[value]


@compile_inline
def can_score(recurrence: int, a: int) -> bool:
    return recurrence != NO_RECURRENCE and a <= WORD_BITS


@compile_inline
def load_pattern(pattern: np.ndarray, sources: PackedStrings, source: int) -> None:
    """Set, in each character's word, the bits of its positions in `source`."""
    start = sources.offsets[source]
    for n in range(sources.offsets[source + 1] - start):
        pattern[sources.codes[start + n]] |= ONE << np.uint64(n)


@compile_inline
def clear_pattern(pattern: np.ndarray, sources: PackedStrings, source: int) -> None:
    for i in range(sources.offsets[source], sources.offsets[source + 1]):
        pattern[sources.codes[i]] = ZERO


# Each recurrence advances one word of the pattern by one character of the text.
# In a multiword pattern, each word receives the carry from the previous word's top bit.


@compile_llvm_inline
def advance_lcs_column(
    unmatched: WordOrVector, matches: WordOrVector, carry: WordOrVector
) -> tuple[WordOrVector, WordOrVector]:
    """Return the positions at which the LCS does not grow, and the carry-out bits of the addition."""
    matched = unmatched & matches
    total = unmatched + matched + carry
    return total | (unmatched ^ matched), matched | (unmatched & ~total)


# Hyyrö's notation: `vp` and `vn` mark the cells of a column of the edit matrix with a vertical delta of +1 and -1,
# `hp` and `hn` those with a horizontal delta of +1 and -1, and `d0` those with a diagonal delta of 0.
@compile_llvm_inline
def advance_myers_column(
    vp: WordOrVector,
    vn: WordOrVector,
    matches: WordOrVector,
    transposed: WordOrVector,
    hp_carry: WordOrVector,
    hn_carry: WordOrVector,
) -> tuple[WordOrVector, WordOrVector, WordOrVector, WordOrVector, WordOrVector]:
    """Return the next `vp`, `vn`, `d0`, `hp` and `hn`."""
    matches = matches | hn_carry
    d0 = (((matches & vp) + vp) ^ vp) | matches | vn | transposed
    hp, hn = vn | ~(d0 | vp), d0 & vp
    hp_shifted, hn_shifted = hp << ONE | hp_carry, hn << ONE | hn_carry
    return hn_shifted | ~(d0 | hp_shifted), hp_shifted & d0, d0, hp, hn


@compile_llvm_inline
def sum_vertical_deltas(vp: WordOrVector, vn: WordOrVector, mask: WordOrVector) -> WordOrVector:
    """Compute edits + a - b, which is non-negative, from the last column."""
    return count_lane_bits(vp & mask) + count_lane_bits(~vn & mask)


@compile_inline
def count_lcs_unmatched(
    pattern: np.ndarray, mask: WordOrVector, codes: np.ndarray, start: int, stop: int
) -> WordOrVector:
    """Count the pattern's characters that are not in its longest common subsequence with codes[start:stop]."""
    unmatched = mask
    for i in range(np.uint64(start), np.uint64(stop)):
        unmatched, _ = advance_lcs_column(unmatched, load_vector(pattern, codes[i], mask), ZERO)
    return count_lane_bits(unmatched & mask)


@compile_inline
def run_bit_parallel_levenshtein(
    pattern: np.ndarray, mask: WordOrVector, codes: np.ndarray, start: int, stop: int, is_osa: bool
) -> WordOrVector:
    """Compute edits + a - b between the pattern and codes[start:stop]."""
    vp = mask
    vn = d0 = previous = zero = mask ^ mask
    for i in range(np.uint64(start), np.uint64(stop)):
        matches = load_vector(pattern, codes[i], mask)
        transposed = ((~d0 & matches) << ONE) & previous if is_osa else zero
        vp, vn, d0, _, _ = advance_myers_column(vp, vn, matches, transposed, ONE, ZERO)
        previous = matches
    return sum_vertical_deltas(vp, vn, mask)


@compile_inline
def score_pattern(recurrence: int, pattern: np.ndarray, a: int, targets: PackedStrings, target: int) -> int:
    start, stop = targets.offsets[target], targets.offsets[target + 1]
    b, mask = stop - start, ~ZERO >> np.uint64(WORD_BITS - a)
    if recurrence == LCS_RECURRENCE:
        return max(a, b) - a + to_int64(count_lcs_unmatched(pattern, mask, targets.codes, start, stop))
    cost = run_bit_parallel_levenshtein(pattern, mask, targets.codes, start, stop, recurrence == OSA_RECURRENCE)
    return b - a + to_int64(cost)


def score_pairs_bit_parallel(
    metric: str, sources: Texts, targets: Texts, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
    """Compute the score of each (row, col), or `UNSCORED`. The pairs must be grouped by row."""
    result = np.full(len(rows), float(UNSCORED))
    if metric in RECURRENCES and len(rows):
        sides = PackedStrings.from_texts(sources), PackedStrings.from_texts(targets)
        _score_pairs_kernel(RECURRENCES[metric], allocate_pattern(sources, targets), *sides, rows, cols, result)
    return result


@compile_no_alloc_kernel
def _score_pairs_kernel(
    recurrence: int,
    pattern: np.ndarray,
    sources: PackedStrings,
    targets: PackedStrings,
    rows: np.ndarray,
    cols: np.ndarray,
    result: np.ndarray,
) -> None:
    for n, row in enumerate(rows):
        if n + 2 * PREFETCH_DISTANCE < len(rows):  # Targets are accessed in random order.
            prefetch(targets.offsets, cols[n + 2 * PREFETCH_DISTANCE])
            prefetch(targets.codes, targets.offsets[cols[n + PREFETCH_DISTANCE]])
        a = get_string_length(sources, row)
        if can_score(recurrence, a):
            if n == 0 or row != rows[n - 1]:
                load_pattern(pattern, sources, row)
            result[n] = score_pattern(recurrence, pattern, a, targets, cols[n])
            if n + 1 == len(rows) or row != rows[n + 1]:
                clear_pattern(pattern, sources, row)
