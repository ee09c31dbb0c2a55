"""The warp between the canvas and a leak, and the leak resampled through it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.blind.tile import TILE_PIXELS
from dyetrace.image.blind.whitening import whitened
from dyetrace.image.common.planes import floats, size_of

CELL_PIXELS = 32  # a warp is taken as linear over this distance
REACH_PIXELS = 768  # of the canvas, on each side of where the pilot was found; bounds the work


@dataclass(frozen=True)
class Level:
    """A leak's ``luma`` at one resolution. ``matrix`` maps its displacements to the leak's."""

    luma: Floats
    matrix: Floats = field(default_factory=lambda: np.eye(2))
    is_inverted: bool = False

    @cached_property
    def whitened(self) -> Floats:
        return whitened(self.luma)


@dataclass(frozen=True)
class Warp:
    """The ``places`` in a level where the centres of the canvas's cells lie, as (rows, columns, 2).

    ``corner`` is where the grid of cells starts in the tile. The pilot was found within ``radius`` of
    ``seed``, which is in pixels from that corner. There, ``matrix`` maps displacements on the canvas to the
    level's.
    """

    places: Floats
    corner: Integers
    seed: Floats
    radius: float
    matrix: Floats

    @classmethod
    def affine(cls, level: Level, matrix: Floats, in_level: Floats, in_tile: Floats, side: int) -> Self:
        """The warp that puts the middle of a box of this side at a place in the tile, over all the level."""
        width, height = size_of(level.luma)
        corners = np.array([(0, 0), (width, 0), (0, height), (width, height)])
        spans = ((corners - in_level) @ np.linalg.inv(matrix).T).clip(-REACH_PIXELS, REACH_PIXELS) + in_tile
        first = np.floor(spans.min(axis=0) / CELL_PIXELS).astype(int) - 1
        columns, rows = np.ceil(spans.max(axis=0) / CELL_PIXELS).astype(int) + 1 - first
        seed = in_tile - first * CELL_PIXELS
        places = (middles(rows, columns) - seed) @ matrix.T + in_level
        radius = side / 2 / abs(float(np.linalg.det(matrix))) ** 0.5
        return cls(floats(places), first * CELL_PIXELS % TILE_PIXELS, seed, radius, matrix)

    def undo(self, plane: Floats) -> Floats:
        """The plane resampled onto the grid. What it does not show is 0."""
        places = cv2.resize(self.places, None, fx=CELL_PIXELS, fy=CELL_PIXELS, interpolation=cv2.INTER_LINEAR)
        return floats(cv2.remap(plane, places, None, cv2.INTER_CUBIC))


@dataclass(frozen=True)
class View:
    """A level with a ``warp`` undone, or as it is. Its planes start at a ``corner`` in the tile."""

    level: Level
    warp: Warp | None = None

    @property
    def corner(self) -> Integers:
        return self.warp.corner if self.warp else np.zeros(2, int)

    @property
    def luma(self) -> Floats:
        return self._resampled(self.level.luma)

    @property
    def whitened(self) -> Floats:
        return self._resampled(self.level.whitened)

    def alignment(self) -> dict[str, Any]:
        """What had been done to the canvas: mirrored, then scaled across and down, then turned clockwise."""
        matrix = self.level.matrix @ (self.warp.matrix if self.warp else np.eye(2))
        return {
            "inverted": self.level.is_inverted,
            "mirrored": bool(np.linalg.det(matrix) < 0),
            "scale": [round(float(scale), 3) for scale in np.linalg.norm(matrix, axis=0)],
            "rotation_degrees": round(math.degrees(math.atan2(-matrix[0, 1], matrix[1, 1])), 1) + 0.0,
        }

    def _resampled(self, plane: Floats) -> Floats:
        return self.warp.undo(plane) if self.warp else plane


def middles(rows: int, columns: int) -> Floats:
    """Where the middles of a grid's cells lie, across and down from its corner, as (rows, columns, 2)."""
    return floats(np.dstack(np.meshgrid(range(columns), range(rows))) * CELL_PIXELS + (CELL_PIXELS - 1) / 2)
