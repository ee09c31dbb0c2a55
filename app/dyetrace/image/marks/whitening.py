"""The faint detail of a picture, where a mark lies, with its edges and its shading left out."""

from collections.abc import Iterator, Sequence

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.image.planes import blurred, floats
from dyetrace.media.image.picture import strips

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # rows down and columns across
CALM_PIXELS = 3.0  # the deviation of the window in which calm is measured
WHITENED_LEVELS = 2.6  # of an edge; a smaller difference may be all rounding
DETAIL_LEVELS = 10.0  # of an edge; well above a mark, which thus passes unbent
BAND_GAIN = 5.0  # of the summed differences, in the middle of a mark's band
STRIP_PIXELS = 2**15  # keeps the temporaries in the cache

Part = tuple[slice, slice]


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
    for here, _, differences in _differences(luma, NEIGHBOURS[:2]):
        differences *= differences
        differences += edge**2
        calm[here] += np.divide(edge**2 / 2, differences, out=differences)
    calm = blurred(calm, CALM_PIXELS)
    calm *= np.sqrt(calm)
    return floats(np.divide(edge**2, calm, out=calm))


def _score(luma: Floats, variances: Floats) -> Floats:
    """The sum of d / (d**2 + variance) over each pixel's differences d from its neighbours.

    This is the score of a Cauchy model. An edge silences only the differences across it, so the paper
    between two letters still shows its mark.
    """
    total = np.zeros_like(luma)
    for here, there, differences in _differences(luma, NEIGHBOURS):
        differences /= differences * differences + variances[here]
        total[here] += differences
        total[there] -= differences
    return total


def _differences(luma: Floats, neighbours: Sequence[tuple[int, int]]) -> Iterator[tuple[Part, Part, Floats]]:
    """Parts of the plane, the parts where their neighbours lie, and the one less the other."""
    height, width = luma.shape
    for rows in strips(height, max(1, STRIP_PIXELS // width)):
        for down, across in neighbours:
            top = max(rows.start, down)
            here = np.s_[top : rows.stop, max(across, 0) : width + min(across, 0)]
            there = np.s_[top - down : max(rows.stop - down, 0), max(-across, 0) : width - max(across, 0)]
            yield here, there, luma[here] - luma[there]
