"""A recording's fingerprint: the times and pitches of its peaks, from which no sound can be made.

A leak matches if its triplets are found in the fingerprint, or if many of its peaks coincide with the
fingerprint's at one offset. Coincidence is tried at each speed, and at the pitches and tempos that the
triplets suggest.
"""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from dyetrace.audio.identify import probing, triplets
from dyetrace.audio.identify.peaks import Peaks
from dyetrace.audio.identify.triplets import INDEXED_RANKS, TICK_SECONDS
from dyetrace.interfaces.candidates import MemoryIndex, ranges
from dyetrace.interfaces.finder import Content

WHOLE_SECONDS = 3600  # a longer recording keeps fewer peaks a second
FEWEST_RANKS = 8
BATCH_PEAKS = 2**14
DOUBTFUL_SCORE = 0.8  # other music on the same instruments, in the same key, reaches 0.75
SURE_SCORE = 2.0  # for the sum of the doubtful places in one piece, as after cuts
SUGGESTED_WARPS = 4
SHORTEST_SECONDS = 2.5  # a leak with less sound may match nothing and still hold the content
FEWEST_PITCHES = 6  # a recording with peaks on fewer semitones is a drone, whose peaks are random
SPEEDS = sorted(1.003 ** np.arange(-80, 81), key=lambda speed: abs(speed - 1))  # 0.79 to 1.27
MOST_PAIRS = 2 * 10**7  # for one piece of a leak; so fewer warps are tried against a long fingerprint
SAME_CENTS = 12
TREND_TICKS, SPREAD_TICKS = 31, 601
TRIAL_DEVIATIONS = 0.3  # the best chance score rises by this times the logarithm of the warps tried
DOUBTFUL_DEVIATIONS, SURE_DEVIATIONS = 7.0, 10.0


def strongest(piece: Peaks) -> Peaks:
    """The peaks of a piece that a fingerprint may keep."""
    return piece.only(piece.ranks < INDEXED_RANKS)


def taken(pieces: Iterable[Peaks]) -> bytes:
    """The fingerprint of a recording with these peaks, as compressed bytes."""
    kept = Peaks.joined([strongest(piece) for piece in pieces])
    share = WHOLE_SECONDS / kept.seconds.max(initial=WHOLE_SECONDS)
    kept = kept.only(kept.ranks < max(FEWEST_RANKS, share * INDEXED_RANKS))
    waits = np.diff(np.rint(kept.seconds / TICK_SECONDS), prepend=0)
    table = np.rint([waits, kept.cents, kept.ranks]).astype("<u4")
    # Each value's bytes are stored in planes, which compress better, since most high bytes are zero.
    return zlib.compress(table.view(np.uint8).reshape(3, -1, 4).transpose(0, 2, 1).tobytes())


def compare(leak: Iterable[Peaks], fingerprint: bytes) -> Content:
    known = _unpacked(fingerprint)
    if not len(known.ranks):
        return Content.UNKNOWN
    batches = (known.only(slice(n, n + BATCH_PEAKS)) for n in range(0, len(known.ranks), BATCH_PEAKS))
    index = MemoryIndex([triplets.indexed(batches)])
    by_pitch = known.only(np.argsort(known.cents))
    is_doubtful, seconds = _is_drone(known), 0.0
    for piece in leak:
        for content in _findings(piece, index, by_pitch):
            if content == Content.MATCHES:
                return content
            is_doubtful = True
        seconds += len(np.unique(np.floor(2 * piece.seconds))) / 2
    is_short = seconds * (known.ranks.max() + 1) / INDEXED_RANKS < SHORTEST_SECONDS
    return Content.UNKNOWN if is_doubtful or is_short else Content.DIFFERS


def _findings(piece: Peaks, index: MemoryIndex, by_pitch: Peaks) -> Iterator[Content]:
    """The verdict of each test that finds any likeness in a piece of the leak, the cheapest first."""
    scores: dict[int, float] = {}  # by offset, since several stages may find one place
    suggested = []
    for place in probing.places(piece, index):
        suggested.append((place.score, place.pitch, place.tempo))
        if place.score > DOUBTFUL_SCORE:
            offset = round(place.origin - place.tempo * place.start)
            scores[offset] = max(place.score, scores.get(offset, 0))
            yield Content.MATCHES if sum(scores.values()) > SURE_SCORE else Content.UNKNOWN
    warps = [(pitch, tempo) for _, pitch, tempo in sorted(suggested)[-SUGGESTED_WARPS:]]
    for deviations in _coincidences(piece, by_pitch, [(1, 1), *warps, *((s, s) for s in SPEEDS[1:])]):
        if deviations > DOUBTFUL_DEVIATIONS:
            yield Content.MATCHES if deviations > SURE_DEVIATIONS else Content.UNKNOWN


def _unpacked(fingerprint: bytes) -> Peaks:
    planes = np.frombuffer(zlib.decompress(fingerprint), np.uint8).reshape(3, 4, -1)
    waits, cents, ranks = planes.transpose(0, 2, 1).copy().view("<u4")[..., 0].astype(np.int64)
    return Peaks(np.cumsum(waits) * TICK_SECONDS, cents.astype(float), ranks)


def _is_drone(known: Peaks) -> bool:
    shares = np.bincount(np.rint(known.cents / 100).astype(int)) / len(known.cents)
    return bool(1 / np.sum(shares**2) < FEWEST_PITCHES)


def _coincidences(piece: Peaks, by_pitch: Peaks, warps: list[tuple[float, float]]) -> Iterator[float]:
    """For each pitch and tempo, the z-score of the count of coinciding peaks at the best offset."""
    pairs = 0
    for trials, (pitch, tempo) in enumerate(warps, 1):
        cents = piece.cents - 1200 * np.log2(pitch)
        firsts, stops = np.searchsorted(by_pitch.cents, [cents - SAME_CENTS, cents + SAME_CENTS])
        own, others = ranges(firsts, stops - firsts)
        if not len(own):
            continue
        offsets = by_pitch.seconds[others] - tempo * piece.seconds[own]
        ticks = ((offsets - offsets.min()) / TICK_SECONDS).astype(np.int64)
        counts = np.convolve(np.bincount(ticks, (stops - firsts)[own] ** -0.5), (1, 2, 1))
        excess = counts - uniform_filter1d(counts, TREND_TICKS)
        deviations = excess / np.sqrt(uniform_filter1d(excess**2, SPREAD_TICKS) + 0.5)
        yield float(deviations.max() - TRIAL_DEVIATIONS * np.log(trials))
        if (pairs := pairs + len(own) + len(counts)) > MOST_PAIRS:
            return
