"""The tile: the square after which every keyed pattern repeats, and the symbols' places in it."""

import numpy as np

from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.common.planes import Size

TILE_PIXELS = 512  # a canvas holds at most three, too few to estimate the pattern by averaging


def repeated(tile: Floats, size: Size) -> Floats:
    """The tile laid over a plane of this size, from its top left corner."""
    width, height = size
    cut = tile[:height, :width]
    return np.pad(cut, ((0, height - cut.shape[0]), (0, width - cut.shape[1])), "wrap")


def folded(plane: Floats) -> Floats:
    """The sum of the tiles that cover a plane."""
    total = np.zeros((TILE_PIXELS, TILE_PIXELS), np.float32)
    for top in range(0, plane.shape[0], TILE_PIXELS):
        for left in range(0, plane.shape[1], TILE_PIXELS):
            part = plane[top : top + TILE_PIXELS, left : left + TILE_PIXELS]
            total[: part.shape[0], : part.shape[1]] += part
    return total


def symbol_positions(key: bytes, label: str, count: int) -> Integers:
    """Which symbol each of ``count`` places carries. Every run of `SYMBOLS` places holds each one once."""
    rounds = -(-count // SYMBOLS)
    return keyed.permutation(key, label, rounds * SYMBOLS).reshape(rounds, -1).argsort(axis=1).ravel()[:count]
