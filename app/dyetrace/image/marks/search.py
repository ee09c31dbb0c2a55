"""The ways in which a canvas may lie in a leak, cheapest first."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image

from dyetrace.image.canvas import CANVAS_PIXELS
from dyetrace.image.marks.pilot import Pilot
from dyetrace.image.marks.spokes import Spectrum
from dyetrace.image.marks.tracking import tracked
from dyetrace.image.marks.warp import Level, View, Warp
from dyetrace.image.planes import Size, fitted, floats, reduced, scaled, size_of

LEAST_SIDE_PIXELS = 48  # a narrower plane has too coarse a spectrum
LONGEST_SIDE_PIXELS = 8192  # of a level; the rest of a longer strip adds work and little else
WINDOWS_ACROSS = 3.5  # on a square leak; perspective is nearly affine in a window of that size
LEAST_WINDOW_PIXELS = 128
WINDOW_STEP = 0.7  # of a window's side
LATTICES_TRIED = 4  # in one pass
LEAST_AGREEMENT = 0.6
SURE_AGREEMENT = 0.64

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""


def views(leak: Image.Image, pilot: Pilot) -> Iterator[View]:
    """Views of a grey leak. Each costs work only when it is asked for."""
    size = fitted(leak.size, CANVAS_PIXELS)
    canvas = reduced(leak, size)
    level = _level(canvas, leak)
    if min(canvas.size) < 4:
        return
    yield View(level)
    yield from _found(level, pilot, [(0, 0, *size_of(level.luma))])
    yield from _found(level, pilot, _windows(size_of(level.luma)))
    # An enlarged crop shows its pilot better at a smaller size, and part of a large screenshot at a larger.
    others = [(canvas, scaled(size, 1 / 2)), (canvas, scaled(size, 1 / 4))]
    if leak.width > 1.3 * canvas.width:
        others.append((leak, fitted(leak.size, 4 * CANVAS_PIXELS)))
    for source, size in others:
        if min(size) >= LEAST_SIDE_PIXELS:
            level = _level(reduced(source, size), leak)
            yield from _found(level, pilot, [(0, 0, *size_of(level.luma))])


def _level(image: Image.Image, leak: Image.Image) -> Level:
    return Level(floats(image)[:LONGEST_SIDE_PIXELS, :LONGEST_SIDE_PIXELS], image.width / leak.width)


def _windows(size: Size) -> list[Box]:
    side = min(*size, max(round((size[0] * size[1]) ** 0.5 / WINDOWS_ACROSS), LEAST_WINDOW_PIXELS))
    lefts, tops = (
        np.linspace(0, whole - side, round((whole / side - 1) / WINDOW_STEP) + 1) for whole in size
    )
    return [(round(left), round(top), side, side) for left, top in itertools.product(lefts, tops)]


def _found(level: Level, pilot: Pilot, boxes: list[Box]) -> Iterator[View]:
    """The views under which the pilot shows best in any of these boxes: as it lies there, then tracked."""
    if min(level.luma.shape) < LEAST_SIDE_PIXELS:
        return
    lattices = []
    for box in boxes:
        left, top, width, height = box
        spectrum = Spectrum(level.whitened[top : top + height, left : left + width])
        lattices += [(lattice, spectrum, box) for lattice in spectrum.lattices()]
    lattices.sort(key=lambda found: -found[0].score)
    seeds = []
    for lattice, spectrum, (left, top, width, height) in lattices[:LATTICES_TRIED]:
        matrix = spectrum.refined(lattice.matrix)
        lock = pilot.lock(spectrum.phasors(matrix))
        steps = np.linalg.inv(lock.symmetry @ matrix.T)
        middle = floats([left + width // 2, top + height // 2])
        warp = Warp.affine(level, steps, middle, lock.symmetry @ lock.shift)
        radius = max(width, height) / 2 * abs(np.linalg.det(matrix)) ** 0.5
        seeds.append((lock.agreement, warp, radius))
    if not seeds:
        return
    agreement, warp, radius = max(seeds, key=lambda seed: seed[0])
    if agreement >= LEAST_AGREEMENT:
        yield View(level, warp)
    if agreement >= SURE_AGREEMENT:
        yield View(level, tracked(level, warp, pilot, radius))
