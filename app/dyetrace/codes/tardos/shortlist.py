"""One pass over a ledger of any size, which keeps the codewords with the best single scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dyetrace.codes.tardos.decoding import SCORE_EDGES
from dyetrace.core.arrays import Bytes, Floats, Integers
from dyetrace.core.kernels import compiled

PLANE_WORTHS = (-128, 64, 32, 16, 8, 4, 2, 1)  # the bits of a signed byte


class Scorer:
    """Gives codewords x their sums of weights * (x - biases), whose ``variance`` is that of an innocent's.

    The weights are rounded to eight bits, so that a sum is eight counts of set bits.
    """

    def __init__(self, weights: Floats, biases: Floats) -> None:
        self._unit = (np.abs(weights).max() or 1) / 127
        rounded = np.round(weights / self._unit).astype(np.int8)
        self._planes = _as_words(np.packbits(np.unpackbits(rounded.view(np.uint8)[None], axis=0), axis=1))
        self._expected = rounded @ biases
        self.variance = float(self._unit**2 * (rounded**2.0 @ (biases * (1 - biases))))

    def sums(self, packed: Bytes) -> Floats:
        sums: Floats = self._unit * (_sums(_as_words(packed), self._planes) - self._expected)
        return sums


@dataclass(frozen=True)
class Shortlist:
    """Unpacked codewords, best first, with their places in the ledger, out of ``recipients`` in all.

    ``scores`` are in standard deviations of an innocent's, and ``histogram`` counts everyone's between
    `SCORE_EDGES`. Take any one row away, and the rest are the best of the ledger without that codeword, in
    an order that it had no part in.
    """

    codewords: Bytes
    places: Integers
    scores: Floats
    recipients: int
    histogram: Integers


def shortlist(batches: Iterable[Bytes], weights: Floats, biases: Floats, size: int) -> Shortlist:
    """The ``size`` codewords with the best scores. Earlier ones win ties."""
    scorer, histogram = Scorer(weights, biases), np.zeros(len(SCORE_EDGES) - 1, np.int64)
    kept: list[tuple[float, int, bytes]] = []
    recipients, bar = 0, -np.inf
    for batch in batches:
        scores = scorer.sums(batch) / (np.sqrt(scorer.variance) or 1.0)
        histogram += np.bincount(np.searchsorted(SCORE_EDGES[1:-1], scores), minlength=len(histogram))
        rising = np.flatnonzero(scores > bar).tolist()
        kept += [(-scores[row], recipients + row, batch[row].tobytes()) for row in rising]
        recipients += len(batch)
        if len(kept) >= 2 * size:
            kept = sorted(kept)[:size]
            bar = -kept[-1][0]
    kept = sorted(kept)[:size]
    packed = np.frombuffer(b"".join(row for _, _, row in kept), np.uint8).reshape(-1, -(-len(weights) // 8))
    return Shortlist(
        np.unpackbits(packed, axis=1, count=len(weights)),
        np.array([place for _, place, _ in kept], np.int64),
        -np.array([negated for negated, _, _ in kept]),
        recipients,
        histogram,
    )


def _as_words(packed: Bytes) -> Integers:
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


@compiled(nogil=True)
def _sums(words: Integers, planes: Integers) -> Integers:
    sums = np.zeros(len(words), np.int64)
    for row in range(len(words)):
        for plane, worth in enumerate(PLANE_WORTHS):
            count = np.uint64(0)
            for column in range(words.shape[1]):
                count += _set_bits(words[row, column] & planes[plane, column])
            sums[row] += worth * np.int64(count)
    return sums


@compiled()
def _set_bits(word: np.uint64) -> np.uint64:
    """The usual sideways addition, which the compiler turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
