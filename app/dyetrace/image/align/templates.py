"""Template matching: finding a master in a leak by normalised cross-correlation.

This needs no keypoints, so it works on skies, gradients and plain shapes. It cannot find a rotated or
mirrored picture.
"""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.align.flow import detail
from dyetrace.image.common.geometry import corners, overlap, project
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
TEMPLATE_PIXELS = 5_000  # the same for a search over scales, where a coarser template tolerates more error
SEARCHED_PIXELS = 300_000
SCALE_STEP = 1.035
SCALE_STEPS = 42  # down to a quarter of the side
BORDER_PIXELS = 3  # a template's rim is left out, since its detail depends on what lay beyond
LEAST_CORRELATION = 0.6
MOST_OVERLAP = 0.25  # of two places that count as different


def plain_crops(master: Floats, leak: Pixels, scale: float) -> Iterator[Floats]:
    """Where the leak fits best if it was cut out at ``scale`` leak pixels to one of ``master``."""
    template = reduced(leak, fitted(scaled(size_of(leak), 1 / scale), CROP_PIXELS))
    size = scaled(size_of(master), scale * template.shape[1] / leak.shape[1])
    for _, shift in islice(_peaks(detail(template), detail(averaged(master, size))), 1):
        yield (
            rescaling(size_of(template), size_of(leak))
            @ np.linalg.inv(shift)
            @ rescaling(size_of(master), size)
        )


def at_any_scale(master: Floats, leak: Pixels) -> Iterator[Floats]:
    """The best fit of the whole master within the leak, and of the whole leak within the master."""
    yield from islice(occurrences(master, leak), 1)
    yield from (floats(np.linalg.inv(inverse)) for inverse in islice(occurrences(leak, master), 1))


def occurrences(part: Pixels, whole: Pixels, steps: int = SCALE_STEPS) -> Iterator[Floats]:
    """Homographies to each place where ``whole`` shows all of ``part``, upright. The best comes first."""
    template = detail(reduced(part, fitted(size_of(part), TEMPLATE_PIXELS)))
    plane = reduced(whole, fitted(size_of(whole), SEARCHED_PIXELS))
    snug = np.divide(template.shape, plane.shape).max()
    sizes = [scaled(size_of(plane), snug * SCALE_STEP**step) for step in range(steps)]
    fits = [
        (correlation, rescaling(size, size_of(whole)) @ shift @ rescaling(size_of(part), size_of(template)))
        for size in sizes
        if size[0] * size[1] <= SEARCHED_PIXELS
        for correlation, shift in _peaks(template, detail(averaged(plane, size)))
    ]
    taken: list[Floats] = []
    for _, fit in sorted(fits, key=lambda fit: -fit[0]):
        outline = project(fit, corners(size_of(part)))
        if all(overlap(outline, other) < MOST_OVERLAP for other in taken):
            taken.append(outline)
            yield fit


def _peaks(template: Floats, plane: Floats) -> Iterator[tuple[float, Floats]]:
    """Each peak of normalised cross-correlation, highest first, with the template's shift to it."""
    core = template[BORDER_PIXELS:-BORDER_PIXELS, BORDER_PIXELS:-BORDER_PIXELS]
    if not core.size or np.greater(core.shape, plane.shape).any():
        return
    # Normalised by hand, because OpenCV's own normalisation finds perfect matches in flat areas.
    products = floats(cv2.matchTemplate(plane, core, cv2.TM_CCORR))
    energies = cv2.boxFilter(plane**2, -1, size_of(core), anchor=(0, 0), normalize=False)
    products /= np.sqrt((energies[: len(products), : products.shape[1]] + 1) * (np.sum(core**2) + 1))
    across, down = scaled(size_of(core), 1 - MOST_OVERLAP)
    while True:
        _, best, _, (left, top) = cv2.minMaxLoc(products)
        if best < LEAST_CORRELATION:
            return
        yield best, translation(left - BORDER_PIXELS, top - BORDER_PIXELS)
        products[max(0, top - down) : top + down, max(0, left - across) : left + across] = 0
