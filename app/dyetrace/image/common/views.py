"""A picture in grey, its thumbnail, and its keypoints at three resolutions, each computed once."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from dyetrace.core.arrays import Integers
from dyetrace.formats.image.picture import Picture
from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.planes import Size, scaled, size_of
from dyetrace.image.common.resampling import image_of, reduced_colours

THUMBNAIL_PIXELS = 400_000
COARSE_PIXELS = 240_000
FINE_PIXELS, FINEST_PIXELS = 700_000, 3_000_000
# Of the side, within those limits, so that a picture 200 pixels wide is found in a screenshot.
FINE_REDUCTION = 3


@dataclass(frozen=True)
class Views:
    grey: Integers
    thumbnail: Image.Image
    """In RGB."""

    @classmethod
    def of(cls, picture: Picture) -> Self:
        factor = math.ceil(math.sqrt(math.prod(picture.size) / THUMBNAIL_PIXELS))
        thumbnail = image_of(reduced_colours(picture, scaled(picture.size, 1 / factor)))
        return cls(picture.grey(), thumbnail)

    @property
    def size(self) -> Size:
        return size_of(self.grey)

    @cached_property
    def coarse(self) -> Keypoints:
        return Keypoints.of(self.grey, COARSE_PIXELS)

    @cached_property
    def fine(self) -> Keypoints:
        area = math.prod(self.size)
        if area <= COARSE_PIXELS:
            return self.coarse
        return Keypoints.of(self.grey, np.clip(area / FINE_REDUCTION**2, FINE_PIXELS, FINEST_PIXELS))

    @cached_property
    def finest(self) -> Keypoints:
        if math.prod(self.size) <= FINE_PIXELS:
            return self.fine
        return Keypoints.of(self.grey, FINEST_PIXELS)
