"""Picture files to arrays: strictly for a master, and as far as the file goes for a leak."""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, JpegImagePlugin

from dyetrace.arrays import Integers
from dyetrace.errors import DyetraceError, TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.media.image.picture import Encoding, Picture, red_and_blue_swapped

MOST_PIXELS = 150_000_000  # above the largest medium-format sensors in common use
HEADER_BYTES = 64
SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftyp(avi[fs]|m(if|sf)1(....){1,8}avi[fs])",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|mif1)",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "gif": rb"GIF8[79]a.*[\0-\x08\x0e-\x1f\xf8-\xff]",  # with a byte that no text holds
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",  # with the size of a known header
}
CREDIT_TAGS = (ExifTags.Base.ImageDescription, ExifTags.Base.Artist, ExifTags.Base.Copyright)
COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
JPEG_END = b"\xff\xd9"
MODES_BY_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}


def format_of(file: Path) -> str | None:
    """The picture format that the file's first bytes announce."""
    with file.open("rb") as stream:
        header = stream.read(HEADER_BYTES)
    return next((name for name, start in SIGNATURES.items() if re.match(start, header, re.DOTALL)), None)


def read_master(file: Path) -> Picture:
    """The whole picture at its full depth, or an error that says why no faithful copy can be made."""
    with _opened(file) as (image, format, data):
        # The further pictures of a JPEG are previews and gain maps, not pages.
        if format != "jpeg" and getattr(image, "is_animated", False):
            raise UnusableInputError(
                "The picture is animated or has several pages, and only one would be marked. "
                "Upload each frame or page as a still picture."
            )
        encoding, bits = _encoding(image, format, data), _bits(image, format, data)
        if bits <= 8:
            return Picture(*_shallow(image), encoding)
        if bits != 16 or image.mode in ("CMYK", "I", "F") or "transparency" in image.info:
            raise UnsupportedMediaError(
                f"{format.upper()} with {bits}-bit samples of this kind cannot be copied without loss. "
                "Save the picture as a 16-bit PNG, with an alpha channel if it has transparency."
            )
        return Picture(*_deep(image, data), encoding)


def read_leak(file: Path) -> Picture:
    """The first frame at 8 bits a sample. What a truncated file lacks comes out blank."""
    with _opened(file, ending=JPEG_END) as (image, format, _):
        with suppress(OSError):
            image.load()
        image.tile = []  # keeps the rows decoded so far, without Pillow's process-wide flag for that
        return Picture(*_shallow(image), Encoding(format))


@contextmanager
def _opened(file: Path, ending: bytes = b"") -> Iterator[tuple[ImageFile.ImageFile, str, bytes]]:
    """The undecoded image, its format and its bytes. A decoder's failure within becomes a refusal."""
    format = format_of(file)
    if format is None or format == "heic":
        cause = "HEIC pictures cannot be read" if format else "The file is not a picture of a known format"
        raise UnsupportedMediaError(f"{cause}. Upload JPEG, PNG, WebP, AVIF, TIFF, GIF or BMP.")
    data = file.read_bytes() + (ending if format == "jpeg" else b"")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=[format.upper()])
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image, format, data
    except Image.DecompressionBombError as error:
        raise TooLargeError(
            f"The picture has more than {MOST_PIXELS // 10**6} megapixels. Scale it down to that limit."
        ) from error
    except (DyetraceError, MemoryError):
        raise
    except Exception as error:  # decoders answer damage with errors of almost any type
        raise UnusableInputError(
            f"The {format.upper()} file is truncated or corrupt. Export it again and upload the whole file."
        ) from error


def _bits(image: Any, format: str, data: bytes) -> int:
    """Bits to a sample in the file, which Pillow's mode does not tell."""
    if format == "png":
        return data[24]
    if format == "tiff":
        return int(max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))))
    if format == "avif":
        flags = data[data.index(b"av1C") + 6]
        return 12 if flags & 0x20 else 10 if flags & 0x40 else 8
    return 8


def _shallow(image: Image.Image) -> tuple[Integers, str]:
    """Pixels of 8 bits, and their mode. Palettes and single bits are widened, to have room for a mark."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    grey = not np.ptp(palette, axis=1).any() if len(palette) else Image.getmodebase(image.mode) == "L"
    mode = "CMYK" if image.mode == "CMYK" else "L" if grey else "RGB"
    mode += "A" * image.has_transparency_data
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode))), mode


def _deep(image: Image.Image, data: bytes) -> tuple[Integers, str]:
    """Pixels of 16 bits, and their mode. Pillow would cut colour to 8 bits, so OpenCV decodes them."""
    image.load()
    # OpenCV turns a TIFF upright by itself, and Pillow forgets a TIFF's orientation on loading it.
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    decoded: Any = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise ValueError("OpenCV found damage that Pillow passed over")
    if orientation in range(5, 9):
        decoded = decoded.swapaxes(0, 1)
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    pixels = np.atleast_3d(np.flip(decoded, flips))
    return red_and_blue_swapped(pixels), MODES_BY_CHANNELS[pixels.shape[2]]


def _encoding(image: Image.Image, format: str, data: bytes) -> Encoding:
    options: dict[str, Any] = {}
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        options = {
            "qtables": [image.quantization[table] for *_, table in image.layer],
            "subsampling": JpegImagePlugin.get_sampling(image),
            "progressive": "progressive" in image.info,
        }
    elif format == "webp":
        options = {"lossless": b"VP8 " not in dict(_chunks(data, "webp"))}
    chunks = dict(_chunks(data, "png")) if format == "png" else {}
    exif = image.getexif()
    dpi = image.info.get("dpi")
    return Encoding(
        format,
        orientation=exif.get(ExifTags.Base.Orientation, 1),
        icc_profile=image.info.get("icc_profile"),
        dpi=(float(dpi[0]), float(dpi[1])) if dpi and all(1 < side < 2**16 for side in dpi) else None,
        credits={
            tag: exif[tag].encode("latin-1", "replace")
            for tag in CREDIT_TAGS
            if isinstance(exif.get(tag), str)
        },
        colour_chunks={name: bytes(chunks[name]) for name in COLOUR_CHUNKS if name in chunks},
        options=options,
    )


def _chunks(data: bytes, format: str) -> Iterator[tuple[bytes, memoryview]]:
    """The name and body of each chunk of a PNG or WebP file."""
    start = 8 if format == "png" else 12
    while start + 8 <= len(data):
        if format == "png":
            size, name = struct.unpack_from(">I4s", data, start)
        else:
            name, size = struct.unpack_from("<4sI", data, start)
        yield name, memoryview(data)[start + 8 : start + 8 + size]
        start += 8 + size + (4 if format == "png" else size % 2)
