"""Fourier transforms along the last axis, in float32. Lengths must be even.

OpenCV's real transforms take a third of the time of SciPy's. They pack a spectrum without the two
imaginary parts that are always 0. If that is written into a complex row from its second float on, every
value but the first is already in its place.
"""

from functools import cache
from math import gcd

import cv2
import numpy as np
import scipy.fft

from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

TABLE_ROWS = 256


def rfft(samples: Floats) -> np.ndarray:
    rows = np.asarray(samples, np.float32).reshape(-1, samples.shape[-1])
    parts = np.empty((len(rows), rows.shape[1] + 2), np.float32)
    cv2.dft(rows, parts[:, 1:-1], cv2.DFT_ROWS)
    parts[:, 0], parts[:, 1], parts[:, -1] = parts[:, 1], 0, 0
    return parts.view(np.complex64).reshape(*samples.shape[:-1], -1)


def irfft(spectra: np.ndarray) -> Floats:
    """The inverse of `rfft`. It overwrites ``spectra``."""
    parts = np.ascontiguousarray(spectra, np.complex64).view(np.float32).reshape(-1, 2 * spectra.shape[-1])
    parts[:, 1] = parts[:, 0]
    rows = cv2.idft(parts[:, 1:-1], flags=cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    return np.asarray(rows, np.float32).reshape(*spectra.shape[:-1], -1)


def fft(values: np.ndarray) -> np.ndarray:
    """The FFT of long complex rows, as many short transforms, which take a third of the time."""
    twiddles = _twiddles(values.shape[-1])
    columns = scipy.fft.fft(values.reshape(*values.shape[:-1], *twiddles.shape), axis=-2)
    columns *= twiddles
    return np.asarray(scipy.fft.fft(columns.mT, axis=-2)).reshape(values.shape)


def short_time(samples: Floats, window: Floats, hop: int) -> np.ndarray:
    """The short-time Fourier transform of every whole frame, shaped (..., frames, bins)."""
    rows = np.ascontiguousarray(samples, np.float32).reshape(-1, samples.shape[-1])
    return rfft(_framed(rows, window, hop).reshape(*samples.shape[:-1], -1, len(window)))


def powers(values: np.ndarray, count: int | None = None) -> Floats:
    """The squared magnitudes of real or complex values, or of the first ``count`` along the last axis."""
    if not np.iscomplexobj(values):
        return np.asarray(np.square(values[..., :count]))
    parts = np.ascontiguousarray(values, np.complex64).view(np.float32).reshape(-1, 2 * values.shape[-1])
    squares: Floats = _powers(parts, min(count or values.shape[-1], values.shape[-1]))
    return squares.reshape(*values.shape[:-1], -1)


@cache
def _twiddles(length: int) -> np.ndarray:
    """The twiddle factors between the two steps of the Cooley-Tukey algorithm."""
    rows = gcd(length, TABLE_ROWS)
    turns = np.outer(np.arange(rows), np.arange(length // rows)) / length
    return np.asarray(np.exp(-2j * np.pi * turns), np.complex64)


@compiled(nogil=True)
def _framed(rows: Floats, window: Floats, hop: int) -> Floats:
    frames = np.empty((len(rows), (rows.shape[1] - len(window)) // hop + 1, len(window)), np.float32)
    for row in range(len(rows)):
        for frame in range(frames.shape[1]):
            samples, result = rows[row, frame * hop :], frames[row, frame]
            for index in range(len(window)):
                result[index] = samples[index] * window[index]
    return frames


@compiled(nogil=True)
def _powers(parts: Floats, count: int) -> Floats:
    squares = np.empty((len(parts), count), np.float32)
    for row in range(len(parts)):
        own, result = parts[row], squares[row]
        for index in range(count):
            result[index] = own[2 * index] * own[2 * index] + own[2 * index + 1] * own[2 * index + 1]
    return squares
