"""Rectifying a photographed screen or print by its outline, for when the pilot is too faint to track."""

import cv2
import numpy as np

from dyetrace.image.blind.warp import Level
from dyetrace.image.common.planes import averaged, blurred, fitted, floats, size_of

PREVIEW_PIXELS = 256 * 256
EDGE_SLOPES = (12, 30)  # Canny's thresholds: a step of about 10 levels starts an edge
LEAST_SHARE = 0.2  # of the leak that the outline must hold
LEAST_FILL = 0.9  # of its four corners
LEAST_TAPER = 0.02  # of a side; the search for the pilot copes with less by itself


def straightened(level: Level) -> Level | None:
    """What lies within the four-sided outline of the level's edges, as a rectangle. None without one."""
    preview = averaged(level.luma, fitted(size_of(level.luma), PREVIEW_PIXELS))
    edges = cv2.findNonZero(cv2.Canny(cv2.convertScaleAbs(blurred(preview, 1.0)), *EDGE_SLOPES))
    if edges is None or len(hull := cv2.convexHull(edges)) < 4:
        return None
    corners = floats(cv2.approxPolyN(floats(hull), 4)).reshape(-1, 2)
    if not cv2.contourArea(hull) > max(LEAST_SHARE * preview.size, LEAST_FILL * cv2.contourArea(corners)):
        return None
    corners = np.roll(corners, -corners.sum(axis=1).argmin(), axis=0) * len(level.luma) / len(preview)
    top, right, bottom, left = np.roll(corners, -1, axis=0) - corners
    across, down = (top - bottom) / 2, (right - left) / 2
    width, height = (round(float(np.linalg.norm(side))) for side in (across, down))
    if np.linalg.norm(top + bottom) < LEAST_TAPER * min(width, height):
        return None
    upright = floats([(0, 0), (width, 0), (width, height), (0, height)])
    homography = cv2.getPerspectiveTransform(floats(corners), upright)
    luma = cv2.warpPerspective(level.luma, homography, (width, height), flags=cv2.INTER_CUBIC)
    return Level(floats(luma), level.matrix @ np.c_[across / width, down / height])
