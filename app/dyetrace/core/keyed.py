"""Patterns derived from a key.

Copies already sent out depend on these values, so they come from SHAKE-128 and never from a library's
random generator, whose streams may change between releases. Each ``label`` gives an independent pattern.
"""

import hashlib

import numpy as np

from dyetrace.core.arrays import Floats, Integers


def stream(key: bytes, label: str, size: int) -> bytes:
    """The first ``size`` bytes of SHAKE-128(length of key as one byte, key, label in UTF-8)."""
    return hashlib.shake_128(bytes([len(key)]) + key + label.encode()).digest(size)


def signs(key: bytes, label: str, count: int) -> Floats:
    """``count`` values of -1 or +1, as float32."""
    packed = np.frombuffer(stream(key, label, (count + 7) // 8), np.uint8)
    return np.unpackbits(packed, count=count).astype(np.float32) * 2 - 1


def permutation(key: bytes, label: str, count: int) -> Integers:
    """The numbers below ``count``, in the order of a 64-bit draw for each, whose lowest bits it replaces."""
    low = np.uint64(2 ** int(count).bit_length() - 1)
    draws = np.frombuffer(stream(key, label, 8 * count), "<u8") & ~low | np.arange(count, dtype=np.uint64)
    return np.asarray(np.sort(draws) & low, np.int64)
