"""What is left of an aligned leak once the master is taken out of it.

The master is first made to look like the leak, by three least-squares fits: its tone and lighting, its
sharpness in each band, and its contrast and position from place to place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.align.alignment import Alignment
from dyetrace.image.carrier import cells
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.planes import blurred, floats, slopes

ROUNDING_VARIANCE = 1 / 12  # of 8-bit levels: no leak is known more finely
TONE_ROUNDS = 5
COVERED_LEVELS = 30.0  # a block this far from the master's tone shows something else
CLIPPED_LEVELS = 1.5  # how near to black or white a block must be to count as clipped
BLUR_PIXELS = 2.0
LEAST_GAIN = 0.03  # above 0, so that the pilot can still show that the mark survived in a band
FAINT_LEVELS = 2.0  # about the size of a mark in a cell; stronger detail counts for no more than this
LOCAL_BLOCKS = 1.5  # the width of the local fit; a narrower one would absorb the mark too
LOCAL_SPREADS = (0.3, 0.3, 0.3, 0.1)  # prior deviations of contrast, two shifts in pixels, and sharpness


@dataclass(frozen=True)
class Residual:
    """For each cell, its ``values``, and the ``gains`` with which the master's own detail survived.

    ``survival`` is the share of the master's faintest detail that is left near each cell, and 0 where it has
    none. For each block, ``usable`` is 1 or 0, and ``texture`` is the master's energy.
    """

    values: Floats
    gains: Floats
    survival: Floats
    usable: Floats
    texture: Floats

    @cached_property
    def energy(self) -> Floats:
        """The variance around each cell, of noise and any mark together."""
        return noise(self.values, self.usable)


def compare(canvas: Canvas, leak: Alignment) -> Residual:
    opacity = canvas.opacity()
    toned = _toned(canvas, opacity, leak)
    usable = _usable(canvas, leak, toned)
    across, down = slopes(toned)
    curvatures = slopes(across)[0], slopes(down)[1]
    master, seen = _cells(toned), _cells(leak.luma)
    filtered = np.stack([master, *map(_cells, (*curvatures, blurred(toned, BLUR_PIXELS)))], axis=-1)

    left = seen - master
    for _ in range(2):
        weights = usable / noise(left, usable)
        mix = _fit_bands(filtered, seen - master, weights)
        left = seen - master - np.einsum("rcbt,bt->rcb", filtered, mix)
    expected = seen - left
    band_gains = _slope(_cells(canvas.luma), master, weights) * _response(mix)

    terms = np.stack(
        [expected, *(_cells(t) * band_gains for t in (across, down, np.add(*curvatures)))], axis=-1
    )
    local = _fit_locally(terms, left, usable / noise(left, usable))
    left = left - (terms @ local[..., None])[..., 0]
    gains = usable * band_gains * np.clip(1 + local[..., :1], 0, 1.5) * cells.block_means(opacity)
    texture = np.mean(master[..., 1:] ** 2, axis=2, keepdims=True)
    return Residual(left * usable, floats(gains), _survival(expected, seen), usable, texture)


def noise(values: Floats, usable: Floats) -> Floats:
    """Each cell's variance: its band's level in the neighbourhood, times its own block's share of that."""
    energy = values**2 * usable + ROUNDING_VARIANCE / 4
    wide = blurred(energy * usable, 2) / np.maximum(blurred(usable, 2), 1e-6)[..., None] + 1e-6
    near = np.mean(energy / wide, axis=2, keepdims=True)
    near = blurred(near * usable, 0.6) / np.maximum(blurred(usable, 0.6), 1e-6)
    return floats(np.maximum(wide * near[..., None], ROUNDING_VARIANCE))


def _cells(plane: Floats) -> Floats:
    """The plane's cells, without the slow changes of brightness that swamp the lowest band."""
    analysed = cells.analyse(plane)
    analysed[..., 0] -= blurred(np.ascontiguousarray(analysed[..., 0]), 1.5)
    return analysed


def _toned(canvas: Canvas, opacity: Floats, leak: Alignment) -> Floats:
    """The master's lightness under the leak's tone curve, colour balance, lighting and background."""
    rows, columns = canvas.luma.shape
    y, x = floats(np.linspace(-1, 1, rows))[:, None], floats(np.linspace(-1, 1, columns))
    light, colours = canvas.luma / 255, canvas.colours()
    terms = [np.ones_like(light), opacity, np.sqrt(light), light * light * light, *colours]
    terms += [colour * colour for colour in colours] + [light * place for place in (x, y, x * x, y * y)]

    # The fit is on block means, so that a loss of sharpness is not taken for one of contrast.
    def sampled(plane: Floats) -> Floats:
        return cells.block_means(plane).ravel().astype(np.float64)

    inside = sampled(leak.inside) > 0.99
    design, change = (
        np.stack([sampled(t)[inside] for t in terms], axis=1),
        sampled(leak.luma - canvas.luma)[inside],
    )
    # A border around a crop may fill most of the frame, so the scale of errors is taken from the sure part.
    sure = sampled(leak.sure)[inside] > 0.5
    error = change - np.median(change[sure]) if sure.any() else change
    for _ in range(TONE_ROUNDS):
        spread = 1 + 2 * np.median(np.abs(error[sure])) if sure.any() else 1
        weighted = design.T / (1 + (error / spread) ** 2) ** 2
        fit = np.linalg.solve(weighted @ design + 1e-4 * np.eye(len(terms)), weighted @ change)
        error = change - design @ fit
    return floats(canvas.luma + sum(float(factor) * term for factor, term in zip(fit, terms, strict=True)))


def _usable(canvas: Canvas, leak: Alignment, toned: Floats) -> Floats:
    """1 for each block that shows the master, and 0 for one that is cut off, covered or newly clipped."""
    seen = cells.block_means(leak.luma)

    def clipped(level: Floats, margin: float) -> Floats:
        return floats(np.minimum(level, 255 - level) < margin)

    burnt = clipped(seen, CLIPPED_LEVELS) > clipped(cells.block_means(canvas.luma), 3 * CLIPPED_LEVELS)
    covered = np.abs(seen - cells.block_means(toned)) > COVERED_LEVELS
    return floats((cells.block_means(leak.inside) > 0.98) & ~covered & ~burnt)


def _survival(expected: Floats, seen: Floats) -> Floats:
    weights = expected / (expected**2 + FAINT_LEVELS**2)
    kept, there = (blurred(weights * values, LOCAL_BLOCKS) for values in (seen, expected))
    return floats(np.clip(kept / (there + 0.05), 0, 1))


def _fit_bands(terms: Floats, target: Floats, weights: Floats) -> Floats:
    """The best mix of the terms, as (bands, terms)."""
    design = terms.reshape(-1, *terms.shape[2:]).swapaxes(0, 1).astype(np.float64)
    weighted = design.swapaxes(1, 2) * weights.reshape(-1, cells.BANDS).T[:, None]
    normal = weighted @ design + np.eye(terms.shape[-1])
    mix = np.linalg.solve(normal, weighted @ target.reshape(-1, cells.BANDS).T[..., None])
    return floats(mix[..., 0])


def _response(mix: Floats) -> Floats:
    """What the fitted filter does to a wave in the middle of each band."""
    down, across = cells.FREQUENCIES**2
    responses = np.stack(
        [np.ones_like(down), -across, -down, np.exp(-(across + down) * BLUR_PIXELS**2 / 2)], 1
    )
    return floats(np.clip(1 + np.sum(mix * responses, axis=1), LEAST_GAIN, 4))


def _slope(source: Floats, target: Floats, weights: Floats) -> Floats:
    """For each band, the factor from source to target."""
    shared, own = (np.sum(weights * source * other, axis=(0, 1)) for other in (target, source))
    return floats(np.clip(shared / (own + 1), 0, 4))


def _fit_locally(terms: Floats, target: Floats, weights: Floats) -> Floats:
    """The best mix of the terms around each block, as (rows, columns, terms)."""
    weighted = (terms * weights[..., None]).swapaxes(2, 3)
    sums = weighted @ np.concatenate([terms, target[..., None]], axis=-1)
    pooled = blurred(sums.reshape(*sums.shape[:2], -1), LOCAL_BLOCKS).reshape(sums.shape).astype(np.float64)
    prior = np.diag(np.power(LOCAL_SPREADS, -2.0)) / (4 * np.pi * LOCAL_BLOCKS**2)
    return floats(
        np.linalg.solve(pooled[..., :-1] * (1 + 1e-4 * np.eye(len(prior))) + prior, pooled[..., -1:])[..., 0]
    )
