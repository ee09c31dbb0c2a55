"""Several readings of one asset as one. They may be two rips of it, or one rip twice."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from dyetrace.codes.pilot import is_unmarked
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats

# Clear readings count alike, however clear: they may be different leakers' copies, and each should show.
CLEAR_VARIANCE = 0.5


def marked_ones(readings: Sequence[SoftSymbols], biases: Floats) -> list[int]:
    """Which readings to merge. One that is surely unmarked would only drown the others."""
    everything = range(len(readings))
    return [index for index in everything if not is_unmarked(readings[index], biases)] or list(everything)


def merged(readings: Sequence[SoftSymbols]) -> SoftSymbols:
    """One value for each position. Noise that two readings share is not taken to average out."""
    return reduce(_pair, readings)


def _pair(first: SoftSymbols, second: SoftSymbols) -> SoftSymbols:
    read = np.stack([first.read, second.read])
    values = np.where(read, [first.values, second.values], 0)
    variances = np.where(read, [first.variances, second.variances], 0)
    shares = read / (variances + CLEAR_VARIANCE)
    shares /= np.where(read.any(axis=0), shares.sum(axis=0), 1)
    both = read.all(axis=0)
    shared = _correlation(values[:, both], variances[:, both]) if both.any() else 0
    noises = shares * np.sqrt(variances)
    variance = np.sum(noises**2, axis=0) + 2 * shared * noises.prod(axis=0)
    return SoftSymbols(np.sum(shares * values, axis=0), np.where(read.any(axis=0), variance, np.inf))


def _correlation(values: Floats, variances: Floats) -> float:
    """Of the two noises, from how much less the readings differ than independent ones would."""
    apart = variances.sum(axis=0)
    spared = np.sum(1 - (values[0] - values[1]) ** 2 / apart)
    return float(np.clip(spared / np.sum(2 * np.sqrt(variances.prod(axis=0)) / apart), 0, 1))
