"""numba decorators, intrinsics and SIMD vector types."""
