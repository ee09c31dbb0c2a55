"""Peaks: the points in a spectrogram where a tone sets in. They survive most damage.

The catalogue's index and stored fingerprints depend on everything here.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dyetrace.audio.common import channels, halving
from dyetrace.audio.common.waveform import RATE
from dyetrace.audio.identify.salience import CENTRES_HZ, FRAME_HOPS, hop_at, salience
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.core.kernels import compiled

CENTS = 1200 * np.log2(CENTRES_HZ / 110)  # from an A, so that tuned notes lie on the hundreds
APART_FRAMES, APART_BANDS = 2, 5  # a peak is the highest point within this distance
FAINTEST = 0.03  # a little above the dither of 16-bit sound
RANK_SECONDS = 0.5  # a peak is ranked among those up to this long before and after it
MOST_A_SECOND = 64
MIX_STRIDE = 67  # one sample in so many is enough to measure the channels' correlations
PIECE_FRAMES = 1000  # 32 s
MARGIN_FRAMES = 32  # more than the reach of the salience's filters and of the ranking


@dataclass(frozen=True)
class Peaks:
    """Peaks in order of time. ``ranks`` counts the stronger peaks in the second around each."""

    seconds: Floats
    cents: Floats
    ranks: Integers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([np.zeros(0), *(part.seconds for part in parts)]),
            np.concatenate([np.zeros(0), *(part.cents for part in parts)]),
            np.concatenate([np.zeros(0, np.int64), *(part.ranks for part in parts)]),
        )

    def only(self, kept: Bits | Integers | slice) -> Self:
        return type(self)(self.seconds[kept], self.cents[kept], self.ranks[kept])


class PeakFinder:
    """Finds the peaks of a recording's downmix, block by block, at a lowered sample rate."""

    def __init__(self, rate: int) -> None:
        # Peaks lie in the lower half of a mark's band, so a first halving of the rate can be a crude one.
        self._group = min(halving.factor_for(rate), 2)
        self._factor = halving.factor_for(2 * rate) // self._group
        self._rate = rate / self._group / self._factor
        self._hop = hop_at(self._rate)
        self._margin = (MARGIN_FRAMES + FRAME_HOPS // 2) * self._hop
        self._silence = np.zeros((self._margin + halving.MARGIN) * self._factor, np.float32)
        self._products: Floats = np.zeros(())
        self._ungrouped: Floats = np.zeros(0)
        self._unlowered: Floats = self._silence
        self._waiting: list[Floats] = []
        self._first = 0

    def feed(self, block: Floats) -> list[Peaks]:
        """Take a block, shaped (channels, samples), and give the peaks of each piece that it completes."""
        few = block[:, ::MIX_STRIDE].copy()
        self._products = self._products + np.vecdot(few, few[:, None])
        if self._ungrouped.size:
            block = np.hstack([self._ungrouped, block])
        self._ungrouped = block[:, block.shape[1] - block.shape[1] % self._group :]
        mono = np.zeros(block.shape[1] // self._group, np.float32)
        for samples, weight in zip(block, channels.downmix(self._products) / self._group, strict=True):
            _mix_in(np.ascontiguousarray(samples, np.float32), weight, self._group, mono)
        return self._pieces(mono)

    def finish(self) -> list[Peaks]:
        return [*self._pieces(self._silence), self._found(np.concatenate(self._waiting))]

    def _pieces(self, mono: Floats) -> list[Peaks]:
        """The pieces that these samples complete. Half a piece is held back, so the last is not short."""
        samples = np.concatenate([self._unlowered, mono])
        whole = samples[None, : len(samples) - len(samples) % self._factor]
        self._waiting.append(halving.lowered(whole, self._factor)[0, halving.MARGIN : -halving.MARGIN])
        self._unlowered = samples[len(self._waiting[-1]) * self._factor :]
        pieces, step = [], PIECE_FRAMES * self._hop
        while sum(map(len, self._waiting)) > 1.5 * step + 2 * self._margin:
            samples = np.concatenate(self._waiting)
            pieces.append(self._found(samples[: step + 2 * self._margin]))
            self._waiting, self._first = [samples[step:]], self._first + PIECE_FRAMES
        return pieces

    def _found(self, samples: Floats) -> Peaks:
        """The peaks of these samples, except those in the margins."""
        frames, bands, heights = _local_maxima(salience(samples, self._rate))
        frames += self._first - MARGIN_FRAMES
        seconds, stop = (
            frames * self._hop / self._rate,
            self._first + len(samples[2 * self._margin :]) // self._hop,
        )
        peaks = Peaks(seconds, np.interp(bands, np.arange(len(CENTS)), CENTS), _ranks(seconds, heights))
        return peaks.only((frames >= self._first) & (frames < stop) & (peaks.ranks < MOST_A_SECOND))


def pieces(blocks: Iterable[Floats], rate: int = RATE) -> Iterator[Peaks]:
    """The peaks of a recording, about 32 s at a time. Mono blocks may be one-dimensional."""
    finder = PeakFinder(rate)
    for block in blocks:
        yield from finder.feed(np.atleast_2d(block))
    yield from finder.finish()


@compiled(nogil=True, fastmath=True)
def _mix_in(samples: Floats, weight: float, group: int, mono: Floats) -> None:
    """Add a weighted channel to ``mono``, summing each ``group`` of one or two samples."""
    for index in range(len(mono)):
        mono[index] += weight * (
            samples[2 * index] + samples[2 * index + 1] if group == 2 else samples[index]
        )


def _local_maxima(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The frame, band and height of each peak of a salience, in order of time."""
    highest = cv2.dilate(values, np.ones((2 * APART_BANDS + 1, 2 * APART_FRAMES + 1), np.uint8))
    is_peak = ((values == highest) & (values > FAINTEST))[1:-1, 1:-1]
    bands, frames = (places + 1 for places in np.divmod(np.flatnonzero(is_peak), is_peak.shape[1]))
    heights = values[bands, frames]
    late = vertex(values[bands, frames - 1], heights, values[bands, frames + 1])
    high = vertex(values[bands - 1, frames], heights, values[bands + 1, frames])
    order = np.argsort(frames + late, kind="stable")
    return (frames + late)[order], (bands + high)[order], heights[order]


def vertex(before: Floats, at: Floats, after: Floats) -> Floats:
    """Where a parabola through three points is highest, in steps from the middle one."""
    return np.asarray((after - before) / (2 * (2 * at - before - after) + 1e-12))


def _ranks(seconds: Floats, heights: Floats) -> Integers:
    return _higher(heights, *np.searchsorted(seconds, [seconds - RANK_SECONDS, seconds + RANK_SECONDS]))


@compiled(nogil=True)
def _higher(heights: Floats, firsts: Integers, stops: Integers) -> Integers:
    """For each height, how many from its ``firsts`` to its ``stops`` are greater."""
    counts = np.empty(len(heights), np.int64)
    for peak in range(len(heights)):
        around, count = heights[firsts[peak] : stops[peak]], 0
        for other in range(len(around)):
            count += around[other] > heights[peak]
        counts[peak] = count
    return counts
