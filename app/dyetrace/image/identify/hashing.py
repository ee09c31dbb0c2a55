"""Filing vectors under keys, so that a damaged vector finds its original by equality alone.

A vector's *code* is its 50 signs. The first 24 are its key, and the rest a signature that sifts the hits
(Hamming embedding). A leak also asks for the keys in which its least certain signs are turned (multi-probe
hashing).
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.image.common.rows import Rows
from dyetrace.interfaces.candidates import joined
from dyetrace.interfaces.finder import Hits, Landmarks, LookUp

KEY_BITS = 24  # a key then has two or three hits among 2,000 assets
SIGNATURE_BITS = 26
CODE_BITS = KEY_BITS + SIGNATURE_BITS
MOST_WRONG_BITS = 6  # of the signature: nine true matches in ten have no more


class Kind(IntEnum):
    """What a landmark describes. Each kind has its own range of keys, which starts here."""

    KEYPOINT = 0
    WHOLE = 1 << KEY_BITS
    SHADE = 2 << KEY_BITS


@dataclass(frozen=True)
class Neighbours(Rows):
    """For each vector that was found: the row that ``asked`` for it, and the ``note`` it was filed with.

    ``closeness`` is at most 1.
    """

    asked: Integers
    assets: Integers
    notes: Integers
    mirrored: Bits
    closeness: Floats


@dataclass(frozen=True)
class Hashing:
    """``mirroring`` has a bit for each sign that a mirror turns. A code and its mirror image share a key."""

    kind: Kind
    mirroring: int = 0

    def landmarks(self, vectors: Floats, notes: Integers) -> Landmarks:
        """A note has up to 36 bits."""
        keys, signatures, flipped = self._filed(packed(vectors > 0))
        return Landmarks(keys, (notes << 1 | flipped) << SIGNATURE_BITS | signatures)

    def neighbours(self, vectors: Floats, look_up: LookUp, doubts: int) -> Neighbours:
        """Asks for 2 ** ``doubts`` keys for each vector."""
        weakest = np.argsort(np.abs(vectors[:, :KEY_BITS]), axis=1)[:, :doubts]
        turns = (1 << weakest) @ (np.arange(1 << doubts) >> np.arange(doubts)[:, None] & 1)
        keys, signatures, flipped = self._filed((packed(vectors > 0)[:, None] ^ turns).ravel())
        asked, hits = answers(keys, look_up)
        rest, signed = np.divmod(hits.values, 1 << SIGNATURE_BITS)
        wrong = np.bitwise_count(signatures[asked] ^ signed)
        closeness = 1 - (wrong / (MOST_WRONG_BITS + 2)) ** 2
        pairs = Neighbours(asked >> doubts, hits.assets, rest >> 1, rest % 2 != flipped[asked], closeness)
        return pairs[wrong <= MOST_WRONG_BITS]

    def _filed(self, codes: Integers) -> tuple[Integers, Integers, Integers]:
        """Keys and signatures, and 1 where they are the mirror image's. The first sign it turns decides."""
        flipped = np.sign(codes & self.mirroring & -self.mirroring)
        signatures, keys = np.divmod(codes ^ flipped * self.mirroring, 1 << KEY_BITS)
        return keys + self.kind.value, signatures, flipped


def answers(keys: Integers, look_up: LookUp) -> tuple[Integers, Hits]:
    """Each hit once for every key that asked for it, and the index of that key."""
    hits, order = look_up(np.unique(keys)), np.argsort(keys, kind="stable")
    found, asked = joined(hits.keys, keys[order])
    # An index answers in any order, and a leak must always give the same candidates.
    settled = np.lexsort((hits.values[found], asked))
    found = found[settled]
    return order[asked[settled]], Hits(hits.keys[found], hits.values[found], hits.assets[found])


def packed(signs: Bits) -> Integers:
    return signs @ (1 << np.arange(CODE_BITS))
