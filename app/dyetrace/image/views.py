"""A grey leak and its keypoints, each found once however many masters and searches ask for them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from dyetrace.image.keypoints import Keypoints

COARSE_PIXELS = 240_000
FINE_PIXELS = (800_000, 3_000_000)  # the least and the most
FINE_REDUCTION = 3  # between those, so that a picture 200 pixels wide is still found in a large screenshot


@dataclass(frozen=True)
class Views:
    grey: Image.Image

    @cached_property
    def coarse(self) -> Keypoints:
        return Keypoints.of(self.grey, COARSE_PIXELS)

    @property
    def has_finer(self) -> bool:
        return math.prod(self.grey.size) > COARSE_PIXELS

    @cached_property
    def fine(self) -> Keypoints:
        area = np.clip(math.prod(self.grey.size) / FINE_REDUCTION**2, *FINE_PIXELS)
        return Keypoints.of(self.grey, area) if self.has_finer else self.coarse
