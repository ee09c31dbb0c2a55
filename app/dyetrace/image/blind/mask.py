"""The perceptual mask of a blind mark: how strong it can be at each pixel without being seen."""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.blind.pilot import FREQUENCIES
from dyetrace.image.common.canvas import WINDOW_PIXELS, Canvas
from dyetrace.image.common.planes import averaged, blurred, floats, scaled

DOUBLING_ACTIVITY = 6.0  # in levels: local activity of this much doubles the mark's variance
VIEWING_PIXELS = 4  # of the master; visibility depends mostly on what is left after averaging over this many
MOST_ENLARGEMENT = 3.0  # no screen shows a picture larger than this many times its canvas
CONTRAST_FLOOR_LEVELS = 9.0  # averaged contrast hides a mark only where it exceeds this
VISIBILITY = 0.0033  # the mark's variance over the picture's, both averaged: a SSIMULACRA 2 of about 86
MOST_LEVELS = 2.1  # the mark's deviation over the whole picture: a PSNR of 41.7 dB
CLIPPED_SHARE = 0.7  # of the variance counts on white or black, where half of the mark is cut off
BUSY_STRENGTHS = (1.5, 2.2)  # between these, the busiest areas get a growing extra share
BUSY_SHARE = 0.15  # of the local activity, at the most


def mask(canvas: Canvas, strength: float) -> Floats:
    """The mark's standard deviation at each pixel, in levels.

    Its shape follows local activity. Its size is the most that keeps within two budgets for the whole
    picture, one of visibility and one of energy, times the strength. High strengths add to the busiest areas,
    since a picture that is all noise needs far more than any other and hides it.
    """
    luma, activity = canvas.luma, canvas.activity()
    variance = 1 + activity / DOUBLING_ACTIVITY
    shown = np.where((luma < 1) | (luma > 254), CLIPPED_SHARE * variance, variance)
    gain = min(VISIBILITY / _visibility(canvas, shown), MOST_LEVELS**2 / float(shown.mean()))
    busy = float(np.interp(strength, BUSY_STRENGTHS, (0, BUSY_SHARE))) * activity
    return floats(np.sqrt(strength**2 * gain * variance + busy**2))


def _visibility(canvas: Canvas, variance: Floats) -> float:
    """The mean ratio of the mark's variance to the picture's, after both are averaged locally."""
    width = VIEWING_PIXELS / min(canvas.picture.size[0] / canvas.size[0], MOST_ENLARGEMENT)
    left = sum(np.mean(np.sinc(FREQUENCIES * pixels).prod(axis=1) ** 2) for pixels in (width, 2 * width))
    size = scaled(canvas.size, 1 / width)
    viewed = averaged(canvas.luma, size)
    contrast = blurred(viewed**2, WINDOW_PIXELS) - blurred(viewed, WINDOW_PIXELS) ** 2
    return float(left * np.mean(averaged(variance, size) / (contrast + CONTRAST_FLOOR_LEVELS**2)))
