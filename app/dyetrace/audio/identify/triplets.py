"""Landmarks of a recording: triplets of a peak, the *anchor*, and two *partners* that soon follow it.

A key is the triplet's quantised shape. A value holds the anchor's time, and the three pitches to a cent.
The catalogue's index depends on everything here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np

from dyetrace.audio.identify.peaks import Peaks
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.interfaces.finder import Landmarks

SOONEST_SECONDS, LATEST_SECONDS = 0.06, 1.0  # peaks that start with the anchor are mostly its harmonics
FURTHEST_CENTS = 1100
ANCHOR_CENTS, PARTNER_CENTS, PARTNER_SECONDS = 100, 50, 0.072  # the quantisation steps of a key
INDEXED_RANKS, INDEXED_PARTNERS = 19, 3  # about 53 landmarks a second
TICK_SECONDS = 0.016
CENT_BITS = 13
KEY_TAG = 0xA0D10 << 40  # keeps these keys apart from the small numbers that another medium may use


@dataclass(frozen=True)
class Triplets:
    """``seconds`` and ``cents`` are shaped (triplets, 3), with the anchor first."""

    seconds: Floats
    cents: Floats

    def only(self, kept: Bits | Integers | slice) -> Self:
        return type(self)(self.seconds[kept], self.cents[kept])

    def keys(self, shift_cents: float = 0, tempo: float = 1) -> Integers:
        """The keys that they had before their pitch was shifted and their tempo multiplied."""
        anchors = np.rint((self.cents[:, 0] - shift_cents) / ANCHOR_CENTS).astype(np.int64)
        rises = np.rint((self.cents[:, 1:] - self.cents[:, :1] + FURTHEST_CENTS) / PARTNER_CENTS)
        waits = np.rint((self.seconds[:, 1:] - self.seconds[:, :1]) * (tempo / PARTNER_SECONDS))
        one, other = (256 * rises + waits).astype(np.int64).T
        return np.asarray(KEY_TAG + (anchors << 32) + (np.minimum(one, other) << 16) + np.maximum(one, other))


def formed(peaks: Peaks, anchors: Bits, partners: int) -> Triplets:
    """Each anchor with every two of its strongest ``partners``, the likeliest to be indexed first."""
    own = np.flatnonzero(anchors)[:, None]
    firsts, stops = (
        np.searchsorted(peaks.seconds, peaks.seconds[own] + wait)
        for wait in (SOONEST_SECONDS, LATEST_SECONDS)
    )
    others = firsts + np.arange((stops - firsts).max(initial=partners))
    rises = peaks.cents.take(others, mode="clip") - peaks.cents[own]
    is_near = (others < stops) & (np.abs(rises) < FURTHEST_CENTS)
    order = np.argsort(np.where(is_near, peaks.ranks.take(others, mode="clip"), np.inf), kind="stable")
    chosen = firsts + order[:, :partners]
    weaker, stronger = np.tril_indices(partners, -1)
    rows, pairs = np.nonzero(weaker < is_near.sum(axis=1, keepdims=True))
    members = np.stack([own[rows, 0], chosen[rows, stronger[pairs]], chosen[rows, weaker[pairs]]], axis=1)
    weakness = (peaks.ranks[members].sum(axis=1) + 20) * (weaker[pairs] + 1.0) * (stronger[pairs] + 2)
    members = members[np.argsort(weakness, kind="stable")]
    return Triplets(peaks.seconds[members], peaks.cents[members])


def indexed(
    pieces: Iterable[Peaks], ranks: int = INDEXED_RANKS, partners: int = INDEXED_PARTNERS
) -> Iterator[Landmarks]:
    """The landmarks of a recording whose peaks come piece by piece, from its strongest ``ranks``."""
    strong = (piece.only(piece.ranks < ranks) for piece in pieces)
    for piece, following in pairwise(chain(strong, [Peaks.joined([])])):
        peaks = Peaks.joined([piece, following])
        triplets = formed(peaks, np.arange(len(peaks.ranks)) < len(piece.ranks), partners)
        values = np.rint(triplets.seconds[:, 0] / TICK_SECONDS).astype(np.int64)
        for cents in np.rint(np.sort(triplets.cents)).astype(np.int64).T:
            values = values << CENT_BITS | cents
        yield Landmarks(triplets.keys(), values)


def unpacked(values: Integers) -> tuple[Floats, Integers]:
    """Each landmark's time in seconds, and its three pitches from the lowest up."""
    cents = values[:, None] >> CENT_BITS * np.arange(2, -1, -1) & 2**CENT_BITS - 1
    return (values >> 3 * CENT_BITS) * TICK_SECONDS, cents
