"""Estimating the channel from the pilot: the mark's delay, and the filters and echoes that it met."""

import numpy as np

from dyetrace.audio.blind.spread import carrier
from dyetrace.audio.blind.spread.estimate import PERIOD
from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.common.fourier import fft, powers, rfft
from dyetrace.core.arrays import Floats

ROUND_TAPS = 2**13  # half as many again as a round has lines, so that no peak falls between two taps
TAPS = carrier.ROUNDS * ROUND_TAPS
ECHO_SECONDS = 0.25
ECHO_TAPS = round(ECHO_SECONDS / carrier.PERIOD_SECONDS * TAPS)
NEAR = np.arange(-ECHO_TAPS, ECHO_TAPS + 1)
# The power that a tap has to pass. It is higher for far taps, which are many and seldom real.
TAP_THRESHOLDS = (2 + np.log1p(np.abs(NEAR))).astype(np.float32)


def spectrum(estimate: Floats, start: int = 0) -> np.ndarray:
    """The spectral lines of an estimate that begins at sample ``start``, with its periods summed."""
    folded = np.zeros(PERIOD, np.float32)
    for first in range(-(start % PERIOD), len(estimate), PERIOD):
        repeat = estimate[max(first, 0) : first + PERIOD]
        folded[max(-first, 0) :][: len(repeat)] += repeat
    return rfft(folded)


def response(received: np.ndarray, pilot: carrier.Lines) -> np.ndarray:
    """The conjugate of the correlation with the pilot at every delay. Without a mark, its mean power is 1.

    ``received`` is shaped (rounds, PILOTS), and may hold the lower rounds only.
    """
    rounds, scale = len(received), np.linalg.norm(received) + FAINTEST
    lines = np.zeros(rounds * ROUND_TAPS, np.complex64)
    lines[pilot.numbers[:rounds]] = received.conj() * pilot.phases[:rounds] / scale
    return fft(lines)


def channel(response: np.ndarray, delay: int) -> np.ndarray:
    """Each line's gain and phase, from the taps near ``delay`` that pass the noise (a rake receiver)."""
    near, taps = (delay + NEAR) % TAPS, np.zeros(TAPS, np.complex64)
    taps[near] = response[near].conj() * (
        1 - TAP_THRESHOLDS / np.maximum(powers(response[near]), TAP_THRESHOLDS)
    )
    return fft(taps)
