"""The copy carrier: which cell carries which symbol, with what sign and how strongly."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.carrier import cells
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.planes import floats
from dyetrace.interfaces.embedding import EmbeddingParameters

# By vertical and horizontal frequency. The lowest band is the most visible, and codecs drop the highest.
BAND_WEIGHTS = floats(
    [
        [0.7, 1.2, 1.1, 0.8],
        [1.2, 1.2, 1.0, 0.7],
        [1.1, 1.0, 0.8, 0.6],
        [0.8, 0.7, 0.6, 0.5],
    ]
).ravel()


@dataclass(frozen=True)
class Layout:
    """For each cell, its ``positions`` in the code and its signed ``chips``; for each pixel, the ``mask``."""

    positions: Integers
    chips: Floats
    mask: Floats

    @classmethod
    def of(cls, canvas: Canvas, parameters: EmbeddingParameters, page: int = 0) -> Self:
        """Each page has its own pattern. Otherwise a blank page would reveal the pattern of the others."""
        shape = cells.shape(canvas.size)
        count = math.prod(shape)
        positions = (
            keyed.permutation(parameters.key, f"image positions {page}", count) % parameters.code_length
        )
        signs = keyed.signs(parameters.key, f"image signs {page}", count)
        # Scaled so that symbols of +-1 give a pattern of unit variance.
        amplitudes = BAND_WEIGHTS * cells.HOP_PIXELS / np.linalg.norm(BAND_WEIGHTS)
        return cls(
            positions.reshape(shape), signs.reshape(shape) * amplitudes, parameters.strength * canvas.mask()
        )

    def mark(self, symbols: Floats) -> Floats:
        """What a copy adds to the canvas's lightness, in levels."""
        pattern = cells.synthesise(self.chips * floats(symbols)[self.positions], self.mask.shape[::-1])
        return pattern * self.mask
