"""64-bit signatures of character multisets. A bit set in only one of two is an unmatched character of that value."""

from weakref import WeakKeyDictionary

import numpy as np

from paronym.kernels.intrinsics import ONE, ZERO
from paronym.kernels.jit import compile_inline, compile_kernel
from paronym.measures.texts import Texts

_signature_cache: WeakKeyDictionary[Texts, np.ndarray] = WeakKeyDictionary()


def get_character_signatures(texts: Texts) -> np.ndarray:
    if texts not in _signature_cache:
        _signature_cache[texts] = _compute_signatures(texts.codes, texts.offsets)
    return _signature_cache[texts]


@compile_kernel
def _compute_signatures(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Set one bit for each of a character's first four occurrences. Different characters may share a bit."""
    result = np.empty(len(offsets) - 1, np.uint64)
    for value in range(len(result)):
        once = twice = thrice = more = ZERO
        for i in range(offsets[value], offsets[value + 1]):
            bit = ONE << np.uint64(codes[i] & 63)
            more |= thrice & bit
            thrice |= twice & bit
            twice |= once & bit
            once |= bit
        # An alphabet fills about half the bits, so repeats are rotated toward the other half.
        result[value] = once | _rotate_left(twice, 33) | _rotate_left(thrice, 43) | _rotate_left(more, 27)
    return result


@compile_inline
def _rotate_left(word: np.uint64, shift: int) -> np.uint64:
    return (word << np.uint64(shift)) | (word >> np.uint64(64 - shift))
