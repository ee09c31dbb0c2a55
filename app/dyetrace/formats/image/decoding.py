"""What the formats' readers share: the limit on pixels, and the libraries that decode them.

Decoders are handed bytes and one format, so no upload can make them open a file or a URL.
"""

import io
import math
import warnings
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageFile, PngImagePlugin

from dyetrace.core import limits
from dyetrace.core.arrays import Integers
from dyetrace.errors import TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.image.picture import image_of, strips, swap_red_and_blue

MODES_BY_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
LAYOUTS = {"L": "L", "RGB": "RGBX", "RGBA": "RGBA", "CMYK": "CMYK"}  # of each mode in Pillow's memory
LONGEST_SIDE_PIXELS = 2**17  # each row costs time, however short it is
MOST_TEXT_BYTES = 2**25  # of compressed metadata, once it is unpacked
# Of the formats whose decoders take up to 19 bytes a pixel, so that more would take over 2 GB.
DECODED_MEGAPIXELS = {"webp": 90, "avif": 90}


def require_within_limit(pixels: float) -> None:
    limit = limits.in_force().max_megapixels
    if pixels > limit * 10**6:
        raise TooLargeError(
            f"The picture has more than {limit:g} megapixels. Scale it down, or raise"
            " DYETRACE_MAX_MEGAPIXELS."
        )


def require_short_sides(size: tuple[int, int]) -> None:
    if max(size) > LONGEST_SIDE_PIXELS:
        raise TooLargeError(f"The picture is over {LONGEST_SIDE_PIXELS:,} pixels long. Cut it into parts.")


def affordable(megapixels: float) -> float:
    """A codec's own limit, in megapixels. It grows with the general one, once that is raised."""
    return megapixels * max(1, limits.in_force().max_megapixels / limits.Limits().max_megapixels)


def require_affordable(size: tuple[int, int], megapixels: float, format: str) -> None:
    if math.prod(size) > affordable(megapixels) * 10**6:
        raise TooLargeError(
            f"More than {affordable(megapixels):.0f} megapixels of this kind of {format.upper()} take too"
            " much memory. Use PNG, TIFF or JPEG, or raise DYETRACE_MAX_MEGAPIXELS: this limit grows with it."
        )


def require_still(animated: bool) -> None:
    if animated:
        raise UnusableInputError(
            "The picture is animated, and only one frame would be marked. Upload each frame as a still"
            " picture."
        )


def unsupported(kind: str) -> UnsupportedMediaError:
    return UnsupportedMediaError(
        f"{kind} cannot be copied without loss. Save the picture as a TIFF of 8 or 16 bits, in grey,"
        " RGB or CMYK, with lossless compression."
    )


def opened(data: bytes, format: str) -> ImageFile.ImageFile:
    """Pillow's image with only its header read, unless it is beyond the limits."""
    # Pillow's own limits hold for the whole process, and are lower than ours.
    Image.MAX_IMAGE_PIXELS = round(
        10**6 * max(limits.in_force().max_megapixels, limits.Limits().max_megapixels)
    )
    PngImagePlugin.MAX_TEXT_CHUNK = MOST_TEXT_BYTES
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=[format.upper()])
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        require_within_limit(math.inf)
    require_within_limit(image.width * image.height)
    require_affordable(image.size, DECODED_MEGAPIXELS.get(format, math.inf), format)
    require_short_sides(image.size)
    return image


def shallow(image: Image.Image, *, salvaging: bool = False) -> tuple[Integers, str]:
    """Pixels of 8 bits, and their mode. Palettes and single bits are widened, to have room for a mark.

    With ``salvaging``, what a truncated file lacks comes out blank.
    """
    pixels = _lent_memory(image)
    with suppress(*[OSError] * salvaging):
        image.load()
    if isinstance(image, ImageFile.ImageFile):
        image.tile = []  # keeps the rows decoded so far, without Pillow's process-wide flag for that
    if pixels is None:
        return _converted(image)
    image.close()
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)) if image.mode == "RGB" else pixels, image.mode


def _lent_memory(image: Image.Image) -> Integers | None:
    """An array that Pillow will decode straight into, if its mode allows. That halves the time."""
    layout = LAYOUTS.get(image.mode)
    if not layout or image.format not in ("JPEG", "MPO", "PNG") or "transparency" in image.info:
        return None
    pixels = np.zeros((image.height, image.width, len(layout)), np.uint8)
    image.im = image_of(pixels, layout).im
    return pixels


def _converted(image: Image.Image) -> tuple[Integers, str]:
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    if len(palette):
        grey = not np.ptp(palette, axis=1).any() and not image.info.get("icc_profile")
    else:
        grey = Image.getmodebase(image.mode) == "L"
    mode = "CMYK" if image.mode == "CMYK" else "L" if grey else "RGB"
    mode += "A" * image.has_transparency_data
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    for rows in strips(image.height):  # at once, it would be held three times over
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if strip.mode.startswith("I;16"):
            strip = Image.fromarray((np.asarray(strip) >> 8).astype(np.uint8))
        pixels[rows] = np.atleast_3d(np.asarray(strip if strip.mode == mode else strip.convert(mode)))
    return pixels, mode


def deep(data: bytes) -> Integers:
    """Pixels of more than 8 bits. Pillow would cut colour to 8, so OpenCV decodes them."""
    decoded: Any = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None or decoded.dtype != np.uint16:
        raise ValueError("OpenCV found damage that Pillow passed over")
    pixels = np.atleast_3d(decoded)
    swap_red_and_blue(pixels)
    return pixels


def rescale(pixels: Integers, bits: int, to: int) -> None:
    """Rescale 16-bit words from a depth of ``bits`` to a depth of ``to``, in place."""
    for rows in strips(len(pixels)):
        pixels[rows] = np.rint(pixels[rows] * np.float32((2**to - 1) / (2**bits - 1)))


def straighten(pixels: Integers) -> None:
    """Divide premultiplied colours by their alpha, in place."""
    full = np.iinfo(pixels.dtype).max
    for rows in strips(len(pixels)):
        colours, alpha = pixels[rows, :, :-1], pixels[rows, :, -1:]
        colours[:] = np.minimum(np.rint(colours * (full / np.maximum(alpha, 1))), full)
