"""A decoded picture, and the few things that are done to its pixels whatever the format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image

from dyetrace.core.arrays import Floats, Integers
from dyetrace.formats.image.metadata.kept import Metadata

STRIP_ROWS = 64  # keeps temporaries in the cache, and small beside a 100-megapixel picture
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's code for each EXIF orientation, after transposing
OPENCV_CHANNELS = 4  # the most that it turns
UNDOING = {6: 8, 8: 6}  # every other orientation undoes itself


@dataclass(frozen=True)
class Encoding:
    """The master's format, metadata and encoder options, which a marked file takes over."""

    format: str
    metadata: Metadata = field(default_factory=Metadata)
    options: Mapping[str, Any] = field(default_factory=dict)
    """What the format's writer needs in order to store the picture in the same way."""
    notes: Sequence[str] = ()
    """What a marked file cannot keep."""


class Change:
    """A change in lightness, in 8-bit levels. It is stretched to a picture's size row by row."""

    def __init__(self, levels: Floats, size: tuple[int, int]) -> None:
        self._width, height = size
        self._tall = _stretched(np.asarray(levels, np.float32), levels.shape[1], height)

    def __getitem__(self, rows: slice | Integers) -> Floats:
        narrow = self._tall[rows]
        return _stretched(narrow, self._width, len(narrow))

    def __imul__(self, gain: float) -> Self:
        self._tall *= gain
        return self


@dataclass(frozen=True)
class Picture:
    """Upright ``pixels`` of 8 or 16 bits, as (rows, columns, channels), in mode L, LA, RGB, RGBA or CMYK.

    CMYK with alpha is CMYKA.
    """

    pixels: Integers
    mode: str
    encoding: Encoding
    further_pages: Sequence["Picture"] = ()

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def bits(self) -> int:
        return 8 * self.pixels.itemsize

    @property
    def has_alpha(self) -> bool:
        return self.mode.endswith("A")

    @property
    def pages(self) -> list["Picture"]:
        return [self, *self.further_pages]

    def image(self) -> Image.Image:
        """The picture at 8 bits a sample. Pillow has no CMYKA, so that becomes RGBA."""
        pixels = self.plain().pixels
        if self.mode != "CMYKA":
            return image_of(pixels, self.mode)
        image = image_of(pixels[..., :-1], "CMYK").convert("RGB")
        image.putalpha(image_of(pixels[..., -1], "L"))
        return image

    def plain(self) -> "Picture":
        """This page at 8 bits a sample, with no metadata."""
        pixels = self.pixels if self.bits == 8 else cv2.convertScaleAbs(self.pixels, alpha=1 / 257)
        return Picture(np.atleast_3d(pixels), self.mode, Encoding(self.encoding.format))

    def colours(self) -> Integers:
        """The picture as shown on white, at 8 bits, in grey or RGB. They may be its own pixels."""
        if self.mode in ("L", "RGB"):
            return self.plain().pixels
        page = np.empty((*self.pixels.shape[:2], 3), np.uint8)
        for rows in strips(len(page)):
            page[rows] = np.asarray(_on_white(replace(self, pixels=self.pixels[rows]).image()))
        return page

    def grey(self) -> Integers:
        """The luma of `colours` as (rows, columns), made with no second copy of them."""
        page = np.empty(self.pixels.shape[:2], np.uint8)
        for rows in strips(len(page)):
            strip = replace(self, pixels=self.pixels[rows]).colours()
            page[rows] = strip[..., 0] if self.mode == "L" else cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
        return page

    def alpha(self) -> Integers:
        """The last channel at 8 bits, as (rows, columns), made with no second copy of the others."""
        plane = np.empty(self.pixels.shape[:2], np.uint8)
        for rows in strips(len(plane)):
            plane[rows] = replace(self, pixels=self.pixels[rows]).plain().pixels[..., -1]
        return plane

    def stored(self) -> Integers:
        """The pixels, turned as the metadata says that the file holds them."""
        orientation = self.encoding.metadata.orientation
        return upright(self.pixels, UNDOING.get(orientation, orientation))

    def tones(self, share: float) -> Integers:
        """The commonest grey levels, as many as it takes to cover ``share`` of the pixels."""
        counts = np.array(Image.fromarray(self.grey()).histogram())
        commonest = np.argsort(-counts)
        return commonest[: np.searchsorted(counts[commonest].cumsum(), share * counts.sum()) + 1]

    def lighten(self, change: Change | Floats) -> None:
        """Add ``change``, in 8-bit levels for each pixel, to the lightness, in place.

        Fully transparent pixels are blackened, since they may hold what was cut out of the picture.
        """
        colours, has_inks = len(self.mode) - self.has_alpha, self.mode.startswith("CMYK")
        scale = (2**self.bits - 1) / 255 * (-1 if has_inks else 1)
        for rows in strips(len(self.pixels)):
            strip = self.pixels[rows]
            steps = np.rint(change[rows] * scale).astype(np.int16)
            inked = strip[..., :3].any(axis=2) if has_inks else None
            # OpenCV is several times faster within one type, so rises and falls are applied in turn.
            for apply, signed in ((cv2.add, steps), (cv2.subtract, -steps)):
                amount = signed.clip(0, 2**self.bits // 2 - 1).astype(strip.dtype)
                planes = [amount] * colours + [np.zeros_like(amount)] * self.has_alpha
                if inked is not None:
                    # What is printed in black alone, such as text, stays so; the rest changes its three inks.
                    planes = [amount * inked] * 3 + [amount * ~inked] + planes[colours:]
                apply(strip, cv2.merge(planes), strip)
            if self.has_alpha:
                strip[strip[..., -1] == 0] = 0


Marking = Callable[[Picture], Change]
"""Computes the change that marks an upright page."""


def strips(height: int, rows: int = STRIP_ROWS) -> Iterator[slice]:
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def upright(pixels: Integers, orientation: int) -> Integers:
    """Pixels that were stored in that EXIF orientation, as they are shown."""
    if pixels.shape[2] > OPENCV_CHANNELS:
        return np.ascontiguousarray(stored_view(pixels, UNDOING.get(orientation, orientation)))
    turned: Any = cv2.transpose(pixels) if orientation in range(5, 9) else pixels
    if orientation in FLIPS:
        turned = cv2.flip(turned, FLIPS[orientation], None if turned is pixels else turned)
    return np.atleast_3d(np.asarray(turned))


def stored_view(pixels: Integers, orientation: int) -> Integers:
    """Upright pixels as a file of that orientation holds them. It is a view, which takes no memory."""
    flip = FLIPS.get(orientation)
    flipped = pixels[:: -1 if flip in (0, -1) else 1, :: -1 if flip in (1, -1) else 1]
    return flipped.swapaxes(0, 1) if orientation in range(5, 9) else flipped


def blank_pixels(shape: tuple[int, int, int], bits: int, orientation: int) -> tuple[Integers, Integers]:
    """Room for the upright pixels of a file that stores them in this shape, and its `stored_view`."""
    height, width, channels = shape
    size = (width, height) if orientation in range(5, 9) else (height, width)
    pixels = np.zeros((*size, channels), f"u{bits // 8}")
    return pixels, stored_view(pixels, orientation)


def image_of(pixels: Integers, mode: str) -> Image.Image:
    return Image.frombuffer(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", mode, 0, 1)


def swap_red_and_blue(pixels: Integers) -> None:
    """From our order of channels to OpenCV's, or back, in place. Grey stays as it is."""
    if pixels.shape[2] >= 3:
        for rows in strips(len(pixels)):
            pixels[rows, :, :3:2] = pixels[rows, :, 2::-2].copy()


def _on_white(image: Image.Image) -> Image.Image:
    """The image as a page shows it, in RGB."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(image.convert("RGB"), mask=image.getchannel("A"))
    return page


def _stretched(plane: Floats, width: int, height: int) -> Floats:
    return np.asarray(cv2.resize(plane, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)
