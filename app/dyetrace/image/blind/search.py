"""The search for the geometry of a blind mark in a leak, cheapest hypothesis first."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.blind.moments import BLOCK_PIXELS
from dyetrace.image.blind.outline import straightened
from dyetrace.image.blind.pilot import Pilot
from dyetrace.image.blind.spokes import Spectrum, Tips
from dyetrace.image.blind.tracking import tracked
from dyetrace.image.blind.warp import Level, View, Warp
from dyetrace.image.common.canvas import CANVAS_PIXELS
from dyetrace.image.common.planes import Pixels, Size, fitted, floats, scaled, size_of
from dyetrace.image.common.resampling import reduced

LEAST_SIDE_PIXELS = 48  # a narrower plane has too coarse a spectrum
LONGEST_SIDE_PIXELS = 8192  # of a level; the rest of a longer strip adds work and little else
WORTHWHILE_ENLARGEMENT = 1.3  # a level nearer than this to the first would show nothing new
PADDING = 1.5  # of a spectrum, so that little of a peak falls between bins
WINDOWS_ACROSS = 3.0  # on a square leak; perspective is nearly affine in a window of that size
LEAST_WINDOW_PIXELS = 128
WINDOW_STEP = 0.6  # of a window's side
OWN_GUESSES = 5  # how many of the lattices found in single boxes are tested
POOLED_GUESSES = 2  # in how many boxes each lattice of the pooled spectrum is tested
LEAST_AMPLITUDE = 1.3  # of a lattice's waves, over the noise; a pilot whose payload reads has 1.45 or more
LEAST_AGREEMENT = 0.65  # the best of twenty guesses at an unmarked picture seldom reaches this

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""


def views(leak: Pixels, pilot: Pilot) -> Iterator[View]:
    """A grey leak resampled onto the canvas under each hypothesis. Each is computed only when consumed."""
    size = fitted(size_of(leak), CANVAS_PIXELS)
    canvas = reduced(leak, size)
    level = _level(canvas, leak)
    if min(size) < BLOCK_PIXELS:  # no mark is ever that narrow
        return
    yield View(level)
    yield from _found(level, pilot, [_whole(level)])
    if upright := straightened(level):
        yield from _found(upright, pilot, [_whole(upright)])
    yield from _found(level, pilot, _windows(size_of(level.luma)))
    # An enlarged crop shows its pilot better at a smaller size, and part of a large screenshot at a larger.
    # What lies around that part pads it already.
    others: list[tuple[Pixels, Size, float]] = [(canvas, scaled(size, 1 / n), PADDING) for n in (2, 4)]
    if leak.shape[1] > WORTHWHILE_ENLARGEMENT * size[0]:
        larger = fitted(size_of(leak), 4 * CANVAS_PIXELS)
        others.append((leak, larger, max(1, PADDING * size[0] / larger[0])))
    for source, size, padding in others:
        if min(size) >= LEAST_SIDE_PIXELS:
            level = _level(reduced(source, size), leak)
            yield from _found(level, pilot, [_whole(level)], padding)


def _level(luma: Floats, leak: Pixels) -> Level:
    return Level(luma[:LONGEST_SIDE_PIXELS, :LONGEST_SIDE_PIXELS], np.eye(2) * leak.shape[1] / luma.shape[1])


def _whole(level: Level) -> Box:
    return 0, 0, *size_of(level.luma)


def _windows(size: Size) -> list[Box]:
    side = min(*size, max(round((size[0] * size[1]) ** 0.5 / WINDOWS_ACROSS), LEAST_WINDOW_PIXELS))
    lefts, tops = (
        np.linspace(0, whole - side, round((whole / side - 1) / WINDOW_STEP) + 1) for whole in size
    )
    return [(round(left), round(top), side, side) for left, top in itertools.product(lefts, tops)]


def _found(level: Level, pilot: Pilot, boxes: list[Box], padding: float = PADDING) -> Iterator[View]:
    """The view under which the pilot fits best in any of the boxes: first affine, then tracked."""
    if min(level.luma.shape) < LEAST_SIDE_PIXELS:
        return
    spectra = {
        (left, top, width, height): Spectrum(level.whitened[top : top + height, left : left + width], padding)
        for left, top, width, height in boxes
    }
    seeds = [
        seed for box, guess in _guesses(spectra) if (seed := _seed(level, pilot, box, spectra[box], guess))
    ]
    if not seeds:
        return
    agreement, warp = max(seeds, key=lambda seed: abs(seed[0]))
    if agreement <= -LEAST_AGREEMENT:  # a negative, or someone subtracted more than the mark
        level = Level(255 - level.luma, level.matrix, is_inverted=True)
    if abs(agreement) >= LEAST_AGREEMENT:
        yield View(level, warp)
        yield View(level, tracked(level, warp, pilot))


def _guesses(spectra: Mapping[Box, Spectrum]) -> list[tuple[Box, Floats]]:
    """The lattices worth testing against the pilot's phases, each with the box to test it in."""

    def best(guesses: list[tuple[Box, Floats]], count: int) -> list[tuple[Box, Floats]]:
        return sorted(guesses, key=lambda guess: -spectra[guess[0]].tips.score(guess[1]).item())[:count]

    own = [(box, lattice) for box, spectrum in spectra.items() for lattice in spectrum.tips.lattices()]
    guesses = best(own, OWN_GUESSES)
    if len(spectra) > 1:  # a bent picture shows nearly one lattice everywhere, perhaps faintly in each box
        for lattice in Tips.pooled([spectrum.tips for spectrum in spectra.values()]).lattices():
            guesses += best([(box, lattice) for box in spectra], POOLED_GUESSES)
    return guesses


def _seed(
    level: Level, pilot: Pilot, box: Box, spectrum: Spectrum, lattice: Floats
) -> tuple[float, Warp] | None:
    """How well the pilot's phases agree with a lattice in a box, and the warp that they then give."""
    left, top, width, height = box
    lattice = spectrum.refined(lattice)
    if np.abs(phasors := spectrum.phasors(lattice)).mean() < LEAST_AMPLITUDE:
        return None
    lock = pilot.lock(phasors)
    middle = floats([left + width // 2, top + height // 2])
    matrix = np.linalg.inv(lock.symmetry @ lattice.T)
    return lock.agreement, Warp.affine(level, matrix, middle, lock.symmetry @ lock.shift, max(width, height))
