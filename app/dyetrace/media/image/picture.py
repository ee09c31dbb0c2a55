"""A decoded picture, and the few things that are done to its pixels whatever the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

from dyetrace.arrays import Floats, Integers

STRIP_ROWS = 64  # keeps temporaries in the cache, and small beside a 100-megapixel picture


@dataclass(frozen=True)
class Encoding:
    """How a file held its picture: what a copy needs in order to stand in for it.

    It is a list of things to keep, so thumbnails and previews, wherever they hide, are left behind.
    """

    format: str
    orientation: int = 1
    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    credits: Mapping[int, bytes] = field(default_factory=dict)
    """Text by EXIF tag, in whatever character set it came."""
    colour_chunks: Mapping[bytes, bytes] = field(default_factory=dict)
    """PNG's chunks that say how its samples are shown."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Pillow's options for writing this same format again."""


@dataclass(frozen=True)
class Picture:
    """Upright ``pixels`` of 8 or 16 bits, as (rows, columns, channels), in mode L, LA, RGB, RGBA or CMYK."""

    pixels: Integers
    mode: str
    encoding: Encoding

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def bits(self) -> int:
        return 8 * self.pixels.itemsize

    @property
    def has_alpha(self) -> bool:
        return self.mode.endswith("A")

    def image(self) -> Image.Image:
        """The picture at 8 bits a sample."""
        pixels = self.pixels if self.bits == 8 else cv2.convertScaleAbs(self.pixels, alpha=1 / 257)
        return Image.frombuffer(self.mode, self.size, np.ascontiguousarray(pixels), "raw", self.mode, 0, 1)

    def tones(self, share: float) -> Integers:
        """The fewest levels of grey that draw that share of the picture."""
        counts = np.array(on_white(self.image(), "L").histogram())
        commonest = np.argsort(-counts)
        return commonest[: np.searchsorted(counts[commonest].cumsum(), share * counts.sum()) + 1]

    def lighten(self, change: Floats) -> None:
        """Add ``change``, in 8-bit levels for each pixel, to the lightness, in place."""
        colours = len(self.mode) - self.has_alpha
        scale = (2**self.bits - 1) / 255 * (-1 if self.mode == "CMYK" else 1)
        for top in range(0, len(change), STRIP_ROWS):
            strip = self.pixels[top : top + STRIP_ROWS]
            steps = np.rint(change[top : top + STRIP_ROWS] * scale).astype(np.int16)
            planes = [steps] * colours + [np.zeros_like(steps)] * self.has_alpha
            if self.mode == "CMYK":
                # What is printed in black alone, such as text, stays so; the rest changes its three inks.
                planes[3] = np.where(strip[..., :3].max(axis=2) > 0, 0, steps).astype(np.int16)
                planes[:3] = [steps - planes[3]] * 3
            depth = cv2.CV_8U if self.bits == 8 else cv2.CV_16U
            strip[:] = cv2.add(strip, cv2.merge(planes), dtype=depth).reshape(strip.shape)

    def clear_hidden_colour(self) -> None:
        """Blacken fully transparent pixels, in place: they may hold what was cut out of the picture."""
        if self.has_alpha:
            self.pixels[self.pixels[..., -1] == 0] = 0


def red_and_blue_swapped(pixels: Integers) -> Integers:
    """From our order of channels to OpenCV's, or back. Grey stays as it is."""
    channels = pixels.shape[2]
    return pixels.take([0] if channels == 1 else [2, 1, 0, 3][:channels], axis=2)


def on_white(image: Image.Image, mode: str) -> Image.Image:
    """The image as a page shows it, in a ``mode`` without alpha."""
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    page = Image.new(mode, image.size, "white")
    page.paste(image.convert(mode), mask=image.getchannel("A"))
    return page
