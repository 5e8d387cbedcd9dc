"""The posting lists that prefix_filter.py searches, which also defines self-overlap and suffix norm.

Each gram has a posting for each target that contains it, with these 32-bit fields:

- `SIGNATURE_WORD_COUNT` signature words, with a bit set for each later gram of the target;
- the target's self-overlap, its suffix norm at this gram, and its node;
- repeats: the squared weight of one occurrence, summed over all repeat occurrences of this and later grams.
"""

from typing import NamedTuple

import numpy as np

from paronym.kernels.intrinsics import ONE, find_upper_bound, to_int64
from paronym.kernels.jit import compile_inline, compile_no_alloc_kernel
from paronym.kernels.simd import allocate_vectors, count_lanes
from paronym.measures.scorers.gram_kernels import combine_gram_weights
from paronym.measures.scorers.gram_vectors import JACCARD_FORMULA, QGRAM_FORMULA, GramVectors
from paronym.pairs import argsort_integers

SIGNATURE_WORD_COUNT = 4
POSTING_FIELD_COUNT = SIGNATURE_WORD_COUNT + 4
SELF_OVERLAP_FIELD, SUFFIX_NORM_FIELD, REPEATS_FIELD, TARGET_FIELD = range(SIGNATURE_WORD_COUNT, POSTING_FIELD_COUNT)
POSTINGS_PER_CHUNK = count_lanes(32)  # The postings in one SIMD vector.
SUFFIX_NORM_LEVELS = 1024  # Suffix norms are quantized to this many levels for sorting.


class PostingLists(NamedTuple):
    """The concatenated lists. Each is sorted by block, then by descending suffix norm."""

    starts: np.ndarray
    vectors: np.ndarray  # Indexed by field and chunk.
    uint32_view: np.ndarray  # The same memory, indexed by field and posting.
    float32_view: np.ndarray
    entry_blocks: np.ndarray  # Empty if all the targets are in block 0.
    target_blocks: np.ndarray
    min_self_overlap: float


def build_prefix_postings(formula: int, targets: GramVectors, blocks: np.ndarray, radius: float) -> PostingLists:
    """Build posting lists that are valid for `radius` and any smaller radius."""
    grams, entries = np.empty_like(targets.grams), np.empty((len(targets.grams), POSTING_FIELD_COUNT), np.uint32)
    signature = np.empty(SIGNATURE_WORD_COUNT, np.uint32)
    count = _emit_prefix_postings(formula, targets, radius, signature, grams, entries, entries.view(np.float32))
    grams, entries = grams[:count], entries[:count]

    entry_blocks = blocks[entries[:, TARGET_FIELD]] if blocks[-1] else blocks[:0]
    levels = ((1 - entries[:, SUFFIX_NORM_FIELD].view(np.float32)).clip(0) * (SUFFIX_NORM_LEVELS - 1)).astype(np.uint16)
    order = argsort_integers(grams.astype(np.int64) * SUFFIX_NORM_LEVELS + levels)
    if len(entry_blocks):
        order = order[argsort_integers(grams[order].astype(np.uint64) * (int(blocks[-1]) + 1) + entry_blocks[order])]
        entry_blocks = entry_blocks[order]

    chunk_count = count // POSTINGS_PER_CHUNK + 1
    table = allocate_vectors(POSTING_FIELD_COUNT * chunk_count).reshape(POSTING_FIELD_COUNT, chunk_count, -1)
    words = table.view(np.uint32).reshape(POSTING_FIELD_COUNT, -1)
    _copy_to_columnar(entries, order, words)
    starts = np.append(0, np.bincount(grams, minlength=int(targets.grams.max()) + 1).cumsum())
    return PostingLists(starts, table, words, words.view(np.float32), entry_blocks, blocks, targets.self_overlaps.min())


@compile_inline
def compute_min_cosine_squared(formula: int, radius: float, self_overlap: float) -> float:
    """Compute the minimum squared cosine of a pair within `radius` in which one value has `self_overlap`."""
    if formula == QGRAM_FORMULA:  # The overlap is at least (a + b - radius) / 2, worst at b = a - radius.
        return max(0.0, 1 - radius / self_overlap) - 1e-12
    similarity = max(0.0, 1 - radius)
    if formula == JACCARD_FORMULA:  # The overlap is at least (a + b) * s / (1 + s), and a + b >= 2 sqrt(ab).
        similarity = 2 * similarity / (1 + similarity)
    return similarity * similarity - 1e-12


@compile_inline
def compute_gram_self_overlap(formula: int, values: GramVectors, i: int) -> float:
    """Compute the contribution of entry `i` to its value's self-overlap."""
    return combine_gram_weights(formula, values.weights[i], values.weights[i])


@compile_inline
def get_signature_word(gram: np.uint32) -> int:
    return to_int64(gram) >> 5 & SIGNATURE_WORD_COUNT - 1


@compile_inline
def get_signature_bit(gram: np.uint32) -> np.uint64:
    return ONE << np.uint64(gram & 31)


@compile_inline
def find_posting_range(lists: PostingLists, gram: np.uint32, block: int) -> tuple[int, int]:
    """Find the (start, stop) of `block` within the posting list of `gram`."""
    start, stop = lists.starts[gram], lists.starts[gram + 1]
    if not lists.target_blocks[-1]:
        return start, start if block else stop
    blocks = lists.entry_blocks
    return find_upper_bound(blocks, start, stop, block - 1), find_upper_bound(blocks, start, stop, block)


# The squared cosine of two values is at most either one's suffix norm at their first common gram.
# So a target needs no posting for grams at which its suffix norm is below `min_cosine_squared`.
@compile_no_alloc_kernel
def _emit_prefix_postings(
    formula: int,
    targets: GramVectors,
    radius: float,
    signature: np.ndarray,
    grams: np.ndarray,
    words: np.ndarray,
    floats: np.ndarray,
) -> int:
    """Write each posting's gram and row of fields, and return the count. `floats` is a view of `words`."""
    n = 0
    for target in range(len(targets.self_overlaps)):
        self_overlap = targets.self_overlaps[target]
        suffix_norm, repeats, min_cosine_squared = 0.0, 0.0, compute_min_cosine_squared(formula, radius, self_overlap)
        signature[:] = 0
        for i in range(targets.starts[target + 1] - 1, targets.starts[target] - 1, -1):
            gram, frequency = targets.grams[i], float(targets.term_frequencies[i])
            contribution = compute_gram_self_overlap(formula, targets, i)
            suffix_norm += contribution / self_overlap
            repeats += contribution / (frequency * frequency) * (frequency - 1)
            if suffix_norm >= min_cosine_squared:
                for word in range(SIGNATURE_WORD_COUNT):
                    words[n, word] = signature[word]
                floats[n, SELF_OVERLAP_FIELD], floats[n, SUFFIX_NORM_FIELD] = self_overlap, suffix_norm
                floats[n, REPEATS_FIELD] = repeats
                grams[n], words[n, TARGET_FIELD] = gram, target
                n += 1
            signature[get_signature_word(gram)] |= get_signature_bit(gram)
    return n


@compile_no_alloc_kernel
def _copy_to_columnar(entries: np.ndarray, order: np.ndarray, words: np.ndarray) -> None:
    for i in range(len(order)):
        for field in range(POSTING_FIELD_COUNT):
            words[field, i] = entries[order[i], field]
