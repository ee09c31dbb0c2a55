"""SIFT keypoints (Lowe, 2004), and homographies from matching them.

This fails where two pictures share no corners or blobs, as in a crop of clear sky.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.common.geometry import project
from dyetrace.image.common.planes import Pixels, fitted, floats, rescaling, size_of
from dyetrace.image.common.resampling import reduced
from dyetrace.image.common.rows import Rows, occurrence_numbers

LEAST_CONTRAST = 0.001  # a fortieth of the usual, for skies and haze
FIRM_LEVELS = 2.5
TILES = 144
MOST_KEYPOINTS = 4000  # of each picture, that are matched
NEAREST_RATIO = 0.85  # how much nearer than the runner-up a match must be
TOLERANCE_SHARE = 0.005  # of the leak's long side
LEAST_MATCHES = 5
PERSPECTIVE_ADVANTAGE = 1.15  # how many more matches four further degrees of freedom must explain


@dataclass(frozen=True)
class Keypoints(Rows):
    """``points`` in the picture's own pixels, the best first, and ``descriptors`` as RootSIFT vectors.

    Each of the ``frames`` is two vectors as long as the keypoint is wide: its orientation, and a quarter turn
    clockwise from that. ``contrasts`` are in levels.
    """

    points: Floats
    frames: Floats
    contrasts: Floats
    descriptors: Floats

    @classmethod
    def of(cls, grey: Pixels, area: float, widening: float = 1.0) -> Self:
        """Detected at a size of at most ``area`` pixels, and ranked so that the best are spread evenly."""
        width, height = own = size_of(grey)
        size = fitted((math.ceil(width * widening**0.5), math.ceil(height / widening**0.5)), area)
        sift = cv2.SIFT.create(contrastThreshold=LEAST_CONTRAST, enable_precise_upscale=True)
        found, descriptors = sift.detectAndCompute(cv2.convertScaleAbs(reduced(grey, size)), None)
        if not found:
            return cls(np.empty((0, 2)), np.empty((0, 2, 2)), np.empty(0), np.empty((0, 128)))
        points = floats([keypoint.pt for keypoint in found])
        widths, degrees, responses = floats([(k.size, k.angle, k.response) for k in found]).T
        shares = descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1)
        tiles = (points / math.sqrt(math.prod(size) / TILES)).astype(int) @ (1, size[0])
        strengths = responses * widths
        order = np.argsort(-strengths, kind="stable")
        # Each further keypoint of a tile counts for less.
        order = order[np.argsort(-strengths[order] / (1 + occurrence_numbers(tiles[order])), kind="stable")]
        frames = frames_of(widths, np.radians(degrees)) * np.divide(own, size)
        points = project(rescaling(size, own), points)
        return cls(points, frames, 255 * responses, np.sqrt(shares))[order]

    def firm(self) -> Self:
        """Those of high contrast, which noise and codecs neither create nor remove."""
        return self[self.contrasts > FIRM_LEVELS]

    def mirrored(self) -> Self:
        """The mirror image's keypoints, about x = 0. Mirroring only reorders a descriptor's bins."""
        bins = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        frames = self.frames * ((-1, 1), (1, -1))
        return type(self)(self.points * (-1, 1), frames, self.contrasts, bins.reshape(-1, 128))


def frames_of(widths: Floats, angles: Floats) -> Floats:
    across, down = widths * np.cos(angles), widths * np.sin(angles)
    return np.stack([across, down, -down, across], axis=1).reshape(-1, 2, 2)


def homographies(master: Keypoints, leak: Keypoints) -> Iterator[Floats]:
    """Unchecked maps from the master's pixels to the leak's, the best supported first."""
    master, leak = master[:MOST_KEYPOINTS], leak[:MOST_KEYPOINTS]
    fits = list(_fits(master, leak))
    fits += [(support, fit @ np.diag([-1, 1, 1])) for support, fit in _fits(master.mirrored(), leak)]
    for support, fit in sorted(fits, key=lambda pair: -pair[0]):
        if support >= LEAST_MATCHES:
            yield fit


def _fits(master: Keypoints, leak: Keypoints) -> Iterator[tuple[float, Floats]]:
    """A similarity and a homography, each with its support. OpenCV seeds both searches with a constant."""
    if min(len(master), len(leak)) < LEAST_MATCHES:
        return
    sources, targets = _matches(master, leak)
    if len(sources) < LEAST_MATCHES:
        return
    tolerance = TOLERANCE_SHARE * float(leak.points.max())
    similarity, agreeing = cv2.estimateAffinePartial2D(
        sources, targets, ransacReprojThreshold=tolerance, maxIters=10_000
    )
    if similarity is not None:
        yield float(agreeing.sum()), np.vstack([similarity, (0, 0, 1)])
    homography, agreeing = cv2.findHomography(sources, targets, cv2.USAC_DEFAULT, tolerance, maxIters=10_000)
    if homography is not None:
        yield (float(agreeing.sum()) - 2) / PERSPECTIVE_ADVANTAGE, floats(homography)


def _matches(master: Keypoints, leak: Keypoints) -> tuple[Floats, Floats]:
    """Pairs of points that are each other's nearest, and clearly so."""
    likeness = master.descriptors @ leak.descriptors.T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = 0
    clear = mutual & (1 - best < NEAREST_RATIO**2 * (1 - likeness.max(axis=1)))
    return floats(master.points[clear]), floats(leak.points[nearest[clear]])
