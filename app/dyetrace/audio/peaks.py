"""Peaks: the places in a spectrogram where a tone sets in. They are the last thing that damage removes.

The catalogue's index and stored fingerprints depend on everything here.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from dyetrace.arrays import Bits, Floats, Integers
from dyetrace.audio import sketch
from dyetrace.audio.track import HOP, HOP_SECONDS, RATE

FRAME = 2048  # 128 ms: sharpens held notes, and smears a voice that glides over them
WINDOW = np.hanning(FRAME).astype(np.float32)
CENTRES_HZ = sketch.centres_hz(170, 3900, narrowest=8, relative=0.008)
CENTS = 1200 * np.log2(CENTRES_HZ / 110)  # from an A, so that tuned notes lie on the hundreds
BANDS = sketch.triangles(np.arange(FRAME // 4 + 1) * RATE / FRAME, CENTRES_HZ)
LOUDNESS_EXPONENT = 0.3
SMOOTHING_FRAMES = 0.9
PAST_FRAMES, PAST_SHARE = 4, 0.55  # taking off what went before finds the onset, ahead of a room's echoes
BESIDE_BANDS = 11  # taking off what lies beside leaves tones, and nothing of clicks or hiss
APART_FRAMES, APART_BANDS = 2, 5  # within which a peak is the highest point
FAINTEST = 0.03  # a little above the dither of 16-bit sound
RANK_SECONDS = 0.5  # either way
MOST_A_SECOND = 64
PIECE_FRAMES = 1000  # 32 s
MARGIN_FRAMES = 32  # beyond the reach of all of the above
MARGIN_SAMPLES = MARGIN_FRAMES * HOP + FRAME // 2


@dataclass(frozen=True)
class Peaks:
    """In order of time. ``ranks`` says how many within the second around each are stronger."""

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


def pieces(blocks: Iterable[Floats]) -> Iterator[Peaks]:
    """The peaks of one channel at `RATE`, a piece at a time. The last piece takes up a short remainder."""
    held, first = [np.zeros(MARGIN_SAMPLES, np.float32)], 0
    for block in blocks:
        held.append(block)
        while sum(map(len, held)) > 1.5 * PIECE_FRAMES * HOP + 2 * MARGIN_SAMPLES:
            samples = np.concatenate(held)
            yield _found(samples[: PIECE_FRAMES * HOP + 2 * MARGIN_SAMPLES], first)
            held, first = [samples[PIECE_FRAMES * HOP :]], first + PIECE_FRAMES
    yield _found(np.concatenate([*held, np.zeros(MARGIN_SAMPLES, np.float32)]), first)


def _found(samples: Floats, first: int) -> Peaks:
    """The peaks of what lies within the margins, which begins at frame ``first``."""
    start, stop = first - MARGIN_FRAMES, first + (len(samples) - 2 * MARGIN_SAMPLES) // HOP
    salience = _salience(samples)
    is_peak = (salience == _highest(_highest(salience, APART_FRAMES).T, APART_BANDS).T) & (
        salience > FAINTEST
    )
    frames, bands = (places + 1 for places in np.nonzero(is_peak[1:-1, 1:-1]))
    heights = salience[frames, bands]
    late = vertex(salience[frames - 1, bands], heights, salience[frames + 1, bands])
    high = vertex(salience[frames, bands - 1], heights, salience[frames, bands + 1])
    seconds = (start + frames + late) * HOP_SECONDS
    cents = np.interp(bands + high, np.arange(len(CENTS)), CENTS)
    order = np.argsort(seconds, kind="stable")
    peaks = Peaks(seconds[order], cents[order], _ranks(seconds[order], heights[order]))
    inside = (peaks.seconds >= first * HOP_SECONDS) & (peaks.seconds < stop * HOP_SECONDS)
    return peaks.only(inside & (peaks.ranks < MOST_A_SECOND))


def _salience(samples: Floats) -> Floats:
    spectra = fft.rfft(sliding_window_view(samples, FRAME)[::HOP] * WINDOW)[:, : len(BANDS)]
    powers = gaussian_filter1d((spectra.real**2 + spectra.imag**2) @ BANDS, SMOOTHING_FRAMES, axis=0)
    loudness: Floats = powers ** np.float32(LOUDNESS_EXPONENT)
    lag = PAST_FRAMES // 2 + 1
    loudness[lag:] -= PAST_SHARE * uniform_filter1d(loudness, PAST_FRAMES, axis=0)[:-lag]
    loudness -= uniform_filter1d(loudness, BESIDE_BANDS, axis=1)
    return loudness


def _highest(values: Floats, reach: int) -> Floats:
    """The highest of the rows within ``reach`` of each. It takes a third of `maximum_filter`'s time."""
    highest = values.copy(order="K")
    for step in range(1, reach + 1):
        np.maximum(highest[step:], values[:-step], out=highest[step:])
        np.maximum(highest[:-step], values[step:], out=highest[:-step])
    return highest


def vertex(before: Floats, at: Floats, after: Floats) -> Floats:
    """Where a parabola through three points is highest, in steps from the middle one."""
    return np.asarray((after - before) / (2 * (2 * at - before - after) + 1e-12))


def _ranks(seconds: Floats, heights: Floats) -> Integers:
    firsts, stops = np.searchsorted(seconds, [seconds - RANK_SECONDS, seconds + RANK_SECONDS])
    width = int((stops - firsts).max(initial=1))
    around = sliding_window_view(np.pad(heights, (0, width)), width)[firsts]
    ranks: Integers = np.sum((around > heights[:, None]) & (np.arange(width) < (stops - firsts)[:, None]), 1)
    return ranks
