"""Decorators that compile numba kernels with shared options and a dependency-aware cache key.

With NUMBA_DISABLE_JIT=1 every kernel runs as plain Python, and with NUMBA_BOUNDSCHECK=1 every index is checked.
Kernels cast an index to `np.uint64` where numba's check for a negative index would slow a loop.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import config
from numba.extending import is_jitted


def _compile_function[F: Callable[..., Any]](function: F, cache: bool = False, **options: Any) -> F:
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        # Hashes overflow by design, and compiled code emits no warning for it.
        return np.errstate(all="ignore")(function)
    # numba names a cache file after the function, and invalidates it only when that function's file changes.
    function.__qualname__ += "_" + _compute_fingerprint(function)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(function, cache=cache, **options))
    except RuntimeError:  # No cache directory is writable, so each process recompiles.
        return cast(F, numba.njit(function, **options))


def _compute_fingerprint(function: Callable[..., Any]) -> str:
    """Hash the source of `function` and of this package, the globals of `function`, and NUMBA_BOUNDSCHECK."""
    files = Path(inspect.getfile(function)), *sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    digest.update(b"checked" if config.BOUNDSCHECK else b"unchecked")  # type: ignore[attr-defined]
    for value in function.__globals__.values():
        if is_jitted(value):
            digest.update(value.py_func.__qualname__.encode())  # It ends with that kernel's fingerprint.
        elif isinstance(value, int | float | np.number):
            digest.update(repr(value).encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr((value, getattr(value, "_fields", ()))).encode())
    return digest.hexdigest()[:12]


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, cache the machine code on disk, and release the GIL."""
    return _compile_function(function, cache=True)


def compile_no_alloc_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile without allocation and atomic reference counts, which cost more than a short inner loop."""
    return _compile_function(function, cache=True, _nrt=False)


def compile_fastmath_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a non-allocating kernel whose sums may be reassociated, and therefore vectorized."""
    return _compile_function(function, cache=True, _nrt=False, fastmath={"reassoc", "nsz"})


def compile_inline[F: Callable[..., Any]](function: F) -> F:
    return _compile_function(function, inline="always")


def compile_llvm_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a long non-allocating helper for LLVM to inline, because numba is slow at nested inlining.

    Initialize a counter argument with `to_int64(0)`: a literal 0 makes numba compile a second specialization.
    """
    return _compile_function(function, forceinline=True, _nrt=False, no_cpython_wrapper=True)


def replace_with_intrinsic[F: Callable[..., Any]](intrinsic: Any) -> Callable[[F], F]:
    """Replace the decorated pure-Python reference implementation with `intrinsic`, unless the JIT is disabled."""
    return lambda function: function if config.DISABLE_JIT else intrinsic  # type: ignore[attr-defined]
