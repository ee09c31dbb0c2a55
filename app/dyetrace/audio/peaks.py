"""Peaks: the places in a spectrogram where a tone sets in. They are the last thing that damage removes.

The catalogue's index and stored fingerprints depend on everything here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter1d, maximum_filter, uniform_filter1d

from dyetrace.arrays import Bits, Floats, Integers
from dyetrace.audio import sketch
from dyetrace.audio.track import HOP, HOP_SECONDS, RATE, Track

FRAME = 2048  # 128 ms: sharpens held notes, and smears a voice that glides over them
WINDOW = np.hanning(FRAME).astype(np.float32)
CENTRES_HZ = sketch.centres_hz(170, 3900, narrowest=8, relative=0.008)
CENTS = 1200 * np.log2(CENTRES_HZ / 110)  # from an A, so that tuned notes lie on the hundreds
BANDS = sketch.triangles(np.arange(FRAME // 4 + 1) * RATE / FRAME, CENTRES_HZ)
LOUDNESS_EXPONENT = 0.3
SMOOTHING_FRAMES = 0.9
PAST_FRAMES, PAST_SHARE = 4, 0.55  # taking off what went before finds the onset, ahead of a room's echoes
BESIDE_BANDS, BESIDE_SHARE = 11, 1.0  # taking off what lies beside favours tones over noise
PEAK_SPAN = (5, 11)
FAINTEST = 0.03  # a little above the dither of 16-bit sound
RANK_SECONDS = 0.5  # either way
MOST_A_SECOND = 64
PIECE_FRAMES = 1250  # 40 s
MARGIN_FRAMES = 32  # beyond the reach of all of the above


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


def pieces(track: Track) -> Iterator[Peaks]:
    """The peaks of the whole track, a piece at a time."""
    return (find(track, first, stop) for first, stop in track.pieces(PIECE_FRAMES))


def find(track: Track, first: int, stop: int) -> Peaks:
    """The peaks of frames ``first`` to ``stop``, which are the same however a track is cut into parts."""
    start = first - MARGIN_FRAMES
    samples = track.mono(start * HOP - FRAME // 2, (stop + MARGIN_FRAMES) * HOP + FRAME // 2)
    salience = _salience(samples)
    is_peak = (salience == maximum_filter(salience, PEAK_SPAN)) & (salience > FAINTEST)
    frames, bands = (places + 1 for places in np.nonzero(is_peak[1:-1, 1:-1]))
    heights = salience[frames, bands]
    late = _vertex(salience[frames - 1, bands], heights, salience[frames + 1, bands])
    high = _vertex(salience[frames, bands - 1], heights, salience[frames, bands + 1])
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
    loudness -= BESIDE_SHARE * uniform_filter1d(loudness, BESIDE_BANDS, axis=1)
    return loudness


def _vertex(before: Floats, at: Floats, after: Floats) -> Floats:
    """Where a parabola through three points is highest, in steps from the middle one."""
    return np.asarray((after - before) / (2 * (2 * at - before - after) + 1e-12))


def _ranks(seconds: Floats, heights: Floats) -> Integers:
    firsts, stops = np.searchsorted(seconds, [seconds - RANK_SECONDS, seconds + RANK_SECONDS])
    width = int((stops - firsts).max(initial=1))
    around = sliding_window_view(np.pad(heights, (0, width)), width)[firsts]
    ranks: Integers = np.sum((around > heights[:, None]) & (np.arange(width) < (stops - firsts)[:, None]), 1)
    return ranks
