"""One pass over a ledger of any size, which keeps the codewords with the best single scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit

from dyetrace.arrays import Bytes, Floats, Integers

PLANE_WORTHS = (-128, 64, 32, 16, 8, 4, 2, 1)  # the bits of a signed byte


@dataclass(frozen=True)
class Shortlist:
    """Unpacked codewords, best first, with their places in the ledger, out of ``recipients`` in all.

    ``scores`` are in standard deviations of an innocent's. Take any one row away, and the rest are the
    best of the ledger without that codeword, in an order that it had no part in.
    """

    codewords: Bytes
    places: Integers
    scores: Floats
    recipients: int


def shortlist(batches: Iterable[Bytes], weights: Floats, biases: Floats, size: int) -> Shortlist:
    """The ``size`` codewords x with the largest sum of weights * (x - biases). Earlier ones win ties.

    The weights are rounded to eight bits, so that a sum is eight counts of set bits.
    """
    rounded = np.round(127 * weights / (np.abs(weights).max() or 1)).astype(np.int8)
    bit_planes = np.packbits(np.unpackbits(rounded.view(np.uint8)[None], axis=0), axis=1)
    planes = _as_words(bit_planes)
    kept: list[tuple[float, int, bytes]] = []
    recipients, bar = 0, -np.inf
    for batch in batches:
        sums = _sums(_as_words(batch), planes)
        rising = np.flatnonzero(sums > bar).tolist()
        kept += [(-sums[row], recipients + row, batch[row].tobytes()) for row in rising]
        recipients += len(batch)
        if len(kept) >= 2 * size:
            kept = sorted(kept)[:size]
            bar = -kept[-1][0]
    kept = sorted(kept)[:size]
    packed = np.frombuffer(b"".join(row for _, _, row in kept), np.uint8).reshape(-1, bit_planes.shape[1])
    excess = -np.array([negated for negated, _, _ in kept]) - rounded @ biases
    spread = np.sqrt(rounded**2.0 @ (biases * (1 - biases))) or 1.0
    places = np.array([place for _, place, _ in kept], np.int64)
    return Shortlist(np.unpackbits(packed, axis=1, count=len(weights)), places, excess / spread, recipients)


def _as_words(packed: Bytes) -> Integers:
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


@njit(cache=True, nogil=True)
def _sums(words: Integers, planes: Integers) -> Integers:
    sums = np.zeros(len(words), np.int64)
    for row in range(len(words)):
        for plane, worth in enumerate(PLANE_WORTHS):
            count = np.uint64(0)
            for column in range(words.shape[1]):
                count += _set_bits(words[row, column] & planes[plane, column])
            sums[row] += worth * np.int64(count)
    return sums


@njit(cache=True)
def _set_bits(word: np.uint64) -> np.uint64:
    """The usual sideways addition, which the compiler turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
