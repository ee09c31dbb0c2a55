"""The `moments` scheme: symbols multiply the magnitudes of each block's radial harmonic Fourier moments."""

from functools import cache

import numpy as np

from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.blind import frhfm
from dyetrace.image.blind.beta_exponential import BetaExponential, Forecast
from dyetrace.image.blind.pilot import Phasors
from dyetrace.image.blind.tile import TILE_PIXELS, symbol_positions
from dyetrace.image.blind.warp import View
from dyetrace.image.blind.whitening import detail
from dyetrace.image.common.planes import floats

BLOCK_PIXELS = 16  # small enough that an edge spoils few blocks
POLAR_SAMPLES = 32
# The orders (n, m) whose waves lie in the band that codecs keep and that is least visible.
ORDERS = np.array([(0, m) for m in range(3, 7)] + [(n, m) for n in (1, 2) for m in range(1, 7)])
TILE_BLOCKS = TILE_PIXELS // BLOCK_PIXELS
ROUND_BLOCKS = 8  # a square of this side carries every symbol once
FLOOR_SHARE = 0.7  # of a moment's allowance; at lambda = 1 a magnitude on this floor uses all of it
LEAST_GAIN = 0.05  # of a block; a lower measured gain is mostly the block's own noise
NOISE_LEVELS = 7.0  # a block whose magnitudes are below this may show only what a codec did to it
ROUNDING_LEVELS = 0.5  # a block whose magnitudes are below this is flat
FITTED_MAGNITUDES = 4000  # or more, sampled at an odd stride so that every order is included


class Moments:
    """y = x (1 + lambda w) for each magnitude x, where w is a symbol times a keyed sign.

    Each block has its own lambda, the largest that its mask allows, up to 1. A product changes nothing on a
    flat area, so magnitudes are first raised to a floor.
    """

    depth = 1.3  # magnitudes carry less information than signs, so the mark is stronger
    pilot_share = 0.22

    def __init__(self, key: bytes) -> None:
        count = TILE_BLOCKS**2 * len(ORDERS)
        self._positions = _in_squares(symbol_positions(key, "moments positions", count))
        self._signs = keyed.signs(key, "moments signs", count).reshape(self._positions.shape)

    def change(self, luma: Floats, mask: Floats, symbols: Floats) -> tuple[Floats, dict[str, float]]:
        """Also gives the clarity that the detector's closed forms predict."""
        moments = block_moments(luma.clip(0, 255))
        places, phases = _places(moments), np.exp(1j * np.angle(moments))
        signs = self._signs[places] * symbols[self._positions[places]]
        allowances = np.sqrt(2 * blocks_of(mask**2).sum(axis=2, keepdims=True) / np.sum(_operators()[1] ** 2))
        # Edges and clipping keep part of a change out of a block's detail. A trial shows how much gets in.
        trial = allowances * np.where(signs < 0, -phases, phases)
        moved = block_moments((luma + _reconstructed(trial, luma)).clip(0, 255)) - moments
        gains = np.maximum((moved / trial).real.mean(axis=2, keepdims=True), LEAST_GAIN)
        magnitudes = np.maximum(np.abs(moments), FLOOR_SHARE * gains * allowances)
        lambdas = np.minimum(gains * allowances / _levels(magnitudes), 1)
        marked = magnitudes * np.maximum(1 + lambdas * signs, 0)
        change = _reconstructed((marked * phases - moments) / gains, luma)
        detector = Detector(marked)
        outcomes = (detector.terms(magnitudes * (1 + sign * lambdas)) for sign in (0, 1, -1))
        return change, {"predicted_clarity": round(Forecast.of(*outcomes).clarity, 1)}

    def correlations(self, view: View) -> Floats:
        """The LMP statistic of each symbol."""
        magnitudes = np.abs(block_moments(view.luma))
        if not (_levels(magnitudes) > ROUNDING_LEVELS).any():
            return np.zeros(SYMBOLS, np.float32)
        places = _places(magnitudes, *view.corner)
        terms = Detector(magnitudes).terms(magnitudes) * self._signs[places]
        return floats(np.bincount(self._positions[places].ravel(), terms.ravel(), SYMBOLS))


class Detector:
    """The LMP test for one picture's magnitudes, of (rows, columns, orders), some of them above rounding.

    Magnitudes are divided by the level of their block and of their order, so that one law fits them all.
    """

    def __init__(self, magnitudes: Floats) -> None:
        levels = _levels(magnitudes)
        is_live = levels[..., 0] > min(ROUNDING_LEVELS, levels.max() / 2)
        relative = magnitudes[is_live] / levels[is_live]
        order_levels = relative.mean(axis=0) + np.float32(0.01)
        sample = (relative / order_levels).ravel()
        self.law = BetaExponential.fit(sample[:: len(sample) // FITTED_MAGNITUDES | 1])
        self.scales = (levels + ROUNDING_LEVELS) * order_levels
        # In proportion to the lambda that each block was probably given, and to how much of it is left.
        self._weights = levels / (levels**2 + NOISE_LEVELS**2)
        self._means = self.law.score(magnitudes / self.scales).mean(axis=2, keepdims=True)

    def terms(self, magnitudes: Floats) -> Floats:
        """What each magnitude adds to the statistic if its w is +1."""
        return floats(self._weights * (self.law.score(magnitudes / self.scales) - self._means))


def block_moments(luma: Floats) -> Phasors:
    """The moments of the detail of each whole block, in levels, as (rows, columns, orders)."""
    return (blocks_of(detail(luma)) @ _operators()[0]).view(np.complex64)


def _reconstructed(moments: Phasors, like: Floats) -> Floats:
    """The plane, shaped like another, whose blocks have these moments."""
    rows, columns = moments.shape[:2]
    pixels = moments.astype(np.complex64).view(np.float32) @ _operators()[1]
    blocks = pixels.reshape(rows, columns, BLOCK_PIXELS, BLOCK_PIXELS).swapaxes(1, 2)
    plane = np.zeros_like(like)
    plane[: rows * BLOCK_PIXELS, : columns * BLOCK_PIXELS] = blocks.reshape(rows * BLOCK_PIXELS, -1)
    return plane


@cache
def _operators() -> tuple[Floats, Floats]:
    """From a block's pixels to the parts of its moments, and back by the least change that gives them.

    Moments are linear in the pixels, so the fast transform of each lone pixel serves for every block.
    """
    pixels = np.eye(BLOCK_PIXELS**2).reshape(-1, BLOCK_PIXELS, BLOCK_PIXELS)
    moments = frhfm.moments(frhfm.polar(pixels, POLAR_SAMPLES), ORDERS)
    analysis = np.ascontiguousarray(moments / np.linalg.norm(moments, axis=0), np.complex64).view(np.float32)
    return analysis, np.linalg.pinv(analysis)


def blocks_of(plane: Floats) -> Floats:
    """The whole blocks, as (rows, columns, pixels)."""
    rows, columns = (side // BLOCK_PIXELS for side in plane.shape)
    whole = floats(plane[: rows * BLOCK_PIXELS, : columns * BLOCK_PIXELS])
    blocks = whole.reshape(rows, BLOCK_PIXELS, columns, BLOCK_PIXELS).swapaxes(1, 2)
    return blocks.reshape(rows, columns, BLOCK_PIXELS**2)


def _levels(magnitudes: Floats) -> Floats:
    levels: Floats = np.sqrt(np.mean(magnitudes**2, axis=2, keepdims=True))
    return levels


def _places(blocks: Floats | Phasors, left: int = 0, top: int = 0) -> tuple[Integers, ...]:
    """Where in the tile each block lies, if the first is at that pixel."""
    down, across = (
        np.arange(count) + start // BLOCK_PIXELS
        for count, start in zip(blocks.shape[:2], (top, left), strict=True)
    )
    return np.ix_(down % TILE_BLOCKS, across % TILE_BLOCKS)


def _in_squares(positions: Integers) -> Integers:
    across = TILE_BLOCKS // ROUND_BLOCKS
    squares = positions.reshape(across, across, ROUND_BLOCKS, ROUND_BLOCKS, len(ORDERS))
    return squares.swapaxes(1, 2).reshape(TILE_BLOCKS, TILE_BLOCKS, len(ORDERS))
