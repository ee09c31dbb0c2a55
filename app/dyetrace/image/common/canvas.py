"""The canvas: a master at the size where marks are embedded and read, with its perceptual mask."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.formats.image.picture import Picture
from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.planes import Size, blurred, eroded, fitted, floats, size_of
from dyetrace.image.common.resampling import reduced, reduced_colours

CANVAS_PIXELS = 1024 * 768  # a mark at this scale outlives the resizing that chat apps and feeds do
KEYPOINT_PIXELS = 200_000  # the size at which a master's keypoints are found for aligning
FLAT_LEVELS = 0.37  # the mark's deviation where nothing hides it; much less would be lost to rounding
TEXTURE_GAIN = 0.08  # the variance added for each level of local activity
EDGE_ACTIVITY = 4.0  # in levels; detail this strong survives any codec, and so does the mark on it
EDGE_VARIANCE = 0.2  # the budget for edges, as a mean over the canvas, so fewer edges get more each
MOST_EDGE_GAIN = 0.7
MOST_LEVELS = 4.0
LEAST_OPACITY = 0.4  # down to this opacity, the mark is amplified to make up for transparency
WINDOW_PIXELS = 1.5  # the deviation of the window in which activity is measured
EROSION_PIXELS = 3  # so that an edge lends little cover to the flat area beside it
ENLARGEMENTS = (1, 2, 4)  # the master's side over the canvas's
ENLARGED_SHARES = (1.0, 0.78, 0.7)  # of the strength at each of those, since larger waves show more


@dataclass(frozen=True)
class Canvas:
    """The master's ``luma`` as shown on white, resampled as a leak's is, and the ``picture`` itself."""

    luma: Floats
    picture: Picture

    @classmethod
    def of(cls, master: Picture) -> Self:
        return cls(reduced(master.grey(), fitted(master.size, CANVAS_PIXELS)), master)

    @property
    def size(self) -> Size:
        return size_of(self.luma)

    @cached_property
    def keypoints(self) -> Keypoints:
        return Keypoints.of(self.luma, KEYPOINT_PIXELS)

    def colours(self) -> list[Floats]:
        """Red, green and blue as shown on white, or grey alone, from 0 to 1."""
        return [channel / 255 for channel in reduced_colours(self.picture, self.size)]

    def opacity(self) -> Floats:
        if not self.picture.has_alpha:
            return np.ones_like(self.luma)
        return reduced(self.picture.alpha(), self.size) / 255

    def activity(self) -> Floats:
        """The local activity that a mark can hide behind, in levels."""
        local = np.sqrt(blurred((self.luma - blurred(self.luma, WINDOW_PIXELS)) ** 2, WINDOW_PIXELS))
        return blurred(eroded(local, EROSION_PIXELS), WINDOW_PIXELS)

    def mask(self) -> Floats:
        """The mark's standard deviation at each pixel, in levels, at a strength of 1."""
        activity = self.activity()
        share = np.interp(self.picture.size[0] / self.size[0], ENLARGEMENTS, ENLARGED_SHARES)
        edges = np.maximum(activity - EDGE_ACTIVITY, 0)
        edge_gain = EDGE_VARIANCE / max(float(edges.mean()), EDGE_VARIANCE / MOST_EDGE_GAIN)
        variance = FLAT_LEVELS**2 + TEXTURE_GAIN * activity + edge_gain * edges
        shown = float(share) * np.minimum(np.sqrt(variance), MOST_LEVELS)
        return floats(shown / np.maximum(self.opacity(), LEAST_OPACITY))
