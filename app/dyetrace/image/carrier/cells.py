"""Cells: the low bands of a lapped transform (Malvar, "Lapped transforms for efficient coding", 1990).

Each cell is one smooth wave in a block of 16 by 16 pixels, and blocks overlap by half. The waves are
orthonormal, so cells do not disturb each other, and each has one place and one frequency, so a reader can
weigh it by what happened to that place and that frequency. Cells are arrays of (rows, columns, bands).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dyetrace.core.arrays import Floats
from dyetrace.image.common.planes import Size, floats

HOP_PIXELS = 8
BANDS_A_SIDE = 4  # up to half the highest frequency: finer waves rarely survive
BANDS = BANDS_A_SIDE**2
FREQUENCIES = (np.indices((BANDS_A_SIDE,) * 2).reshape(2, BANDS) + 0.5) * np.pi / HOP_PIXELS
"""The middle of each band, down and across, in radians a pixel."""

_POSITIONS = np.arange(2 * HOP_PIXELS) + 0.5
_WINDOW = np.sin(np.pi * _POSITIONS / (2 * HOP_PIXELS))
_PHASES = np.outer(np.arange(BANDS_A_SIDE) + 0.5, _POSITIONS + HOP_PIXELS / 2) * np.pi / HOP_PIXELS
_WAVES = floats(np.sqrt(2 / HOP_PIXELS) * _WINDOW * np.cos(_PHASES))
_FOOTPRINT = floats(_WINDOW[None] ** 2 / HOP_PIXELS)


def shape(size: Size) -> tuple[int, int, int]:
    return size[1] // HOP_PIXELS - 1, size[0] // HOP_PIXELS - 1, BANDS


def analyse(plane: Floats) -> Floats:
    """How much of each cell's wave the plane holds."""
    return _project(plane, _WAVES)


def block_means(plane: Floats) -> Floats:
    """The plane's mean under each block, as (rows, columns, 1)."""
    return _project(plane, _FOOTPRINT)


def synthesise(cells: Floats, size: Size) -> Floats:
    """The sum of the cells' waves: the plane that `analyse` turns back into ``cells``."""
    rows, columns, _ = cells.shape
    split = cells.reshape(rows, columns, BANDS_A_SIDE, BANDS_A_SIDE).transpose(1, 3, 0, 2)
    across = _spread(split.reshape(columns, BANDS_A_SIDE, -1), size[0])
    return _spread(across.T.reshape(rows, BANDS_A_SIDE, -1), size[1])


def _project(plane: Floats, waves: Floats) -> Floats:
    whole = plane[:, : plane.shape[1] // HOP_PIXELS * HOP_PIXELS]
    down = sliding_window_view(whole, 2 * HOP_PIXELS, axis=0)[::HOP_PIXELS] @ waves.T
    # A hop's columns and their bands down now lie together, so one matrix takes them to its cells.
    across = np.einsum("ax,de->xdea", waves, np.eye(len(waves), dtype=np.float32))
    halves = across.reshape(2, -1, len(waves) ** 2)
    first, second = (down.reshape(-1, halves.shape[1]) @ halves).reshape(2, len(down), -1, len(waves) ** 2)
    return floats(first[:, :-1] + second[:, 1:])


def _spread(blocks: Floats, length: int) -> Floats:
    plane = np.zeros((length, blocks.shape[2]), np.float32)
    hops = plane[: (len(blocks) + 1) * HOP_PIXELS].reshape(-1, HOP_PIXELS, blocks.shape[2])
    hops[:-1] += _WAVES[:, :HOP_PIXELS].T @ blocks
    hops[1:] += _WAVES[:, HOP_PIXELS:].T @ blocks
    return plane
