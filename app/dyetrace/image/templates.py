"""Guesses at where a master lies in a leak, by sliding the smaller of the two over the larger.

This needs no keypoints, so it serves skies, gradients and plain shapes. It finds no turn and no mirroring.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from dyetrace.arrays import Floats
from dyetrace.image.flow import detail
from dyetrace.image.planes import averaged, fitted, floats, reduced, rescaling, scaled, size_of, translation

CROP_PIXELS = 40_000  # the size at which a plain crop is compared: fine enough to match on grain
TEMPLATE_PIXELS = 5_000  # the same for a search over scales, where coarser forgives more
SEARCHED_PIXELS = 300_000
SCALE_STEP = 1.035
SCALE_STEPS = 42  # down to a quarter of the side
BORDER_PIXELS = 3  # a template's rim is left out, since its detail depends on what lay beyond
LEAST_CORRELATION = 0.6


def plain_crops(master: Image.Image, leak: Image.Image, scale: float) -> Iterator[Floats]:
    """Where the leak fits best if it was cut out at ``scale`` leak pixels to one of ``master``."""
    template = floats(reduced(leak, fitted(scaled(leak.size, 1 / scale), CROP_PIXELS)))
    size = scaled(master.size, scale * template.shape[1] / leak.width)
    correlation, shift = _slide(detail(template), detail(averaged(floats(master), size)))
    if correlation >= LEAST_CORRELATION:
        yield rescaling(size_of(template), leak.size) @ np.linalg.inv(shift) @ rescaling(master.size, size)


def at_any_scale(master: Image.Image, leak: Image.Image) -> Iterator[Floats]:
    """The best fit of the whole master within the leak, and of the whole leak within the master."""
    yield from _search(master, leak)
    yield from (floats(np.linalg.inv(inverse)) for inverse in _search(leak, master))


def _search(part: Image.Image, whole: Image.Image) -> Iterator[Floats]:
    template = detail(floats(reduced(part, fitted(part.size, TEMPLATE_PIXELS))))
    plane = floats(reduced(whole, fitted(whole.size, SEARCHED_PIXELS)))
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
            yield rescaling(size, whole.size) @ shift @ rescaling(part.size, size_of(template))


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
