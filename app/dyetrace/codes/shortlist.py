"""One pass over a ledger of any size, which keeps the codewords with the best single scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit

from dyetrace.arrays import Bytes, Floats, Integers

BYTE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)


@dataclass(frozen=True)
class Shortlist:
    """Unpacked codewords, best first, with their places in the ledger, out of ``recipients`` in all.

    ``scores`` are in standard deviations of an innocent's. Take any one row away, and the rest are the
    best of the ledger without that codeword, in an order that it had no part in.
    """

    codewords: Bytes
    numbers: Integers
    scores: Floats
    recipients: int


def shortlist(batches: Iterable[Bytes], weights: Floats, biases: Floats, size: int) -> Shortlist:
    """The ``size`` codewords x with the largest sum of weights * (x - biases). Earlier ones win ties."""
    sums_by_byte = (np.pad(weights, (0, -len(weights) % 8)).reshape(-1, 8) @ BYTE_BITS.T).astype(np.float32)
    kept: list[tuple[float, int, bytes]] = []
    recipients, bar = 0, -np.inf
    for batch in batches:
        sums = _sums(batch, sums_by_byte)
        rising = np.flatnonzero(sums > bar).tolist()
        kept += [(-sums[row], recipients + row, batch[row].tobytes()) for row in rising]
        recipients += len(batch)
        if len(kept) >= 2 * size:
            kept = sorted(kept)[:size]
            bar = -kept[-1][0]
    kept = sorted(kept)[:size]
    packed = np.frombuffer(b"".join(row for _, _, row in kept), np.uint8).reshape(-1, len(sums_by_byte))
    excess = -np.array([negated for negated, _, _ in kept]) - weights @ biases
    spread = np.sqrt(weights**2 @ (biases * (1 - biases))) or 1.0
    numbers = np.array([number for _, number, _ in kept], np.int64)
    return Shortlist(np.unpackbits(packed, axis=1, count=len(weights)), numbers, excess / spread, recipients)


@njit(cache=True, nogil=True)
def _sums(packed: Bytes, sums_by_byte: Floats) -> Floats:
    """Works through the code in strips, so that the part of the table in use stays in the nearest cache."""
    strip = 32
    sums = np.zeros(len(packed))
    for start in range(0, packed.shape[1], strip):
        table = sums_by_byte[start : start + strip]
        for row in range(len(packed)):
            part = packed[row, start : start + strip]
            total = np.float32(0)
            for column in range(len(part)):
                total += table[column, part[column]]
            sums[row] += total
    return sums
