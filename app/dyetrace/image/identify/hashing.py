"""Locality-sensitive hashing, so that a damaged vector finds its original by equality of keys.

A vector's *code* is its 50 signs. The first 24 are its key, and the rest are a signature that filters the
hits (Hamming embedding). A query also tries the keys in which its least certain bits are flipped (multi-probe
LSH).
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
    """For each indexed vector that was found: the row of its query, its asset, and its stored payload.

    ``closeness`` is at most 1.
    """

    queries: Integers
    assets: Integers
    payloads: Integers
    mirrored: Bits
    closeness: Floats


@dataclass(frozen=True)
class Hashing:
    """``mirroring`` has a bit for each sign that mirroring flips. A code and its mirror share a key."""

    kind: Kind
    mirroring: int = 0

    def landmarks(self, vectors: Floats, payloads: Integers) -> Landmarks:
        """A payload has up to 36 bits, and is stored with the signature in the landmark's value."""
        keys, signatures, flipped = self._split(packed(vectors > 0))
        return Landmarks(keys, (payloads << 1 | flipped) << SIGNATURE_BITS | signatures)

    def neighbours(self, vectors: Floats, look_up: LookUp, flipped_bits: int) -> Neighbours:
        """Looks up 2 ** ``flipped_bits`` keys for each vector."""
        weakest = np.argsort(np.abs(vectors[:, :KEY_BITS]), axis=1)[:, :flipped_bits]
        flips = (1 << weakest) @ (np.arange(1 << flipped_bits) >> np.arange(flipped_bits)[:, None] & 1)
        keys, signatures, flipped = self._split((packed(vectors > 0)[:, None] ^ flips).ravel())
        queries, hits = joined_hits(keys, look_up)
        rest, signed = np.divmod(hits.values, 1 << SIGNATURE_BITS)
        wrong = np.bitwise_count(signatures[queries] ^ signed)
        closeness = 1 - (wrong / (MOST_WRONG_BITS + 2)) ** 2
        pairs = Neighbours(
            queries >> flipped_bits, hits.assets, rest >> 1, rest % 2 != flipped[queries], closeness
        )
        return pairs[wrong <= MOST_WRONG_BITS]

    def _split(self, codes: Integers) -> tuple[Integers, Integers, Integers]:
        """Keys and signatures, and 1 where they are the mirror image's. The lowest mirrored bit decides."""
        flipped = np.sign(codes & self.mirroring & -self.mirroring)
        signatures, keys = np.divmod(codes ^ flipped * self.mirroring, 1 << KEY_BITS)
        return keys + self.kind.value, signatures, flipped


def joined_hits(keys: Integers, look_up: LookUp) -> tuple[Integers, Hits]:
    """The position in ``keys`` of each hit's key, and the hits. A repeated key repeats its hits."""
    hits, order = look_up(np.unique(keys)), np.argsort(keys, kind="stable")
    found, queries = joined(hits.keys, keys[order])
    # An index answers in any order, and a leak must always give the same candidates.
    settled = np.lexsort((hits.values[found], queries))
    found = found[settled]
    return order[queries[settled]], Hits(hits.keys[found], hits.values[found], hits.assets[found])


def packed(signs: Bits) -> Integers:
    return signs @ (1 << np.arange(CODE_BITS))
