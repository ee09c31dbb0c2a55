"""Small operations on planes: float32 arrays of (rows, columns), in 8-bit levels."""

from typing import Any

import cv2
import numpy as np

from dyetrace.core.arrays import Floats, Integers

Size = tuple[int, int]
"""Width and height, in pixels."""
Pixels = Floats | Integers
"""A plane, or a picture's own 8-bit samples."""


def size_of(plane: Pixels) -> Size:
    return plane.shape[1], plane.shape[0]


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def fitted(size: Size, area: float) -> Size:
    """The size with the same shape and at most about this many pixels."""
    return scaled(size, min(1.0, (area / (size[0] * size[1])) ** 0.5))


def averaged(plane: Floats, size: Size) -> Floats:
    return floats(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def enlarged(plane: Floats, size: Size) -> Floats:
    return floats(cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC))


def blurred(plane: Floats, sigma: float) -> Floats:
    width = 2 * round(2.5 * sigma) + 1
    return floats(cv2.GaussianBlur(plane, (width, width), sigma, borderType=cv2.BORDER_REFLECT))


def eroded(plane: Floats, width: int) -> Floats:
    return floats(cv2.erode(plane, np.ones((width, width), np.uint8)))


def slopes(plane: Floats) -> tuple[Floats, Floats]:
    """The derivatives across and down."""
    kernel = np.array([[1, -8, 0, 8, -1]], np.float32) / 12
    return floats(cv2.filter2D(plane, -1, kernel)), floats(cv2.filter2D(plane, -1, kernel.T))


def rescaling(source: Size, target: Size) -> Floats:
    """The homography from a picture's pixels to those of the same picture at another size."""
    across, down = target[0] / source[0], target[1] / source[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def translation(across: float, down: float) -> Floats:
    return np.array([[1.0, 0, across], [0, 1, down], [0, 0, 1]])


def floats(values: Any) -> Floats:
    return np.asarray(values, np.float32)
