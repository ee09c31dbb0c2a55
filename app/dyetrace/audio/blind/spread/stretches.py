"""Finding the uncut stretches of a mark that plays at its own speed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dyetrace.audio.blind.spread import pilot
from dyetrace.audio.blind.spread.carrier import Lines
from dyetrace.audio.blind.spread.estimate import PERIOD
from dyetrace.audio.common.fourier import irfft, powers
from dyetrace.audio.common.waveform import RATE
from dyetrace.core.arrays import Floats

LONG_SPAN, SHORT_SPAN = 8 * RATE, 2 * RATE  # are tried after the whole: for a faint mark, and for a cut one
LEAST_POWER = 16  # of the pilot's peak; noise reaches it about once a minute, which costs one reading
MOST_IN_A_SPAN = 6
BLOCK = RATE // 4
LEAST_LEVEL = 0.3  # of a stretch's mean level; fainter ends add more noise than mark
SURE_POWER = 40  # noise never reaches this
UNBROKEN_LEVEL = 0.6  # a short span with this share of a sure stretch's level holds no other stretch


@dataclass(frozen=True)
class MarkedSpan:
    """The samples ``start`` to ``stop``. Their mark is delayed by ``delay`` taps, counted from sample 0."""

    start: int
    stop: int
    delay: int


def find(estimate: Floats, lines: Lines) -> Iterator[MarkedSpan]:
    """Each stretch in which the pilot shows, the long ones first."""
    found: list[MarkedSpan] = []
    levels = np.zeros(-(-len(estimate) // BLOCK))
    for start, stop in _spans(len(estimate)):
        blocks = slice(start // BLOCK, -(-stop // BLOCK))
        if stop - start == SHORT_SPAN and levels[blocks].mean() >= UNBROKEN_LEVEL:
            continue
        response = pilot.response(pilot.spectrum(estimate[start:stop], start)[lines.numbers], lines)
        peaks = powers(response)
        for stretch in found:
            if stretch.start <= (start + stop) // 2 < stretch.stop:
                peaks[(stretch.delay + pilot.NEAR) % pilot.TAPS] = 0
        for _ in range(MOST_IN_A_SPAN):
            if (power := peaks[delay := int(peaks.argmax())]) < LEAST_POWER:
                break
            peaks[(delay + pilot.NEAR) % pilot.TAPS] = 0
            agreements = _agreements(estimate, lines, pilot.channel(response, delay))
            first, last = _extent(agreements, blocks.start, blocks.stop)
            stretch = MarkedSpan(first * BLOCK, min(last * BLOCK, len(estimate)), delay)
            if not any(_covers(known, stretch) for known in found):
                found.append(stretch)
                if power >= SURE_POWER:
                    own = agreements[first:last]
                    levels[first:last] = np.maximum(levels[first:last], own / own.mean())
                yield stretch


def _spans(length: int) -> Iterator[tuple[int, int]]:
    yield 0, length
    for span in (LONG_SPAN, SHORT_SPAN):
        if span < length:
            for start in np.linspace(0, length - span, -(-2 * length // span) - 1).astype(int):
                yield int(start), int(start) + span


def _agreements(estimate: Floats, lines: Lines, channel: np.ndarray) -> Floats:
    """Each block's correlation with the pilot, after it has passed through the ``channel``."""
    spectrum = np.zeros(PERIOD // 2 + 1, np.complex64)
    spectrum[lines.numbers] = lines.phases * channel[lines.numbers]
    products = estimate * np.resize(irfft(spectrum), len(estimate))
    return np.add.reduceat(products, np.arange(0, len(estimate), BLOCK))


def _extent(agreements: Floats, first: int, stop: int) -> tuple[int, int]:
    """Grow or shrink the blocks ``first`` to ``stop`` to the run that keeps up their level."""
    for _ in range(2):  # the second time with the level of the run itself
        sums = np.append(0, np.cumsum(agreements - LEAST_LEVEL * agreements[first:stop].mean()))
        stop = 1 + int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
        first = int(np.argmin(sums[:stop]))
    return first, stop


def _covers(known: MarkedSpan, other: MarkedSpan) -> bool:
    apart = (other.delay - known.delay + pilot.ECHO_TAPS) % pilot.TAPS
    return apart <= 2 * pilot.ECHO_TAPS and known.start <= (other.start + other.stop) // 2 < known.stop
