"""An estimate of the mark in a picture that may hold one, made without the key."""

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.image.planes import blurred

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # rows down and columns across
VARIANCE_PIXELS = 0.7  # so narrow that the paper between two letters counts as flat
LEAST_VARIANCE = 5.0  # in levels squared; a smaller difference may be all rounding


def whitened(luma: Floats) -> Floats:
    """Each pixel's differences from its neighbours, summed, each over the local variance in its direction.

    This is the score of a heavy-tailed model of pictures. An edge silences only the differences across it.
    """
    height, width = luma.shape
    total = np.zeros_like(luma)
    for down, across in NEIGHBOURS:
        here = np.s_[down:, max(across, 0) : width + min(across, 0)]
        there = np.s_[: height - down, max(-across, 0) : width - max(across, 0)]
        differences = luma[here] - luma[there]
        variances = blurred(differences * differences, VARIANCE_PIXELS)
        variances += LEAST_VARIANCE
        differences /= variances
        total[here] += differences
        total[there] -= differences
    return total
