"""HEIC, through libheif."""

import io
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif

from dyetrace.core.arrays import Integers
from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.codecs import heif
from dyetrace.formats.image.metadata import exif
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Marking, Picture

QUALITY = 70
LOSSLESS = -1  # alpha is encoded at the same quality as colour, and must not change
GROWS_WITH_ALPHA = "The picture is encoded again without loss to keep its alpha, so the file grows."
ENCODER = {"preset": "ultrafast", "x265:pools": "none", "x265:frame-threads": "1"}  # one core to a job
LEAST_TILE_PIXELS = 1024  # tiles keep the encoder's memory small, and phones decode no larger frames
MOST_TILES_A_SIDE = 24  # libheif reads no file of over 1,000 items
KEPT = (
    "bit_depth",
    "chroma",
    "icc_profile_type",
    "pixel_aspect_ratio",
    "content_light_level",
    "mastering_display_colour_volume",
    "ambient_viewing_environment",
    "nominal_diffuse_white_luminance",
)
COLOUR_CODES = ("color_primaries", "transfer_characteristics", "matrix_coefficients", "full_range_flag")


def read(data: bytes) -> Picture:
    decoding.require_still(b"moov" in heif.checked(data))
    _, losses = heif.surveyed(data)
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    decoding.require_within_limit(sum(math.prod(image.size) for image in file))
    losses.append(GROWS_WITH_ALPHA if file.has_alpha else notes.encoded_again("HEVC", QUALITY))
    first, *further = (
        _page(image, losses) for image in sorted(file, key=lambda one: not one.info["primary"])
    )
    return replace(first, further_pages=further)


def read_leak(data: bytes) -> Picture:
    """The primary picture at 8 bits, with no metadata."""
    heif.checked(data)
    file = pillow_heif.open_heif(io.BytesIO(data))
    return Picture(*_pixels(file[file.primary_index]), Encoding("heic")).plain()


def write(picture: Picture, marking: Marking, target: Path) -> None:
    file = pillow_heif.HeifFile()  # type: ignore[no-untyped-call]
    for page in picture.pages:
        page.lighten(marking(page))
        metadata, options, samples = page.encoding.metadata, page.encoding.options, page.stored()
        # The writer would make an orientation in XMP alone the container's, which every viewer heeds.
        metadata, mode = metadata.oriented(exif.orientation(metadata.exif) or 1), page.mode
        if page.bits > 8:
            samples = samples.copy()
            decoding.rescale(samples, 16, options["bit_depth"])
            mode += f";{options['bit_depth']}"
        parts = {"icc_profile": metadata.icc_profile, "xmp": metadata.xmp}
        parts["exif"] = metadata.exif and exif.PREFIX + metadata.exif
        image = file.add_frombytes(mode, samples.shape[1::-1], samples.data.cast("B"))
        image.info |= dict(options) | {name: part for name, part in parts.items() if part}
        image.info["tile_size"] = 64 * math.ceil(
            max(LEAST_TILE_PIXELS, max(page.size) / MOST_TILES_A_SIDE) / 64
        )
    chroma = picture.encoding.options.get("chroma", 420)
    quality = LOSSLESS if picture.has_alpha else QUALITY
    file.save(target, quality=quality, chroma=chroma, enc_params=dict(ENCODER), primary_index=0)


def _page(image: Any, losses: list[str]) -> Picture:
    info = image.info
    # libheif turns the picture as the container says, and the writer makes that follow EXIF.
    metadata = Metadata.of(info, losses)
    metadata = metadata.oriented(exif.orientation(metadata.exif) or 1)
    losses += notes.left_out("the camera's private items" for _ in info["metadata"])
    losses += [notes.STRAIGHT_ALPHA] * image.premultiplied_alpha
    options = {name: info[name] for name in KEPT if name in info}
    options |= {name: info["nclx_profile"][name] for name in COLOUR_CODES if "nclx_profile" in info}
    return Picture(*_pixels(image), Encoding("heic", metadata, options, losses))


def _pixels(image: Any) -> tuple[Integers, str]:
    pixels = np.atleast_3d(np.array(image))[:, : image.size[0]]
    if pixels.itemsize > 1:
        decoding.rescale(pixels, int(image.mode.partition(";")[2]), 16)
    if image.premultiplied_alpha:
        decoding.straighten(pixels)
    return np.ascontiguousarray(pixels), decoding.MODES_BY_CHANNELS[pixels.shape[2]]
