"""Complex wavelet packets of the low bands, and their energies in cells of half a frame.

A real DWT's coefficients change altogether when the sound moves by a sample or an equaliser turns its
phase. These wavelets (Newland's harmonic wavelets, with Meyer's smooth edges) have positive frequencies
only, so their energies follow the envelope. They form a tight frame, and are computed by FFT.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import convolve1d

from dyetrace.arrays import Floats
from dyetrace.audio.wavelet.frames import FRAME

STEP = 128  # samples from one coefficient to the next: 8 ms, which makes bands 62.5 Hz apart
FRAME_STEPS = FRAME // STEP
HALF_STEPS = FRAME_STEPS // 2
BANDS = 56  # centred on 125 Hz to 3,562 Hz, all of which a file at 8 kHz holds
# Half a frame apart, these sum to 1. Longer fades would make the cells work against each other.
CELL_WINDOW = np.array([0.07, 0.5, 0.93, 1, 1, 1, 1, 1, 0.93, 0.5, 0.07], np.float32)
FAINTEST_ENERGY = np.float32(1e-18)


def analyse(samples: Floats) -> np.ndarray:
    """Coefficients shaped (..., BANDS, steps). The samples are whole frames, and count as a loop."""
    width = samples.shape[-1] // (2 * STEP)
    slopes = fft.rfft(samples)[..., width : (BANDS + 2) * width].reshape(*samples.shape[:-1], -1, width)
    bands = np.concatenate([slopes[..., :-1, :], slopes[..., 1:, :]], axis=-1)
    return np.asarray(fft.ifft(bands * _response(width), overwrite_x=True))


def synthesise(coefficients: np.ndarray) -> Floats:
    """The inverse of `analyse`, for sound within the bands."""
    *channels, _, steps = coefficients.shape
    width = steps // 2
    bands = fft.fft(coefficients) * _response(width)
    slopes = np.zeros((*channels, BANDS + 2, width), np.complex64)
    slopes[..., 1:-1, :] = bands[..., :width]
    slopes[..., 2:, :] += bands[..., width:]
    samples: Floats = fft.irfft(slopes.reshape(*channels, -1), steps * STEP)
    return samples


def energies(coefficients: np.ndarray) -> Floats:
    """The energy of a cell centred on each step."""
    return smoothed(coefficients.real**2 + coefficients.imag**2) + FAINTEST_ENERGY


def smoothed(values: Floats) -> Floats:
    result: Floats = convolve1d(values, CELL_WINDOW, mode="constant")
    return result


def cells(values: Floats) -> Floats:
    """A view of the steps at the centres of the cells, as (BANDS, frames, 2 halves)."""
    return values.reshape(BANDS, -1, 2, HALF_STEPS)[..., HALF_STEPS // 2]


def _response(width: int) -> Floats:
    """One band's spectrum. Its square and its neighbours' sum to 1."""
    rise = 1 - np.abs(np.arange(2 * width, dtype=np.float32) / width - 1)
    response: Floats = np.sin(np.pi / 2 * rise**2 * (3 - 2 * rise))
    return response
