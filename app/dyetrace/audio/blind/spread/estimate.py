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
# The mark follows the envelope, so it stands out between partials. At -1/2 that would be trusted in full.
GAIN_EXPONENT = -0.35
DEEPEST_VALLEY = 0.1  # without it, a few nearly empty bins would decide what the ICA learns
SWEEPS = 3
BATCH_FRAMES = 64  # stays in the processor's cache


def running(samples: Floats) -> Floats:
    """The mark from moment to moment, at whatever speed and however it was cut: ICA with one sensor."""
    sensor, levels = whitened(samples, HOP, LEVEL_FRAMES)
    means = ica.mark(sensor.reshape(1, -1), _gains(levels).reshape(1, -1), sweeps=1)
    return frames.overlapped(means.reshape(sensor.shape), WINDOW)[: len(samples)]


def repeating(samples: Floats) -> Floats:
    """One period of the mark, from an uncut stretch at its own speed. Each repeat is a sensor."""
    sensor, levels = whitened(samples, HOP, LEVEL_FRAMES)
    count = min(len(sensor), PERIOD // HOP)
    padding, shape = ((0, -len(sensor) % count), (0, 0)), (-1, count * sensor.shape[1])
    sensors, gains = (np.pad(part, padding).reshape(shape) for part in (sensor, _gains(levels)))
    means = ica.mark(sensors, gains, SWEEPS)
    return frames.overlapped(np.resize(means, (count + 1, sensor.shape[1])), WINDOW)[: len(samples)]


def whitened(samples: Floats, hop: int, level_frames: int) -> tuple[np.ndarray, Floats]:
    """The residual's spectra with each bin over its level at the time, and those levels, as powers."""
    # Differences keep an offset or a loud bass from leaking into every bin. The pilot shows what they turn.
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
