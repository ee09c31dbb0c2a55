"""Linear prediction, which takes a sound's spectral envelope away and leaves its excitation and the mark."""

import numpy as np
from scipy import fft

from dyetrace.arrays import Floats
from dyetrace.audio.spread.frames import FAINTEST, powers

ORDER = 20
NOISE_SHARE = 1e-9  # keeps the recursion stable on pure tones


def residuals(spectra: np.ndarray) -> np.ndarray:
    """The spectrum of each frame's prediction error, with a mean power of 1.

    Only the magnitude of the prediction filter is applied. Its phase would turn the mark from frame to frame.
    """
    filters = error_filters(spectra).astype(np.float32)
    return np.asarray(spectra * np.abs(fft.rfft(filters, 2 * spectra.shape[-1] - 2)))


def error_filters(spectra: np.ndarray) -> Floats:
    """The Levinson-Durbin recursion for all frames at once. Each filter leaves an error of energy 1."""
    correlations = fft.irfft(powers(spectra).astype(np.float64))[..., : ORDER + 1]
    correlations[..., 0] = correlations[..., 0] * (1 + NOISE_SHARE) + FAINTEST
    filters, errors = np.zeros_like(correlations), correlations[..., :1].copy()
    filters[..., 0] = 1
    for order in range(1, correlations.shape[-1]):
        reflections = -np.vecdot(filters[..., :order], correlations[..., order:0:-1])[..., None] / errors
        filters[..., : order + 1] += reflections * filters[..., order::-1]
        errors *= 1 - reflections**2
    scaled: Floats = filters / np.sqrt(errors)
    return scaled
