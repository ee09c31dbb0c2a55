"""A recording's fingerprint: the times and pitches of its peaks, from which no sound can be made."""

import zlib

import numpy as np

from dyetrace.audio import peaks, probing, triplets
from dyetrace.audio.peaks import Peaks
from dyetrace.audio.track import Track
from dyetrace.claims import HeldIndex
from dyetrace.finder import Content


def taken(track: Track) -> bytes:
    kept = [piece.only(piece.ranks < triplets.INDEXED_RANKS) for piece in peaks.pieces(track)]
    found = Peaks.joined(kept)
    waits = np.diff(np.rint(found.seconds / triplets.TICK_SECONDS), prepend=0)
    table = np.rint([waits, found.cents, found.ranks]).astype("<u4")
    return zlib.compress(table.view(np.uint8).reshape(3, -1, 4).transpose(0, 2, 1).tobytes())


def compare(track: Track, fingerprint: bytes) -> Content:
    planes = np.frombuffer(zlib.decompress(fingerprint), np.uint8).reshape(3, 4, -1)
    waits, cents, ranks = planes.transpose(0, 2, 1).copy().view("<u4")[..., 0].astype(np.int64)
    known = Peaks(np.cumsum(waits) * triplets.TICK_SECONDS, cents.astype(float), ranks)
    index = HeldIndex([triplets.indexed([known])])
    best = 0.0
    for piece in peaks.pieces(track):
        for place in probing.places(piece, index):
            best = max(best, place.score)
            if best > 0.7:
                return Content.MATCHES
    return Content.UNKNOWN if best or track.frames < 90 else Content.DIFFERS
