"""Picture files to arrays: strictly for a master, and as far as the file goes for a leak."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dyetrace.errors import DyetraceError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.codecs import avif, bmp, gif, heic, heif, jpeg, jpeg_ends, png, tiff, webp
from dyetrace.formats.image.metadata import jpeg_segments
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Picture, upright

HEADER_BYTES = 64
SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftyp(avi[fs]|m(if|sf)1(....){1,8}avi[fs])",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "gif": rb"GIF8[79]a.*[\0-\x08\x0e-\x1f\xf8-\xff]",  # with a byte that no text holds
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",  # with the size of a known header
}
READERS = {
    "jpeg": jpeg.read,
    "png": png.read,
    "webp": webp.read,
    "avif": avif.read,
    "heic": heic.read,
    "tiff": tiff.read,
    "gif": gif.read,
    "bmp": bmp.read,
}
LEAK_READERS = {"heic": heic.read_leak, "tiff": tiff.read_leak}
"""Readers for the formats of which Pillow cannot decode every kind."""
GUARDS = {"jpeg": jpeg_segments.split, "avif": heif.checked}
"""Each refuses a file that would cost its decoder far more than the picture's size suggests."""
CONTENT_CREDENTIALS = b"jumdc2pa"


def format_of(file: Path) -> str | None:
    """The picture format that the file's first bytes announce."""
    with file.open("rb") as stream:
        header = stream.read(HEADER_BYTES)
    return next((name for name, start in SIGNATURES.items() if re.match(start, header, re.DOTALL)), None)


def read_master(file: Path) -> Picture:
    """The whole picture at its full depth, or an error that says why no faithful copy can be made."""
    with _decoding(file) as (format, data):
        picture = READERS[format](data)
    losses = [*picture.encoding.notes, *[notes.SIGNATURE] * (CONTENT_CREDENTIALS in data)]
    return replace(picture, encoding=replace(picture.encoding, notes=losses))


def read_leak(file: Path, *, needs_colour: bool = True) -> Picture:
    """The first frame at 8 bits a sample. What a truncated file lacks comes out blank.

    Without ``needs_colour``, only a JPEG's luma is decoded, in half the time.
    """
    with _decoding(file) as (format, data):
        if format in LEAK_READERS:
            return LEAK_READERS[format](data)
        if format in GUARDS:
            GUARDS[format](data)
        image = decoding.opened(data + jpeg_ends.END if format == "jpeg" else data, format)
        if not needs_colour:
            image.draft("L", None)
        pixels, mode = decoding.shallow(image, salvaging=True)
        found = Metadata(exif=image.info.get("exif") or b"", xmp=image.info.get("xmp") or b"")
        return Picture(upright(pixels, found.orientation), mode, Encoding(format))


@contextmanager
def _decoding(file: Path) -> Iterator[tuple[str, bytes]]:
    """The file's format and its bytes. A decoder's failure within becomes a refusal."""
    format = format_of(file)
    if format is None:
        raise UnsupportedMediaError(
            "The file is not a picture of a known format. Upload JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF or"
            " BMP."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            yield format, file.read_bytes()
    except (DyetraceError, MemoryError):
        raise
    except Exception as error:  # decoders answer damage with errors of almost any type
        raise UnusableInputError(
            f"The {format.upper()} file is truncated or corrupt. Export it again and upload the whole file."
        ) from error
