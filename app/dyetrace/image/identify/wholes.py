"""A perceptual hash of a whole picture, from its lowest DCT terms. It finds leaks without keypoints."""

import cv2
import numpy as np
from PIL import Image

from dyetrace.core import keyed
from dyetrace.core.arrays import Floats
from dyetrace.image.common.planes import averaged, floats
from dyetrace.image.identify.hashing import CODE_BITS, Hashing, Kind
from dyetrace.interfaces.finder import Landmarks, LookUp

SIDE_CELLS = 32
WAVES_A_SIDE = 6
FLIPPED_BITS = 6
LEAST_LEVELS = 0.25  # the deviation of a blank picture's cells

_HASHING = Hashing(Kind.WHOLE)
# Higher frequencies count for more, or all pictures with a light top and dark bottom would be alike.
_EMPHASIS = np.hypot(*np.indices((WAVES_A_SIDE, WAVES_A_SIDE)))
_DIRECTIONS = keyed.signs(b"", "whole picture", CODE_BITS * _EMPHASIS.size).reshape(-1, CODE_BITS)


def landmarks_of(thumbnail: Image.Image) -> Landmarks:
    return _HASHING.landmarks(_vector(_cells(thumbnail))[None], np.zeros(1, np.int64))


def likenesses(thumbnail: Image.Image, look_up: LookUp) -> dict[int, float]:
    """From 0 to 1, for the assets that look like it, though stretched, turned by quarters or mirrored."""
    cells = _cells(thumbnail)
    if cells.std() < LEAST_LEVELS:
        return {}
    vectors = [_vector(np.rot90(side, turns)) for side in (cells, cells.T) for turns in range(4)]
    near = _HASHING.neighbours(np.stack(vectors), look_up, FLIPPED_BITS)
    near = near[np.argsort(near.closeness)]
    return dict(zip(near.assets.tolist(), near.closeness.tolist(), strict=True))


def _cells(thumbnail: Image.Image) -> Floats:
    return averaged(floats(thumbnail.convert("F")), (SIDE_CELLS, SIDE_CELLS))


def _vector(cells: Floats) -> Floats:
    return floats((cv2.dct(floats(cells))[:WAVES_A_SIDE, :WAVES_A_SIDE] * _EMPHASIS).ravel() @ _DIRECTIONS)
