"""Bit operations, prefetching and binary search for numba kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import do_boundscheck, get_or_insert_function
from numba.extending import intrinsic

from paronym.kernels.jit import compile_inline, replace_with_intrinsic

SIGNATURE_BATCH_SIZE = 16  # Number of words that `mask_min_overlap` reads per call.
PREFETCH_DISTANCE = 12  # Number of loop iterations between a `prefetch` and the read.
ZERO, ONE = np.uint64(0), np.uint64(1)  # numba promotes uint64 + int64 to float64.
to_int64 = cast(Callable[[int | np.integer], int], np.int64)  # In a kernel, int() leaves a uint64 unsigned.
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def emit_broadcast(builder: ir.IRBuilder, word: ir.Value, vector_type: ir.VectorType) -> ir.Value:
    lane = word if word.type == vector_type.element else builder.trunc(word, vector_type.element)
    vector = builder.insert_element(vector_type(None), lane, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, vector_type.count)(None))


def emit_ctpop(builder: ir.IRBuilder, words: ir.Value) -> ir.Value:
    """Emit a population count of a word or of each lane. `builder.ctpop` accepts no vector."""
    suffix = f"v{words.type.count}{words.type.element}" if isinstance(words.type, ir.VectorType) else words.type
    ctpop = get_or_insert_function(builder.module, ir.FunctionType(words.type, [words.type]), f"llvm.ctpop.{suffix}")
    return builder.call(ctpop, [words])


@intrinsic
def _emit_popcount(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@replace_with_intrinsic(_emit_popcount)
def popcount(word: np.uint64) -> int:
    return int(word).bit_count()


@intrinsic
def _emit_min_overlap_mask(context: Any, words: Any, start: Any, mask: Any, min_overlap: Any) -> Any:
    """Emit one vector operation, because posting lists are too short for LLVM to vectorize a loop over them."""

    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        words, start, mask, min_overlap = arguments
        vector_type = ir.VectorType(_INT64, SIGNATURE_BATCH_SIZE)
        array = context.make_array(signature.args[0])(context, builder, words)
        if context.enable_boundscheck:
            for index in (start, builder.add(start, _INT64(SIGNATURE_BATCH_SIZE - 1))):
                do_boundscheck(context, builder, index, array.nitems)
        address = builder.bitcast(builder.gep(array.data, [start]), vector_type.as_pointer())
        shared_bits = builder.and_(builder.load(address, align=8), emit_broadcast(builder, mask, vector_type))
        overlaps = emit_ctpop(builder, shared_bits)
        flags = builder.icmp_signed(">=", overlaps, emit_broadcast(builder, min_overlap, vector_type))
        return builder.zext(builder.bitcast(flags, ir.IntType(SIGNATURE_BATCH_SIZE)), _INT64)

    return numba.uint64(words, numba.int64, numba.uint64, numba.int64), emit_ir


@replace_with_intrinsic(_emit_min_overlap_mask)
def mask_min_overlap(words: np.ndarray, start: int, mask: np.uint64, min_overlap: int) -> np.uint64:
    """Set bit i < SIGNATURE_BATCH_SIZE if `words[start + i]` shares at least `min_overlap` bits with `mask`."""
    overlaps = [popcount(words[start + i] & mask) for i in range(SIGNATURE_BATCH_SIZE)]
    return np.uint64(sum(1 << i for i, overlap in enumerate(overlaps) if overlap >= min_overlap))


@intrinsic
def _emit_prefetch(context: Any, array: Any, index: Any) -> Any:
    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, numba.intp)])
        byte_pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32])
        read_access, max_locality, data_cache = _INT32(0), _INT32(3), _INT32(1)
        function = get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, byte_pointer), read_access, max_locality, data_cache])

    return numba.void(array, index), emit_ir


@replace_with_intrinsic(_emit_prefetch)
def prefetch(array: np.ndarray, index: int | np.integer) -> None:
    """Start loading `array.flat[index]` into the CPU cache. `index` may be out of bounds."""


@compile_inline
def mask_low_bits(bit_count: int) -> np.uint64:
    return ~ZERO >> np.uint64(64 - min(bit_count, 64)) if bit_count > 0 else ZERO


@compile_inline
def count_trailing_zeros(word: np.uint64) -> int:
    return popcount(~word & (word - ONE))


@compile_inline
def clear_lowest_bit(word: np.uint64) -> np.uint64:
    return word & (word - ONE)


@compile_inline
def find_upper_bound(values: np.ndarray, start: int, stop: int, value: int | np.integer) -> int:
    """Return the first index in `start:stop` at which the sorted `values` exceed `value`."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (start, middle) if values[middle] > value else (middle + 1, stop)
    return start
