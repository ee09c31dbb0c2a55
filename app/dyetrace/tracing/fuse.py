"""Fusing several readings of one asset into one value for each position, in whatever order they come.

They may be two rips of it, or one rip twice. Readings that share their noise share their weight, so each
independent one adds to the precision and a repeated one does not.
"""

from collections.abc import Sequence

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats

# Clear readings count alike, however clear: they may be different leakers' copies, and each should show.
CLEAR_VARIANCE = 0.5
CHANCE_DEVIATIONS = 3.0  # a smaller correlation is taken for chance, or many readings' would add up


def fuse(readings: Sequence[SoftSymbols]) -> SoftSymbols:
    """A weighted mean, with the variance that the correlations of the readings' noise give it."""
    if len(readings) == 1:
        return readings[0]
    bounded = [reading.bounded() for reading in readings]
    values, variances = (
        np.array([each.values for each in bounded]),
        np.array([each.variances for each in bounded]),
    )
    read = np.isfinite(variances)
    deviations = np.sqrt(np.where(read, variances, 0))
    correlations = _noise_correlations(values / np.sqrt(variances), read.astype(float))
    weights = 1 / (variances + CLEAR_VARIANCE) / np.maximum(1, correlations @ read)
    weights /= np.where(read.any(axis=0), weights.sum(axis=0), 1)
    noises = weights * deviations
    variance = np.sum(noises * (correlations @ noises), axis=0)
    return SoftSymbols(np.sum(weights * values, axis=0), np.where(read.any(axis=0), variance, np.inf))


def _noise_correlations(standardised: Floats, read: Floats) -> Floats:
    """For each two readings, over the positions that both have read. The inputs have a row for each.

    The mean product of two rows is their noises' correlation plus their signals', and a row's signal is
    the power that it has beyond its noise.
    """
    shared = np.maximum(read @ read.T, 1)
    signals = np.maximum(standardised**2 @ read.T / shared - 1, 0)
    correlations: Floats = (standardised @ standardised.T / shared - np.sqrt(signals * signals.T)).clip(0, 1)
    correlations[correlations < CHANCE_DEVIATIONS / np.sqrt(shared)] = 0
    np.fill_diagonal(correlations, 1)
    return correlations
