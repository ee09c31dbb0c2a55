"""Guesses at where a master lies in a leak, by sliding the smaller of the two over the larger.

This needs no keypoints, so it serves skies, gradients and plain shapes. It finds no turn and no mirroring.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.align.flow import detail
from dyetrace.image.common.planes import (
    Pixels,
    averaged,
    fitted,
    floats,
    rescaling,
    scaled,
    size_of,
    translation,
)
from dyetrace.image.common.resampling import reduced

CROP_PIXELS = 40_000  # the size at which a plain crop is compared: fine enough to match on grain
TEMPLATE_PIXELS = 5_000  # the same for a search over scales, where coarser forgives more
SEARCHED_PIXELS = 300_000
SCALE_STEP = 1.035
SCALE_STEPS = 42  # down to a quarter of the side
BORDER_PIXELS = 3  # a template's rim is left out, since its detail depends on what lay beyond
LEAST_CORRELATION = 0.6


def plain_crops(master: Floats, leak: Pixels, scale: float) -> Iterator[Floats]:
    """Where the leak fits best if it was cut out at ``scale`` leak pixels to one of ``master``."""
    template = reduced(leak, fitted(scaled(size_of(leak), 1 / scale), CROP_PIXELS))
    size = scaled(size_of(master), scale * template.shape[1] / leak.shape[1])
    correlation, shift = _slide(detail(template), detail(averaged(master, size)))
    if correlation >= LEAST_CORRELATION:
        yield (
            rescaling(size_of(template), size_of(leak))
            @ np.linalg.inv(shift)
            @ rescaling(size_of(master), size)
        )


def at_any_scale(master: Floats, leak: Pixels) -> Iterator[Floats]:
    """The best fit of the whole master within the leak, and of the whole leak within the master."""
    yield from _search(master, leak)
    yield from (floats(np.linalg.inv(inverse)) for inverse in _search(leak, master))


def _search(part: Pixels, whole: Pixels) -> Iterator[Floats]:
    template = detail(reduced(part, fitted(size_of(part), TEMPLATE_PIXELS)))
    plane = reduced(whole, fitted(size_of(whole), SEARCHED_PIXELS))
    snug = np.divide(template.shape, plane.shape).max()
    sizes = [scaled(size_of(plane), snug * SCALE_STEP**step) for step in range(SCALE_STEPS)]
    fits = [
        (*_slide(template, detail(averaged(plane, size))), size)
        for size in sizes
        if size[0] * size[1] <= SEARCHED_PIXELS
    ]
    if fits:
        correlation, shift, size = max(fits, key=lambda fit: fit[0])
        if correlation >= LEAST_CORRELATION:
            yield rescaling(size, size_of(whole)) @ shift @ rescaling(size_of(part), size_of(template))


def _slide(template: Floats, plane: Floats) -> tuple[float, Floats]:
    """The best correlation, and the homography that shifts the template there."""
    core = template[BORDER_PIXELS:-BORDER_PIXELS, BORDER_PIXELS:-BORDER_PIXELS]
    if not core.size or np.greater(core.shape, plane.shape).any():
        return 0.0, np.eye(3)
    # Normalised by hand, because OpenCV's own normalisation finds perfect matches in flat areas.
    products = cv2.matchTemplate(plane, core, cv2.TM_CCORR)
    energies = cv2.boxFilter(plane**2, -1, size_of(core), anchor=(0, 0), normalize=False)
    norms = np.sqrt((energies[: len(products), : products.shape[1]] + 1) * (np.sum(core**2) + 1))
    _, best, _, (left, top) = cv2.minMaxLoc(products / norms)
    return best, translation(left - BORDER_PIXELS, top - BORDER_PIXELS)
