"""AVIF, through Pillow at 8 bits and through OpenCV at 10 and 12."""

import io
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.codecs import heif
from dyetrace.formats.image.metadata import exif
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Marking, Picture, image_of, swap_red_and_blue, upright

QUALITY = 95
SPEED = 8
MEGAPIXELS = 36  # at the encoder's 46 bytes a pixel, more would take over 2 GB
COLOUR_SPACE = re.compile(rb"(?<=colrnclx).{4}", re.DOTALL)  # the codes of the primaries and the transfer
UNWRITTEN = {b"clap": "the crop", b"clli": "HDR light levels", b"mdcv": "the mastering display"}


class _Verbatim(Image.Exif):
    """Tells Pillow the orientation, and keeps it from writing the tags anew."""

    def __init__(self, metadata: Metadata) -> None:
        super().__init__()
        self[ExifTags.Base.Orientation], self._verbatim = exif.orientation(metadata.exif) or 1, metadata.exif

    def __bool__(self) -> bool:
        return True

    def tobytes(self, offset: int = 8) -> bytes:
        return self._verbatim


def read(data: bytes) -> Picture:
    items, losses = heif.surveyed(data)
    image = decoding.opened(data, "avif")
    decoding.require_still(getattr(image, "is_animated", False))
    decoding.require_affordable(image.size, MEGAPIXELS, "avif")
    losses += notes.left_out(what for name, what in UNWRITTEN.items() if name in items)
    losses.append(notes.encoded_again("AV1", QUALITY))
    # Pillow puts the container's orientation into EXIF, where it overrules that of XMP.
    metadata = Metadata.of(image.info, losses)
    metadata = metadata.oriented(Metadata(exif=metadata.exif).orientation)
    flags = items[items.index(b"av1C") + 6]
    bits = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
    pixels = decoding.deep(data) if bits > 8 else decoding.shallow(image)[0]
    if bits > 8:
        decoding.rescale(pixels, bits, 16)
    options = {"bit_depth": bits, "colour_space": next(iter(COLOUR_SPACE.findall(items)), None)}
    mode = decoding.MODES_BY_CHANNELS[pixels.shape[2]]
    return Picture(upright(pixels, metadata.orientation), mode, Encoding("avif", metadata, options, losses))


def write(picture: Picture, marking: Marking, target: Path) -> None:
    picture.lighten(marking(picture))
    data = _deep(picture) if picture.bits > 8 else _shallow(picture)
    # Neither library takes a colour space, and the container's overrules the stream's.
    if space := picture.encoding.options.get("colour_space"):
        data = COLOUR_SPACE.sub(lambda _: space, data, count=1)
    target.write_bytes(data)


def _shallow(picture: Picture) -> bytes:
    metadata, stream = picture.encoding.metadata, io.BytesIO()
    image_of(picture.stored(), picture.mode).save(
        stream,
        "avif",
        quality=QUALITY,
        subsampling="4:0:0" if picture.mode == "L" else "4:4:4",
        speed=SPEED,
        max_threads=1,
        advanced={"alpha:lossless": "1"},
        icc_profile=metadata.icc_profile,
        exif=_Verbatim(metadata),
        xmp=metadata.xmp,
    )
    return stream.getvalue()


def _deep(picture: Picture) -> bytes:
    metadata, bits, samples = (
        picture.encoding.metadata,
        picture.encoding.options["bit_depth"],
        picture.stored().copy(),
    )
    decoding.rescale(samples, 16, bits)
    swap_red_and_blue(samples)
    parts = {
        cv2.IMAGE_METADATA_ICCP: metadata.icc_profile,
        cv2.IMAGE_METADATA_EXIF: metadata.exif,
        cv2.IMAGE_METADATA_XMP: metadata.xmp,
    }
    kept: Any = {kind: np.frombuffer(part, np.uint8) for kind, part in parts.items() if part}
    settings = [
        cv2.IMWRITE_AVIF_DEPTH,
        bits,
        cv2.IMWRITE_AVIF_QUALITY,
        QUALITY,
        cv2.IMWRITE_AVIF_SPEED,
        SPEED,
        cv2.IMWRITE_AVIF_ALPHA_QUALITY,
        100,
    ]
    return cv2.imencodeWithMetadata(".avif", samples, list(kept), list(kept.values()), settings)[1].tobytes()
