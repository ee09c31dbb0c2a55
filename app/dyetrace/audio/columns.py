"""The transform that has one frame for each column of cells. Copies already sent out depend on it."""

import cv2
import numpy as np
from numba import njit

from dyetrace.arrays import Floats, Integers
from dyetrace.audio import cells, masking
from dyetrace.audio.cells import BAND_BINS, BANDS, BIN_HZ, BINS, FIRST_BIN, RISE

FADE_SECONDS = 1 / BIN_HZ - cells.COLUMN_SECONDS  # from one column to the next


class Columns:
    """At one sample rate. *Spectra* are shaped (channels, columns, parts), and packed as OpenCV does it:
    the mean, and then each further bin's real and imaginary part.
    """

    def __init__(self, rate: float) -> None:
        self.rate, self.length = rate, round(rate / BIN_HZ)
        fade = round(FADE_SECONDS * rate)
        self.lead = fade // 2
        rise = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade)
        self._window = np.concatenate([rise, np.ones(self.length - 2 * fade), rise[::-1]]).astype(np.float32)

    def starts(self, first: int, columns: int) -> Integers:
        """The sample at which each column's frame begins. The very first begins before the recording."""
        edges = np.arange(first, first + columns) * (cells.COLUMN_SECONDS * self.rate)
        return np.floor(edges + 0.5).astype(np.int64) - self.lead

    def spectra(self, samples: Floats, starts: Integers) -> Floats:
        frames = _framed(np.ascontiguousarray(samples), starts, self._window)
        cv2.dft(rows := frames.reshape(-1, self.length), rows, cv2.DFT_ROWS)
        return frames

    def overlap(self, spectra: Floats, starts: Integers, samples: Floats) -> None:
        """The inverse of `spectra`, which it uses up, added to ``samples``."""
        cv2.idft(rows := spectra.reshape(-1, self.length), rows, cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT)
        _overlap(spectra, starts, self._window / np.float32(self.length), samples)


def depths(spectra: Floats) -> Floats:
    return masking.depths(powers(spectra))


@njit(cache=True, fastmath=True)
def powers(spectra: Floats) -> Floats:
    """Of all channels together, shaped (columns, BINS). The mean counts for nothing."""
    totals = np.zeros((spectra.shape[1], BINS), np.float32)
    for column in range(len(totals)):
        for channel in range(len(spectra)):
            parts, total = spectra[channel, column, 1:], totals[column, 1:]
            for index in range(min(len(total), len(parts) // 2)):
                total[index] += (
                    parts[2 * index] * parts[2 * index] + parts[2 * index + 1] * parts[2 * index + 1]
                )
    return totals


@njit(cache=True, fastmath=True)
def scale(spectra: Floats, gains: Floats) -> None:
    """Multiply each cell by its gain, shaped (columns, BANDS), and what lies outside the bands by zero."""
    factors = np.zeros(max(spectra.shape[2], 2 * BINS), np.float32)
    for column in range(len(gains)):
        for band in range(BANDS + 1):
            below = gains[column, band - 1] if band else np.float32(0)
            step = (gains[column, band] if band < BANDS else np.float32(0)) - below
            between = factors[2 * (FIRST_BIN + band * BAND_BINS) - 1 :]
            for part in range(2 * BAND_BINS):
                between[part] = below + step * RISE[part // 2]
        for channel in range(len(spectra)):
            parts = spectra[channel, column]
            for part in range(len(parts)):
                parts[part] *= factors[part]


@njit(cache=True, fastmath=True)
def _framed(samples: Floats, starts: Integers, window: Floats) -> Floats:
    frames = np.empty((len(samples), len(starts), len(window)), np.float32)
    for channel in range(len(samples)):
        for column in range(len(starts)):
            frame, under = frames[channel, column], samples[channel, starts[column] :]
            for index in range(len(window)):
                frame[index] = under[index] * window[index]
    return frames


@njit(cache=True, fastmath=True)
def _overlap(frames: Floats, starts: Integers, window: Floats, samples: Floats) -> None:
    for channel in range(len(samples)):
        for column in range(len(starts)):
            frame, under = frames[channel, column], samples[channel, starts[column] :]
            for index in range(len(window)):
                under[index] += frame[index] * window[index]
