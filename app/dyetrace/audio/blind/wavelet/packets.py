"""Complex wavelet packets of the low bands, and their energies in cells of half a frame.

A real DWT's coefficients change altogether when the sound moves by a sample or an equaliser shifts its
phase. These wavelets (Newland's harmonic wavelets, with Meyer's smooth edges) have positive frequencies
only, so their energies follow the envelope. They form a tight frame, and are computed by FFT.
"""

import cv2
import numpy as np
from scipy import fft

from dyetrace.audio.blind.wavelet.frames import FRAME
from dyetrace.audio.common import fourier
from dyetrace.core.arrays import Floats

STEP = 128  # samples from one coefficient to the next: 8 ms, which makes bands 62.5 Hz apart
FRAME_STEPS = FRAME // STEP
HALF_STEPS = FRAME_STEPS // 2
BANDS = 56  # centred on 125 Hz to 3,562 Hz, all of which a file at 8 kHz holds
# Half a frame apart, these sum to 1. Longer fades would make the cells work against each other.
CELL_WINDOW = np.array([0.07, 0.5, 0.93, 1, 1, 1, 1, 1, 0.93, 0.5, 0.07], np.float32)
FAINTEST_ENERGY = np.float32(1e-18)


def analyse(samples: Floats) -> np.ndarray:
    """Coefficients shaped (..., BANDS, steps). The samples are whole frames, and are taken as periodic."""
    width = samples.shape[-1] // (2 * STEP)
    return _split(fourier.rfft(samples)[..., : (BANDS + 2) * width].reshape(*samples.shape[:-1], -1, width))


def synthesise(coefficients: np.ndarray) -> Floats:
    """The inverse of `analyse`, for sound within the bands."""
    *channels, _, steps = coefficients.shape
    slopes = _merged(coefficients).reshape(*channels, -1)
    spectra = np.zeros((*channels, steps * STEP // 2 + 1), np.complex64)
    spectra[..., : slopes.shape[-1]] = slopes
    return fourier.irfft(spectra)


def reanalysed(coefficients: np.ndarray) -> np.ndarray:
    """What `analyse` gives after `synthesise`, without making the samples."""
    return _split(_merged(coefficients))


def energies(coefficients: np.ndarray) -> Floats:
    """The energy of a cell centred on each step."""
    return smoothed(fourier.powers(coefficients)) + FAINTEST_ENERGY


def smoothed(values: Floats) -> Floats:
    """Smooth values shaped (BANDS, steps) along time, with a cell's window."""
    return np.asarray(cv2.filter2D(values, -1, CELL_WINDOW[None], borderType=cv2.BORDER_CONSTANT), np.float32)


def cells(values: Floats) -> Floats:
    """A view of the steps at the centres of the cells, as (BANDS, frames, 2 halves)."""
    return values.reshape(BANDS, -1, 2, HALF_STEPS)[..., HALF_STEPS // 2]


def _split(slopes: np.ndarray) -> np.ndarray:
    """The coefficients of a spectrum that is cut into *slopes*, each of which two bands share."""
    bands = np.concatenate([slopes[..., 1:-1, :], slopes[..., 2:, :]], axis=-1)
    bands *= _response(slopes.shape[-1])
    return np.asarray(fft.ifft(bands, overwrite_x=True))


def _merged(coefficients: np.ndarray) -> np.ndarray:
    """The inverse of `_split`."""
    width = coefficients.shape[-1] // 2
    bands = fft.fft(coefficients) * _response(width)
    slopes = np.zeros((*coefficients.shape[:-2], BANDS + 2, width), np.complex64)
    slopes[..., 1:-1, :] = bands[..., :width]
    slopes[..., 2:, :] += bands[..., width:]
    return slopes


def _response(width: int) -> Floats:
    """One band's spectrum. Its square and its neighbours' sum to 1."""
    rise = 1 - np.abs(np.arange(2 * width, dtype=np.float32) / width - 1)
    response: Floats = np.sin(np.pi / 2 * rise**2 * (3 - 2 * rise))
    return response
