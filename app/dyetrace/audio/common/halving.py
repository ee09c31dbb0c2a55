"""Halving and doubling the sample rate with a half-band filter.

A mark lies below 7.6 kHz, so it can be made at half the recording's rate or less. Raising the rate again
mirrors the mark into the high frequencies. That image must be far fainter than any recording's noise, or
it would show the mark on its own.
"""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

LOWEST_RATE_HZ = 22_000  # the lowest rate at which the filter still passes 7.6 kHz
PAIRS = 12  # pairs of filter taps, enough to put the mirror image 110 dB down
MARGIN = 2 * PAIRS  # so many samples at either end, at the lowest rate, lack neighbours and come out wrong

_DISTANCES = np.arange(PAIRS) + 0.5
_TAPS = np.sinc(_DISTANCES) * np.kaiser(4 * PAIRS + 1, 11.5)[2 * PAIRS + 1 :: 2]
TAPS = (_TAPS / _TAPS.sum() / 2).astype(np.float32)


def factor_for(rate: int) -> int:
    """The power of two by which this rate can be lowered."""
    return 1 << max(0, (rate // LOWEST_RATE_HZ).bit_length() - 1)


def lowered(samples: Floats, factor: int) -> Floats:
    """Divide the rate by ``factor``. The shape is (channels, samples), with a multiple of ``factor``."""
    return samples if factor == 1 else lowered(_halved(np.ascontiguousarray(samples)), factor // 2)


def raised(samples: Floats, factor: int) -> Floats:
    return samples if factor == 1 else raised(_doubled(np.ascontiguousarray(samples)), factor // 2)


@compiled(fastmath=True)
def _halved(samples: Floats) -> Floats:
    halved = np.empty((len(samples), samples.shape[1] // 2), np.float32)
    odd, between = np.empty(halved.shape[1], np.float32), np.zeros(halved.shape[1] + 1, np.float32)
    for channel in range(len(samples)):
        row, result = samples[channel], halved[channel]
        for index in range(len(odd)):
            odd[index] = row[2 * index + 1]
        _interpolate(odd, between[1:])
        for index in range(len(odd)):
            result[index] = (row[2 * index] + between[index]) * np.float32(0.5)
    return halved


@compiled(fastmath=True)
def _doubled(samples: Floats) -> Floats:
    doubled = np.empty((len(samples), 2 * samples.shape[1]), np.float32)
    between = np.zeros(samples.shape[1], np.float32)
    for channel in range(len(samples)):
        row, result = samples[channel], doubled[channel]
        _interpolate(row, between)
        for index in range(len(row)):
            result[2 * index] = row[index]
            result[2 * index + 1] = between[index]
    return doubled


@compiled(fastmath=True)
def _interpolate(row: Floats, between: Floats) -> None:
    """Write the value halfway between each sample and the next, except near the ends."""
    inner = between[PAIRS - 1 :]
    for index in range(len(row) - 2 * PAIRS + 1):
        total = np.float32(0)
        for pair in range(PAIRS):
            total += TAPS[pair] * (row[index + (PAIRS - 1 - pair)] + row[index + (PAIRS + pair)])
        inner[index] = total
