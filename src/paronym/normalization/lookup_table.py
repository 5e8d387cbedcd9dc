"""The "fold" preset as a lookup table of code points, for the many small batches of a SQL query.

It makes a `pn_distance` query 5.6 times as fast as the SQL macro does, and 7.7 times as fast as Polars. It has no rules
of its own: Polars fills the table, and folds any name with a context-dependent character, such as a combining accent.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from paronym.kernels.intrinsics import to_int64
from paronym.kernels.jit import compile_llvm_inline, compile_no_alloc_kernel
from paronym.normalization.expression import normalize

SPACE_BYTE = ord(" ")
CODE_POINT_COUNT = 0x10000  # The table covers the Basic Multilingual Plane: up to three UTF-8 bytes.
MAX_BYTE_EXPANSION = 3  # Output bytes per input byte.
_COMBINING_PATTERN = r"^[\p{M}\x{1160}-\x{11FF}]"  # A combining mark, or a Hangul medial or final jamo.

# From Devanagari to Lao, vowels are marks, and `fold` keeps them. Each of these scripts has one Unicode block.
MIN_ABUGIDA_CODE_POINT, MAX_ABUGIDA_CODE_POINT, UNICODE_BLOCK_SIZE = 0x900, 0xEFF, 128
_TELUGU_AI_LENGTH_MARK = 0xC56


class Utf8Buffers(NamedTuple):
    """Strings in Arrow's layout: string n is `data[offsets[n]:offsets[n + 1]]`."""

    offsets: np.ndarray
    data: np.ndarray


class FoldTable(NamedTuple):
    ascii: np.ndarray  # The folded byte of each ASCII character.
    offsets: np.ndarray  # With `data`, the folded UTF-8 of each code point.
    data: np.ndarray
    is_standalone: np.ndarray
    is_stable_after: np.ndarray  # Indexed by vowel mark, then by the previous character's offset in its block.


def fold_by_lookup(names: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the folded names, and a mask of those that need Polars. Masked and empty results are null."""
    table, source = _build_fold_table(), _to_utf8_buffers(names)
    capacity = MAX_BYTE_EXPANSION * len(source.data) + 1
    folded = Utf8Buffers(np.zeros(len(names) + 1, np.int64), np.empty(capacity, np.uint8))
    needs_fallback = np.zeros(len(names), bool)
    _fold_utf8(*source, *table, *folded, needs_fallback)  # numba unboxes arrays faster than tuples.
    validity = np.packbits(folded.offsets[1:] > folded.offsets[:-1], bitorder="little")
    buffers = [pa.py_buffer(buffer) for buffer in (validity, *folded)]
    return pa.Array.from_buffers(pa.large_string(), len(names), buffers), needs_fallback


def _to_utf8_buffers(texts: pa.Array | pa.ChunkedArray) -> Utf8Buffers:
    """Return the buffers of `texts`, with nulls as empty strings."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    texts, offset_type = (texts, np.int32) if texts.type == pa.string() else (texts.cast(pa.large_string()), np.int64)
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, offset_type)[texts.offset : texts.offset + len(texts) + 1]
    return Utf8Buffers(offsets, np.frombuffer(data, np.uint8))


@cache
def _build_fold_table() -> FoldTable:
    surrogates = range(0xD800, 0xE000)
    characters = pl.Series([" " if code in surrogates else chr(code) for code in range(CODE_POINT_COUNT)])
    # The surrounding digits keep a space from being trimmed.
    folded = normalize("0" + pl.first() + "0").str.strip_prefix("0").str.strip_suffix("0")
    offsets, data = _to_utf8_buffers(characters.to_frame().select(folded).to_series().to_arrow())
    is_standalone = ~characters.str.normalize("NFKD").str.contains(_COMBINING_PATTERN).to_numpy()
    assert (np.diff(offsets) <= MAX_BYTE_EXPANSION * characters.str.len_bytes().to_numpy()).all()
    return FoldTable(data[offsets[:0x80]], offsets, data, is_standalone, _build_vowel_mark_table(is_standalone))


def _build_vowel_mark_table(is_standalone: np.ndarray) -> np.ndarray:
    """Tabulate, for each vowel mark, the preceding characters after which NFC leaves it unchanged."""
    is_stable_after = np.zeros((MAX_ABUGIDA_CODE_POINT + 1, UNICODE_BLOCK_SIZE), bool)
    for mark in range(MIN_ABUGIDA_CODE_POINT, len(is_stable_after)):
        if not is_standalone[mark] and mark != _TELUGU_AI_LENGTH_MARK:
            block_start = mark - mark % UNICODE_BLOCK_SIZE
            block = range(block_start, block_start + UNICODE_BLOCK_SIZE)
            is_stable_after[mark] = [unicodedata.is_normalized("NFC", chr(previous) + chr(mark)) for previous in block]
    return is_stable_after


@compile_no_alloc_kernel
def _fold_utf8(
    offsets: np.ndarray,
    data: np.ndarray,
    ascii: np.ndarray,
    table_offsets: np.ndarray,
    table_data: np.ndarray,
    is_standalone: np.ndarray,
    is_stable_after: np.ndarray,
    folded_offsets: np.ndarray,
    folded_data: np.ndarray,
    needs_fallback: np.ndarray,
) -> None:
    end = to_int64(0)
    for row in range(len(needs_fallback)):
        start, offset, stop = end, offsets[row], offsets[row + 1]
        code, last_byte = to_int64(0), to_int64(SPACE_BYTE)
        while offset < stop:
            byte = data[np.uint64(offset)]
            if byte < 0x80:
                code, offset = 0, offset + 1
                end, last_byte = _append_byte(folded_data, end, last_byte, ascii[byte])
                continue
            previous = code
            code, offset = _decode_code_point(data, offset)
            if code >= CODE_POINT_COUNT or not (
                is_standalone[code] or _is_stable_vowel_mark(is_stable_after, code, previous)
            ):
                needs_fallback[row], end = True, start
                break
            for index in range(table_offsets[code], table_offsets[code + 1]):
                end, last_byte = _append_byte(folded_data, end, last_byte, table_data[np.uint64(index)])
        if end > start and last_byte == SPACE_BYTE:
            end -= 1
        folded_offsets[row + 1] = end


@compile_llvm_inline
def _append_byte(folded: np.ndarray, end: int, last_byte: int, byte: np.uint8) -> tuple[int, int]:
    """Return the new `end` and `last_byte`. A leading or repeated space is overwritten by the next byte."""
    folded[np.uint64(end)] = byte
    is_redundant = (byte == SPACE_BYTE) & (last_byte == SPACE_BYTE)
    return end if is_redundant else end + 1, to_int64(byte)


@compile_llvm_inline
def _is_stable_vowel_mark(is_stable_after: np.ndarray, code: int, previous: int) -> bool:
    return (
        code < len(is_stable_after)
        and code // UNICODE_BLOCK_SIZE == previous // UNICODE_BLOCK_SIZE
        and is_stable_after[code, previous % UNICODE_BLOCK_SIZE]
    )


@compile_llvm_inline
def _decode_code_point(data: np.ndarray, offset: int) -> tuple[int, int]:
    """Return the non-ASCII code point at `offset` (`CODE_POINT_COUNT` if it has four bytes), and the next offset."""
    first, second = to_int64(data[offset]), to_int64(data[offset + 1]) & 0x3F
    if first < 0xE0:
        return (first & 0x1F) << 6 | second, offset + 2
    if first < 0xF0:
        return (first & 0x0F) << 12 | second << 6 | to_int64(data[offset + 2]) & 0x3F, offset + 3
    return CODE_POINT_COUNT, offset + 4
