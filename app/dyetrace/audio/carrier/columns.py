"""The short-time transform with one frame for each column. Copies already sent out depend on it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dyetrace.audio.carrier import cells, masking
from dyetrace.audio.carrier.cells import BAND_BINS, BANDS, BIN_HZ, BINS, FIRST_BIN, RISE
from dyetrace.core.arrays import Floats, Integers
from dyetrace.core.kernels import compiled

FADE_SECONDS = 1 / BIN_HZ - cells.COLUMN_SECONDS  # from one column to the next
PARTS = 2 * BINS - 1
PART_RISE = RISE.repeat(2)

Halves = NDArray[np.uint16]


class Columns:
    """The transform at one sample rate.

    *Spectra* are shaped (columns, channels, parts), and packed as OpenCV does it: the mean, and then each
    further bin's real and imaginary part. An *analysis* has what is needed to make a mark, in a third of
    the space: each column's depths and each channel's low bins, as bfloat16.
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

    def analysis_width(self, channels: int) -> int:
        return BANDS + channels * min(self.length, PARTS)

    def changes(self, analysis: Halves, symbols: Floats) -> Floats:
        """The spectra of the mark that changes each cell by its symbol times its depth."""
        return _changes(analysis, np.asarray(symbols, np.float32), self.length)

    def overlap(self, spectra: Floats, starts: Integers, samples: Floats) -> None:
        """Overlap-add the inverse of `spectra` into ``samples``. It overwrites ``spectra``."""
        cv2.idft(rows := spectra.reshape(-1, self.length), rows, cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT)
        _overlap(spectra, starts, self._window / np.float32(self.length), samples)


def depths(spectra: Floats) -> Floats:
    return masking.depths(powers(spectra))


def analysed(spectra: Floats) -> Halves:
    bits = np.concatenate([depths(spectra), *spectra[..., :PARTS].swapaxes(0, 1)], axis=1).view(np.uint32)
    bits += 1 << 15  # to round
    return np.right_shift(bits, 16, out=bits).astype(np.uint16)


@compiled(fastmath=True)
def powers(spectra: Floats) -> Floats:
    """The power in each bin, summed over the channels, shaped (columns, BINS). The mean is left out."""
    totals = np.zeros((len(spectra), BINS), np.float32)
    for column in range(len(totals)):
        for channel in range(spectra.shape[1]):
            parts, total = spectra[column, channel, 1:], totals[column, 1:]
            for index in range(min(len(total), len(parts) // 2)):
                total[index] += (
                    parts[2 * index] * parts[2 * index] + parts[2 * index + 1] * parts[2 * index + 1]
                )
    return totals


@compiled(fastmath=True)
def _changes(analysis: Halves, symbols: Floats, length: int) -> Floats:
    def widened(half: np.uint16) -> np.float32:
        return np.uint32(half << 16).view(np.float32)

    width = min(length, PARTS)
    spectra = np.empty((len(analysis), (analysis.shape[1] - BANDS) // width, length), np.float32)
    factors = np.zeros(PARTS, np.float32)
    for column in range(len(analysis)):
        below = np.float32(0)
        for band in range(BANDS + 1):
            gain = symbols[column, band] * widened(analysis[column, band]) if band < BANDS else np.float32(0)
            between = factors[2 * (FIRST_BIN + band * BAND_BINS) - 1 :]
            for part in range(2 * BAND_BINS):
                between[part] = below + (gain - below) * PART_RISE[part]
            below = gain
        for channel in range(spectra.shape[1]):
            halves, parts = analysis[column, BANDS + channel * width :], spectra[column, channel]
            for part in range(width):
                parts[part] = widened(halves[part]) * factors[part]
            parts[width:] = 0
    return spectra


@compiled(fastmath=True)
def _framed(samples: Floats, starts: Integers, window: Floats) -> Floats:
    frames = np.empty((len(starts), len(samples), len(window)), np.float32)
    for channel in range(len(samples)):
        for column in range(len(starts)):
            frame, under = frames[column, channel], samples[channel, starts[column] :]
            for index in range(len(window)):
                frame[index] = under[index] * window[index]
    return frames


@compiled(fastmath=True)
def _overlap(frames: Floats, starts: Integers, window: Floats, samples: Floats) -> None:
    for channel in range(len(samples)):
        for column in range(len(starts)):
            frame, under = frames[column, channel], samples[channel, starts[column] :]
            for index in range(len(window)):
                under[index] += frame[index] * window[index]
