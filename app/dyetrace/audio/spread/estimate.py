"""Estimating the mark before it is correlated: LPC whitening, then ICA on the residual's spectra."""

import numpy as np
from scipy.ndimage import convolve1d

from dyetrace.arrays import Floats
from dyetrace.audio.spread import carrier, frames, ica, lpc
from dyetrace.audio.track import HOP, RATE

PERIOD = carrier.PERIOD_SECONDS * RATE  # a whole number of hops
WINDOW = frames.sine_window(HOP)
LEVEL_FRAMES = 5  # long enough to measure a bin's level, and shorter than a note
LOWEST_LEVEL = 1e-4
# The mark follows the envelope, so it stands out between partials. At -1/2 that would be trusted in full.
GAIN_EXPONENT = -0.35
SWEEPS = 3


def running(samples: Floats) -> Floats:
    """The mark from moment to moment, at whatever speed and however it was cut: ICA with one sensor."""
    sensor, gains = _observed(samples)
    means = ica.mark(sensor.reshape(1, -1), gains.reshape(1, -1), sweeps=1)
    return frames.overlapped(means.reshape(sensor.shape), WINDOW)[: len(samples)]


def repeating(samples: Floats) -> Floats:
    """One period of the mark, from an uncut stretch at its own speed. Each repeat is a sensor."""
    sensor, gains = _observed(samples)
    count = min(len(sensor), PERIOD // HOP)
    padding, shape = ((0, -len(sensor) % count), (0, 0)), (-1, count * sensor.shape[1])
    means = ica.mark(np.pad(sensor, padding).reshape(shape), np.pad(gains, padding).reshape(shape), SWEEPS)
    return frames.overlapped(np.resize(means, (count + 1, sensor.shape[1])), WINDOW)[: len(samples)]


def _observed(samples: Floats) -> tuple[np.ndarray, Floats]:
    """The residual's spectra, each bin over its level at the time, and how strong the mark is there."""
    # Differences keep an offset or a loud bass from leaking into every bin. The pilot shows what they turn.
    differences = np.pad(np.diff(samples), (HOP + 1, HOP + -len(samples) % HOP))
    residuals = lpc.residuals(frames.spectra(differences, WINDOW))
    levels = convolve1d(frames.powers(residuals), np.full(LEVEL_FRAMES, 1 / LEVEL_FRAMES), axis=0)
    levels += LOWEST_LEVEL
    return residuals * (1 / np.sqrt(levels)), levels**GAIN_EXPONENT
