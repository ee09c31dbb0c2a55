"""The faint detail of a picture, where a mark lies, with its edges and its shading left out."""

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.image.planes import blurred, floats

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # rows down and columns across
CALM_PIXELS = 3.0  # the deviation of the window in which calm is measured
BUSY_POWER = 1.5  # of the share of calm differences, which the variance is divided by
WHITENED_LEVELS = 2.6  # of an edge; a smaller difference may be all rounding
DETAIL_LEVELS = 10.0  # of an edge; well above a mark, which thus passes unbent
BAND_GAIN = 5.0  # of the summed differences, in the middle of a mark's band


def whitened(luma: Floats) -> Floats:
    """The best estimate of a mark that needs no key: the detail, with busy areas counting for less."""
    return _score(luma, _variances(luma, WHITENED_LEVELS))


def detail(luma: Floats) -> Floats:
    """The detail, in levels."""
    variances = _variances(luma, DETAIL_LEVELS)
    return _score(luma, variances) * variances / BAND_GAIN


def _variances(luma: Floats, edge: float) -> Floats:
    """The square of the difference that counts as an edge. It is more where few differences are small."""
    calm = np.zeros_like(luma)
    calm[1:] += 1 / (np.diff(luma, axis=0) ** 2 + edge**2)
    calm[:, 1:] += 1 / (np.diff(luma, axis=1) ** 2 + edge**2)
    return floats(edge**2 * blurred(calm * (edge**2 / 2), CALM_PIXELS) ** -BUSY_POWER)


def _score(luma: Floats, variances: Floats) -> Floats:
    """The sum of d / (d**2 + variance) over each pixel's differences d from its neighbours.

    This is the score of a Cauchy model. An edge silences only the differences across it, so the paper
    between two letters still shows its mark.
    """
    height, width = luma.shape
    total = np.zeros_like(luma)
    for down, across in NEIGHBOURS:
        here = np.s_[down:, max(across, 0) : width + min(across, 0)]
        there = np.s_[: height - down, max(-across, 0) : width - max(across, 0)]
        differences = luma[here] - luma[there]
        differences /= differences * differences + variances[here]
        total[here] += differences
        total[there] -= differences
    return total
