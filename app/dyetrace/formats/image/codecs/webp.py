"""WebP."""

import struct
from collections.abc import Iterator
from pathlib import Path

from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Marking, Picture, image_of, upright

QUALITY = 97  # below this, WebP smooths a mark out of flat areas
LOSSLESS_MEGAPIXELS = 36  # at the encoder's 45 bytes a pixel, more would take over 2 GB
KNOWN = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ICCP", b"EXIF", b"XMP ", b"ANIM", b"ANMF")


def read(data: bytes) -> Picture:
    image = decoding.opened(data, "webp")
    decoding.require_still(getattr(image, "is_animated", False))
    end = 8 + int.from_bytes(data[4:8], "little")
    names = set(_chunk_names(data, end))
    losses = notes.left_out(notes.name_of(name) for name in names.difference(KNOWN))
    losses += [notes.TRAILER] * (len(data) > end + 1) + [notes.encoded_again("WebP", QUALITY)] * (
        b"VP8 " in names
    )
    metadata = Metadata.of(image.info, losses)
    encoding = Encoding("webp", metadata, {"lossless": b"VP8 " not in names}, losses)
    decoding.require_affordable(image.size, most_megapixels(encoding, image.has_transparency_data), "webp")
    pixels, mode = decoding.shallow(image)
    return Picture(upright(pixels, metadata.orientation), mode, encoding)


def write(picture: Picture, marking: Marking, target: Path) -> None:
    lossless, metadata = _is_lossless(picture.encoding), picture.encoding.metadata
    picture.lighten(marking(picture))
    image_of(picture.stored(), picture.mode).save(
        target,
        "webp",
        lossless=lossless,
        quality=25 if lossless else QUALITY,  # in lossless mode it sets the effort
        method=1 if lossless else 2,
        icc_profile=metadata.icc_profile if "RGB" in picture.mode else b"",  # WebP has no grey
        exif=metadata.exif,
        xmp=metadata.xmp,
    )


def most_megapixels(encoding: Encoding, has_alpha: bool) -> float:
    """The encoder's limit. Alpha is always encoded without loss, so it has the lossless one."""
    return LOSSLESS_MEGAPIXELS if has_alpha or _is_lossless(encoding) else decoding.DECODED_MEGAPIXELS["webp"]


def _is_lossless(encoding: Encoding) -> bool:
    return bool(encoding.options.get("lossless", encoding.format not in ("jpeg", "heic")))


def _chunk_names(data: bytes, end: int) -> Iterator[bytes]:
    start = 12
    while start + 8 <= end:
        name, size = struct.unpack_from("<4sI", data, start)
        yield name
        start += 8 + size + size % 2
