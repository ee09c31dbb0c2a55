"""Estimating the mark before it is correlated: LPC whitening, then ICA on the residual's spectra."""

import cv2
import numpy as np

from dyetrace.audio.blind.spread import carrier, frames, ica, lpc
from dyetrace.audio.common import fourier
from dyetrace.audio.common.waveform import HOP, RATE
from dyetrace.core.arrays import Floats

PERIOD = carrier.PERIOD_SECONDS * RATE  # a whole number of hops
WINDOW = frames.sine_window(HOP)
LEVEL_FRAMES = 5  # long enough to measure a bin's level, and shorter than a note
LOWEST_LEVEL = 1e-4
# The mark follows the spectral envelope, so it is relatively louder between partials. An exponent of -1/2
# would assume that it follows the envelope exactly.
GAIN_EXPONENT = -0.35
DEEPEST_VALLEY = 0.1  # a floor on levels, or a few nearly empty bins would decide what the ICA learns
SWEEPS = 3
BATCH_FRAMES = 64  # stays in the processor's cache


def running(samples: Floats) -> Floats:
    """An estimate of the mark at every sample, by ICA with one sensor. It assumes no speed or period."""
    sensor, levels = whitened(samples, HOP, LEVEL_FRAMES)
    means = ica.mark(sensor.reshape(1, -1), _gains(levels).reshape(1, -1), sweeps=1)
    return frames.overlapped(means.reshape(sensor.shape), WINDOW)[: len(samples)]


def repeating(samples: Floats) -> Floats:
    """An estimate of one period, from an uncut stretch at the mark's own speed. Each repeat is a sensor."""
    sensor, levels = whitened(samples, HOP, LEVEL_FRAMES)
    count = min(len(sensor), PERIOD // HOP)
    padding, shape = ((0, -len(sensor) % count), (0, 0)), (-1, count * sensor.shape[1])
    sensors, gains = (np.pad(part, padding).reshape(shape) for part in (sensor, _gains(levels)))
    means = ica.mark(sensors, gains, SWEEPS)
    return frames.overlapped(np.resize(means, (count + 1, sensor.shape[1])), WINDOW)[: len(samples)]


def whitened(samples: Floats, hop: int, level_frames: int) -> tuple[np.ndarray, Floats]:
    """The spectra of the LPC residual, each bin divided by its local level, and those levels as powers."""
    # Differencing keeps an offset or a loud bass from leaking into every bin. Equalising by the pilot later
    # removes its phase shift.
    differences = np.pad(np.diff(samples), (hop + 1, hop + -len(samples) % hop))
    spectra = frames.spectra(differences, frames.sine_window(hop))
    powers = fourier.powers(spectra)
    gains = np.empty_like(powers)
    for start in range(0, len(powers), BATCH_FRAMES):
        gains[start : start + BATCH_FRAMES] = lpc.whitening(powers[start : start + BATCH_FRAMES])
    powers *= gains
    box = np.full((level_frames, 1), 1 / level_frames, np.float32)
    levels = cv2.filter2D(powers, -1, box, delta=LOWEST_LEVEL, borderType=cv2.BORDER_REFLECT)
    gains /= levels
    spectra *= np.sqrt(gains, out=gains)
    return spectra, np.asarray(levels, np.float32)


def _gains(levels: Floats) -> Floats:
    logs = np.log(levels + DEEPEST_VALLEY)
    logs *= GAIN_EXPONENT
    return np.asarray(np.exp(logs, out=logs))  # far faster than a power
