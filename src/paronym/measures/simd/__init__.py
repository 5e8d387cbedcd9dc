"""Bit-parallel and SIMD kernels for the character measures."""
