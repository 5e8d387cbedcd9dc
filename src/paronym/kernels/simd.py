"""SIMD vector types for numba, so that one kernel runs on a scalar word or on many lanes.

A vector is 128 bytes, which LLVM splits over the available registers. A table stores one vector per row as uint64,
whatever the lane width, so only the loops that use vectors are compiled once per width.
With NUMBA_DISABLE_JIT=1, a vector is a NumPy array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from paronym.kernels.intrinsics import ZERO, emit_broadcast, emit_ctpop
from paronym.kernels.jit import compile_inline, replace_with_intrinsic

VECTOR_BYTES = 128  # Two 512-bit registers, because a recurrence on one register is latency-bound.
WordOrVector = Any  # A uint64 or a vector.


def count_lanes(lane_bits: int) -> int:
    return 8 * VECTOR_BYTES // lane_bits


class _VectorType(types.Type):
    def __init__(self, lane_type: Any) -> None:
        self.lane_type, self.lane_count = lane_type, count_lanes(lane_type.bitwidth)
        super().__init__(f"vector of {lane_type}")

    @property
    def llvm_type(self) -> ir.VectorType:
        element = ir.FloatType() if self.lane_type == types.float32 else ir.IntType(self.lane_type.bitwidth)
        return ir.VectorType(element, self.lane_count)


@register_model(_VectorType)
class _VectorDataModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm_type)


def _register_binary_operator(operation: Callable[..., object], instruction: str) -> None:
    """Register `operation` for two vectors, and for a vector and a scalar that is broadcast."""

    @type_callable(operation)
    def infer_result_type(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, _VectorType) and b in (a, a.lane_type, types.uint64) else None

    @lower_builtin(operation, _VectorType, _VectorType)
    @lower_builtin(operation, _VectorType, types.Number)
    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        a, b = arguments
        name = "f" + instruction if signature.return_type.lane_type == types.float32 else instruction
        return getattr(builder, name)(a, b if b.type == a.type else emit_broadcast(builder, b, a.type))


for _operation, _instruction in [
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.xor, "xor"),
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _register_binary_operator(_operation, _instruction)


@type_callable(operator.invert)
def _infer_invert_type(context: Any) -> Any:
    return lambda a: a if isinstance(a, _VectorType) else None


@lower_builtin(operator.invert, _VectorType)
def _emit_invert(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
    return builder.not_(arguments[0])


def _emit_row_address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
    """Emit the address of a row. `arguments` are the table, the row index and a value of the row's type."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(table.shape, 0))
    return builder.gep(builder.bitcast(table.data, arguments[2].type.as_pointer()), [row])


@intrinsic
def _emit_zero_vector(context: Any, lane: Any) -> Any:
    vector = _VectorType(lane)
    return vector(lane), lambda *_: vector.llvm_type(None)


@replace_with_intrinsic(_emit_zero_vector)
def make_zero_vector(lane: np.number) -> WordOrVector:
    """Return zeros with the type of the scalar `lane`, which is unsigned or float32."""
    return np.zeros(VECTOR_BYTES // lane.itemsize, lane.dtype)


@intrinsic
def _emit_load(context: Any, table: Any, row: Any, like: Any) -> Any:
    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        return builder.load(_emit_row_address(context, builder, signature, arguments), align=8)

    return like(table, row, like), emit_ir


def _infer_lane_dtype(vector: np.ndarray) -> str:
    """Use the lane count, because NumPy widens `vector.dtype` in an operation with a uint64."""
    return f"{vector.dtype.kind}{VECTOR_BYTES // len(vector)}"


@replace_with_intrinsic(_emit_load)
def load_vector(table: np.ndarray, row: int | np.integer, like: WordOrVector) -> WordOrVector:
    """Load a word from a 1-D `table`, or a vector with the lane type of `like` from a 2-D `table`."""
    return table[row] if table.ndim == 1 else table[row].view(_infer_lane_dtype(like)).copy()


@intrinsic
def _emit_store(context: Any, table: Any, row: Any, vector: Any) -> Any:
    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        builder.store(arguments[2], _emit_row_address(context, builder, signature, arguments), align=8)

    return types.void(table, row, vector), emit_ir


@replace_with_intrinsic(_emit_store)
def store_vector(table: np.ndarray, row: int, vector: WordOrVector) -> None:
    table[row].view(_infer_lane_dtype(vector))[:] = vector


@intrinsic
def _emit_lane_popcount(context: Any, words: Any) -> Any:
    return words(words), lambda _, builder, __, arguments: emit_ctpop(builder, arguments[0])


@replace_with_intrinsic(_emit_lane_popcount)
def count_lane_bits(words: WordOrVector) -> WordOrVector:
    return np.bitwise_count(words).astype(words.dtype)


@intrinsic
def _emit_less_than_mask(context: Any, a: Any, b: Any) -> Any:
    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        compare = builder.fcmp_ordered if a.lane_type == types.float32 else builder.icmp_unsigned
        flags = builder.bitcast(compare("<", *arguments), ir.IntType(a.lane_count))
        return builder.zext(flags, ir.IntType(64))

    return numba.uint64(a, b), emit_ir


@replace_with_intrinsic(_emit_less_than_mask)
def mask_less_than(a: WordOrVector, b: WordOrVector) -> np.uint64:
    """Return a word whose bit i is set if `a[i] < b[i]`."""
    return np.uint64(sum(1 << int(lane) for lane in np.flatnonzero(a < b)))


@intrinsic
def _emit_select_nonzero(context: Any, words: Any, value: Any) -> Any:
    vector_type = _VectorType(value)

    def emit_ir(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        is_nonzero = builder.icmp_unsigned("!=", arguments[0], words.llvm_type(None))
        values = emit_broadcast(builder, arguments[1], vector_type.llvm_type)
        return builder.select(is_nonzero, values, values.type(None))

    return vector_type(words, value), emit_ir


@replace_with_intrinsic(_emit_select_nonzero)
def select_nonzero(words: WordOrVector, value: np.number) -> WordOrVector:
    """Return `value` in each nonzero lane of `words`, and 0 elsewhere. Both have the same bit width."""
    return (words != 0) * value


@compile_inline
def extract_lane(table: np.ndarray, row: int, lane: int, lane_bits: int) -> np.uint64:
    """Read one lane. Lane 0 is in the lowest bits, as every target of numba is little-endian."""
    offset = np.uint64(lane * lane_bits)
    return table[np.uint64(row), offset >> np.uint64(6)] >> (offset & np.uint64(63)) & ~ZERO >> np.uint64(
        64 - lane_bits
    )


@compile_inline
def toggle_lane_bits(table: np.ndarray, row: int, lane: int, lane_bits: int, mask: np.uint64) -> None:
    table[row, lane * lane_bits >> 6] ^= mask << np.uint64(lane * lane_bits & 63)


def allocate_vectors(row_count: int) -> np.ndarray:
    """Return a zeroed table with one vector per row, aligned to VECTOR_BYTES to span the fewest cache lines."""
    buffer = np.zeros((row_count + 1) * VECTOR_BYTES, np.uint8)
    start = -buffer.ctypes.data % VECTOR_BYTES
    return buffer[start : start + row_count * VECTOR_BYTES].view(np.uint64).reshape(row_count, -1)
