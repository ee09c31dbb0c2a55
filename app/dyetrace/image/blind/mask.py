"""How strong a blind mark each part of a picture hides."""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.blind.pilot import FREQUENCIES
from dyetrace.image.common.canvas import WINDOW_PIXELS, Canvas
from dyetrace.image.common.planes import averaged, blurred, floats, scaled

DOUBLING_ACTIVITY = 6.0  # in levels: local activity of this much doubles the mark's variance
GLANCE_PIXELS = 4  # of the master; a mark shows mostly by what is left of it in averages over this many
MOST_ENLARGEMENT = 3.0  # no screen shows a picture larger than this many times its canvas
GLANCE_FLOOR_LEVELS = 9.0  # contrast at a glance hides a mark only when it exceeds this
VISIBILITY = 0.0033  # the mark's variance over the picture's at a glance: a SSIMULACRA 2 of about 86
MOST_LEVELS = 2.1  # the mark's deviation over the whole picture: a PSNR of 41.7 dB
CLIPPED_SHARE = 0.7  # of the variance counts on white or black, where half of the mark is cut off
BUSY_STRENGTHS = (1.5, 2.2)  # over which the busiest areas come to carry more
BUSY_SHARE = 0.15  # of the local activity, at the most


def mask(canvas: Canvas, strength: float) -> Floats:
    """The mark's standard deviation at each pixel, in levels.

    Its shape follows local activity. Its size is the most that keeps within two budgets for the whole
    picture, one of visibility and one of energy, times the strength. High strengths add to the busiest areas,
    since a picture that is all noise needs far more than any other and hides it.
    """
    luma, cover = canvas.luma, canvas.cover()
    variance = 1 + cover / DOUBLING_ACTIVITY
    shown = np.where((luma < 1) | (luma > 254), CLIPPED_SHARE * variance, variance)
    gain = min(VISIBILITY / _visibility(canvas, shown), MOST_LEVELS**2 / float(shown.mean()))
    busy = float(np.interp(strength, BUSY_STRENGTHS, (0, BUSY_SHARE))) * cover
    return floats(np.sqrt(strength**2 * gain * variance + busy**2))


def _visibility(canvas: Canvas, variance: Floats) -> float:
    """The mean ratio of the mark's variance to the picture's, once both are averaged as in a glance."""
    width = GLANCE_PIXELS / min(canvas.picture.size[0] / canvas.size[0], MOST_ENLARGEMENT)
    left = sum(np.mean(np.sinc(FREQUENCIES * pixels).prod(axis=1) ** 2) for pixels in (width, 2 * width))
    size = scaled(canvas.size, 1 / width)
    glance = averaged(canvas.luma, size)
    contrast = blurred(glance**2, WINDOW_PIXELS) - blurred(glance, WINDOW_PIXELS) ** 2
    return float(left * np.mean(averaged(variance, size) / (contrast + GLANCE_FLOOR_LEVELS**2)))
