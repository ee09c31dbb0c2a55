"""Homographies from a master's pixels to a leak's: applying, checking and describing them."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats
from dyetrace.image.common.planes import Size, floats, rescaling, translation

SCALES = (0.08, 24.0)  # leak pixels to a canvas pixel: from a small icon to a 150-megapixel enlargement
MARGIN_SHARE = 0.04  # of the long side: more than refinement can move a guess
ALIKE_SHARE = 0.01  # of the long side
MOST_STRETCH = 3.0
MOST_FORESHORTENING = 3.0  # between the farthest corner and the nearest
UNIT_SQUARE = floats([(0, 0), (1, 0), (1, 1), (0, 1)])
OUTLINE_STEPS = 1000


def project(homography: Floats, points: Floats) -> Floats:
    """Where points, as (..., 2) of x and y, land."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    landed: Floats = mapped[..., :2] / mapped[..., 2:]
    return landed


def corners(size: Size) -> Floats:
    return floats([(0, 0), (size[0], 0), size, (0, size[1])]) - 0.5


def to_shares(size: Size) -> Floats:
    """The homography from a picture's pixels to shares of its width and height."""
    return translation(0.5, 0.5) @ rescaling(size, (1, 1))


def outlines(homography: Floats, size: Size, bounds: Size, part: Floats) -> tuple[Floats, Floats]:
    """The convex ``part`` of a picture that maps to within ``bounds``, in shares of either picture."""
    between = to_shares(bounds) @ homography @ np.linalg.inv(to_shares(size))
    # OpenCV's tolerances are made for pixels.
    landed = floats(project(between, part) * OUTLINE_STEPS)
    _, shared = cv2.intersectConvexConvex(landed, UNIT_SQUARE * OUTLINE_STEPS)
    within = np.reshape([] if shared is None else shared, (-1, 2)).astype(float) / OUTLINE_STEPS
    return project(np.linalg.inv(between), within).clip(0, 1), within.clip(0, 1)


def area(outline: Floats) -> float:
    return cv2.contourArea(floats(outline)) if len(outline) else 0.0


def overlap(first: Floats, second: Floats) -> float:
    """The share of the smaller of two convex outlines, given in pixels, that lies within the larger."""
    smaller = min(area(first), area(second))
    return cv2.intersectConvexConvex(floats(first), floats(second))[0] / smaller if smaller else 0.0


def hull(patches: Bits) -> Floats:
    """The convex outline of a grid's true patches, in shares of the grid."""
    outer = np.argwhere(patches)[:, None, ::-1] + UNIT_SQUARE
    return floats(cv2.convexHull(floats(outer.reshape(-1, 2)))[:, 0] / patches.shape[::-1])


def surroundings(homography: Floats, size: Size, bounds: Size) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a box within ``bounds`` around the mapped picture."""
    landed = project(homography, corners(size))
    margin = MARGIN_SHARE * np.ptp(landed, axis=0).max()
    box = np.clip([landed.min(axis=0) - margin, landed.max(axis=0) + margin], 0, bounds)
    left, top, right, bottom = box.round().astype(int).ravel().tolist()
    return left, top, right, bottom


def linear_part(homography: Floats, size: Size) -> Floats:
    """The homography's 2 by 2 Jacobian at the centre of a picture of this size."""
    near = project(homography, np.divide(size, 2) + np.array([(0, 0), (1, 0), (0, 1)]))
    matrix: Floats = (near[1:] - near[0]).T
    return matrix


def is_plausible(homography: Floats, size: Size) -> bool:
    """Whether a picture could be shown like this. A degenerate map would ask for absurd sizes."""
    if not np.isfinite(homography).all():
        return False
    depths = corners(size) @ homography[2, :2] + homography[2, 2]
    if depths.min() * depths.max() <= 0 or np.abs(depths).max() > MOST_FORESHORTENING * np.abs(depths).min():
        return False
    most, least = np.linalg.svd(linear_part(homography, size), compute_uv=False)
    return bool(SCALES[0] <= least and most <= min(SCALES[1], MOST_STRETCH * least))


def are_alike(first: Floats, second: Floats, size: Size) -> bool:
    """Whether two homographies are so close that refining them would give the same result."""
    with np.errstate(all="ignore"):
        here, there = project(first, corners(size)), project(second, corners(size))
        return bool(np.abs(here - there).max() < ALIKE_SHARE * np.ptp(here, axis=0).max())


def turns_and_flips(size: Size) -> Iterator[Floats]:
    """The seven homographies that map a picture onto itself by quarter turns and mirroring."""
    to_square = translation(-0.5, -0.5) @ rescaling(size, (2, 2))
    from_square = rescaling((2, 2), size) @ translation(0.5, 0.5)
    for order, across, down in list(product(([0, 1, 2], [1, 0, 2]), (1, -1), (1, -1)))[1:]:
        yield from_square @ np.diag([across, down, 1])[order] @ to_square


def describe(homography: Floats, size: Size) -> dict[str, Any]:
    """What was done to a master of this size: a mirroring, then a scaling, then a clockwise turn."""
    linear = linear_part(homography, size)
    mirrored = bool(np.linalg.det(linear) < 0)
    across, down = linear[:, 0] * (-1 if mirrored else 1), linear[:, 1]
    return {
        "mirrored": mirrored,
        "scale": [round(float(np.hypot(*side)), 3) for side in (across, down)],
        "rotation_degrees": round(float(np.degrees(np.arctan2(across[1], across[0]))), 1) + 0.0,
        "corners_in_leak": project(homography, corners(size)).round(1).tolist(),
    }
