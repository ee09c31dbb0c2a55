"""Linear prediction, which removes a sound's spectral envelope and leaves its excitation and the mark."""

from functools import cache

import numpy as np

from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.common import fourier
from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

ORDER = 20
NOISE_SHARE = 1e-9  # keeps the recursion stable on pure tones


def whitening(powers: Floats) -> Floats:
    """The gains in power that leave each frame's prediction error, with a mean power of 1.

    Only the prediction filter's magnitude is used. Its phase would shift the mark differently in each frame.
    """
    filters = np.zeros((len(powers), 2 * powers.shape[1] - 2), np.float32)
    filters[:, : ORDER + 1] = error_filters(powers)
    return fourier.powers(fourier.rfft(filters))


def error_filters(powers: Floats) -> Floats:
    """For each power spectrum, the filter that leaves an error of energy 1."""
    correlations = powers @ _cosines(powers.shape[-1])
    correlations[..., 0] = correlations[..., 0] * (1 + NOISE_SHARE) + FAINTEST
    return _levinson_durbin(correlations.reshape(-1, ORDER + 1)).reshape(correlations.shape)


@cache
def _cosines(bins: int) -> Floats:
    """The matrix that turns a power spectrum into its first autocorrelations. Pure tones need float64."""
    cosines: Floats = np.cos(np.outer(np.linspace(0, np.pi, bins), np.arange(ORDER + 1))) / (bins - 1)
    cosines[[0, -1]] /= 2
    return cosines


@compiled(nogil=True, error_model="numpy")
def _levinson_durbin(correlations: Floats) -> Floats:
    filters = np.zeros(correlations.shape)
    for frame in range(len(filters)):
        taps, lags = filters[frame], correlations[frame]
        taps[0], error = 1, lags[0]
        for order in range(1, ORDER + 1):
            reflection = 0.0
            for tap in range(order):
                reflection -= taps[tap] * lags[order - tap]
            reflection /= error
            for tap in range(order // 2 + 1):
                early, late = taps[tap], taps[order - tap]
                taps[tap], taps[order - tap] = early + reflection * late, late + reflection * early
            error *= 1 - reflection * reflection
        for tap in range(ORDER + 1):
            taps[tap] /= np.sqrt(error)
    return filters
