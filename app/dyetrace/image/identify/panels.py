"""Panels: quadrilaterals on a plain background, such as the pictures of a feed or a contact sheet."""

from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from dyetrace.core.arrays import Floats
from dyetrace.image.common.geometry import UNIT_SQUARE, to_shares
from dyetrace.image.common.planes import floats

BACKGROUND_LEVELS = 16  # how much a plain background varies under uneven light
STROKE_PIXELS = 5  # of the thumbnail: thinner marks are text
LEAST_SIDE_PIXELS = 32
MOST_AREA_SHARE = 0.95
LEAST_FILLED_SHARE = 0.8  # of a panel, that stands out from the ground
CORNER_SHARE = 0.02  # of the perimeter: how far an outline may stray from four straight sides
MOST_PANELS = 64
UPRIGHT_SIZE = (96, 96)


def panels(thumbnail: Image.Image) -> Iterator[Floats]:
    """Homographies from shares of each panel's width and height to the thumbnail's pixels, largest first."""
    pixels = np.asarray(thumbnail)
    background = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    foreground = cv2.bitwise_not(
        cv2.inRange(pixels, background - BACKGROUND_LEVELS, background + BACKGROUND_LEVELS)
    )
    foreground = cv2.morphologyEx(
        foreground, cv2.MORPH_OPEN, np.ones((STROKE_PIXELS, STROKE_PIXELS), np.uint8)
    )
    contours, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for contour in sorted(contours, key=cv2.contourArea, reverse=True)[:MOST_PANELS]:
        hull = cv2.convexHull(contour)
        corners = floats(cv2.approxPolyDP(hull, CORNER_SHARE * cv2.arcLength(hull, True), True)[:, 0])
        area = cv2.contourArea(corners)
        if (
            len(corners) == len(UNIT_SQUARE)
            and min(cv2.minAreaRect(corners)[1]) >= LEAST_SIDE_PIXELS
            and area <= min(MOST_AREA_SHARE * foreground.size, cv2.contourArea(contour) / LEAST_FILLED_SHARE)
        ):
            from_top_left = np.roll(corners, -corners.sum(axis=1).argmin(), axis=0)
            yield floats(cv2.getPerspectiveTransform(UNIT_SQUARE, from_top_left))


def upright(thumbnail: Image.Image, panel: Floats) -> Image.Image:
    """The panel's content, as a square."""
    to_thumbnail = panel @ to_shares(UPRIGHT_SIZE)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return Image.fromarray(
        cv2.warpPerspective(np.asarray(thumbnail), to_thumbnail, UPRIGHT_SIZE, flags=flags)
    )
