"""Whitening: keeping the faint detail of a picture, where a mark lies, without edges and shading."""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled
from dyetrace.formats.image.picture import strips
from dyetrace.image.common.planes import blurred

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # rows down and columns across
SMOOTHNESS_PIXELS = 3.0  # the deviation of the window in which smoothness is measured
WHITENED_LEVELS = 2.6  # of an edge; a smaller difference may be all rounding
DETAIL_LEVELS = 10.0  # of an edge; well above a mark, which therefore passes undistorted
BAND_GAIN = 5.0  # of the summed differences, in the middle of a mark's band


def whitened(luma: Floats) -> Floats:
    """The best estimate of a mark that needs no key: the detail, with busy areas counting for less."""
    luma = np.ascontiguousarray(luma, np.float32)
    return _score(luma, _variances(luma, WHITENED_LEVELS))


def detail(luma: Floats) -> Floats:
    """The detail, in levels."""
    luma = np.ascontiguousarray(luma, np.float32)
    variances = _variances(luma, DETAIL_LEVELS)
    return _score(luma, variances) * variances / BAND_GAIN


def _variances(luma: Floats, edge: float) -> Floats:
    """The square of the difference that counts as an edge. It is more where few differences are small."""
    smoothness = blurred(_smoothness(luma, np.float32(edge**2)), SMOOTHNESS_PIXELS)
    for rows in strips(len(smoothness)):
        np.divide(edge**2, smoothness[rows] * np.sqrt(smoothness[rows]), out=smoothness[rows])
    return smoothness


@compiled(nogil=True, error_model="numpy")
def _smoothness(luma: Floats, variance: np.float32) -> Floats:
    """The share of each pixel's differences from those above it and before it that are small."""
    smoothness, half = np.zeros(luma.shape, np.float32), variance / np.float32(2)
    for row in range(len(luma)):
        for down, across in ((1, 0), (0, 1)):
            if row >= down:
                here, there, made = luma[row, across:], luma[row - down], smoothness[row, across:]
                for n in range(len(here)):
                    difference = here[n] - there[n]
                    made[n] += half / (difference * difference + variance)
    return smoothness


@compiled(nogil=True, error_model="numpy")
def _score(luma: Floats, variances: Floats) -> Floats:
    """The sum of d / (d**2 + variance) over each pixel's differences d from its neighbours.

    This is the score of a Cauchy model. An edge silences only the differences across it, so the paper
    between two letters still shows its mark.
    """
    total, terms = np.zeros(luma.shape, np.float32), np.empty(luma.shape[1], np.float32)
    for row in range(len(luma)):
        for down, across in NEIGHBOURS:
            if row >= down:
                # Slices that start together let the loops run on whole vectors.
                start, other, count = max(across, 0), max(-across, 0), len(terms) - abs(across)
                here, there, variance = luma[row, start:], luma[row - down, other:], variances[row, start:]
                raised, lowered = total[row, start:], total[row - down, other:]
                for n in range(count):
                    difference = here[n] - there[n]
                    terms[n] = difference / (difference * difference + variance[n])
                    raised[n] += terms[n]
                for n in range(count):
                    lowered[n] -= terms[n]
    return total
