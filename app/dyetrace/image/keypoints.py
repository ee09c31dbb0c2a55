"""Guesses at where a master lies in a leak, from SIFT keypoints (Lowe, 2004).

It fails where the two share no corners or blobs, as in a crop of clear sky.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from PIL import Image

from dyetrace.arrays import Floats
from dyetrace.image.geometry import project
from dyetrace.image.planes import fitted, floats, reduced, rescaling

LEAST_CONTRAST = 0.004  # a tenth of the usual, for skies and haze
GRID_SIDE = 12
MOST_KEYPOINTS = 4000
NEAREST_RATIO = 0.85  # how much nearer than the runner-up a match must be
TOLERANCE_SHARE = 0.005  # of the leak's long side
LEAST_MATCHES = 5
PERSPECTIVE_ADVANTAGE = 1.15  # how many more matches four further degrees of freedom must explain


@dataclass(frozen=True)
class Keypoints:
    """``points`` in the image's own pixels, and their ``descriptors`` as unit vectors."""

    points: Floats
    descriptors: Floats

    @classmethod
    def of(cls, image: Image.Image, area: int) -> Self:
        """Found at a size of at most ``area`` pixels, and spread so that text cannot use them all up."""
        size = fitted(image.size, area)
        sift = cv2.SIFT.create(contrastThreshold=LEAST_CONTRAST, enable_precise_upscale=True)
        found, descriptors = sift.detectAndCompute(np.asarray(reduced(image, size)), None)
        if not found:
            return cls(np.empty((0, 2)), np.empty((0, 128)))
        points = floats([keypoint.pt for keypoint in found])
        tiles = (points / size * GRID_SIDE).astype(int) @ (1, GRID_SIDE + 1)
        order = np.lexsort(([-keypoint.response * keypoint.size for keypoint in found], tiles))
        rank_in_tile = np.arange(len(order)) - np.searchsorted(tiles[order], tiles[order])
        kept = order[np.argsort(rank_in_tile, kind="stable")[:MOST_KEYPOINTS]]
        shares = descriptors[kept] / np.maximum(descriptors[kept].sum(axis=1, keepdims=True), 1)
        return cls(project(rescaling(size, image.size), points[kept]), np.sqrt(shares))

    def mirrored(self) -> Self:
        """The mirror image's keypoints, about x = 0. Mirroring only reorders a descriptor's bins."""
        bins = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return type(self)(self.points * (-1, 1), bins.reshape(-1, 128))


def homographies(master: Keypoints, leak: Keypoints) -> Iterator[Floats]:
    """Unchecked maps from the master's pixels to the leak's, the best supported first."""
    fits = list(_fits(master, leak))
    fits += [(support, fit @ np.diag([-1, 1, 1])) for support, fit in _fits(master.mirrored(), leak)]
    for support, fit in sorted(fits, key=lambda pair: -pair[0]):
        if support >= LEAST_MATCHES:
            yield fit


def _fits(master: Keypoints, leak: Keypoints) -> Iterator[tuple[float, Floats]]:
    """A similarity and a homography, each with its support. OpenCV seeds both searches with a constant."""
    if min(len(master.points), len(leak.points)) < LEAST_MATCHES:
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
