"""Arrays to picture files, in ways that keep a faint change and lose nothing silently."""

import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from dyetrace.arrays import Floats
from dyetrace.errors import UnsupportedMediaError, UnusableInputError
from dyetrace.media.image import jpeg
from dyetrace.media.image.picture import Picture, red_and_blue_swapped

ZLIB_LEVEL = 3  # a third of the default's time, for a few percent in size
JPEG_QUALITY = 95  # for masters that bring no tables of their own
WEBP_QUALITY = 97  # below this, WebP smooths a mark out of flat areas
AVIF_QUALITY = 95
PALETTE_COLOURS = 255  # one entry is left for transparency
PNG_HEADER_BYTES = 33
TURNS_BACK = {  # from upright to stored, by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@dataclass(frozen=True)
class Writer:
    """How a format is written, and the most that it can hold."""

    save: Callable[[Picture, Path, Floats], None]
    modes: tuple[str, ...]
    longest_side: int
    bits: int = 8
    converts: bool = True
    """Whether masters of other formats may be written as this one. GIF and BMP would lose their colours."""

    def holds(self, picture: Picture) -> bool:
        return (
            picture.mode in self.modes
            and picture.bits <= self.bits
            and max(picture.size) <= self.longest_side
        )


def formats_for(picture: Picture) -> list[str]:
    """The formats that keep the picture's size, depth, alpha and colours."""
    own = picture.encoding.format
    return [
        name for name, writer in WRITERS.items() if writer.holds(picture) and (writer.converts or name == own)
    ]


def write_changed(picture: Picture, change: Floats, target: Path, format: str) -> None:
    """Add ``change`` to the lightness, in place, and save the picture so that the change is kept.

    ``change`` is in 8-bit levels, upright and at any size: it is stretched to the picture's.
    """
    change = np.asarray(cv2.resize(change, picture.size, interpolation=cv2.INTER_CUBIC), np.float32)
    amplitudes = jpeg.spectrum(change)
    picture.lighten(change)
    del change  # as large as the picture, and the encoder needs the room
    picture.clear_hidden_colour()
    write(picture, target, format, amplitudes)


def write(picture: Picture, target: Path, format: str, amplitudes: Floats) -> None:
    """Save the picture finely enough for a change whose `jpeg.spectrum` is ``amplitudes``."""
    if format not in WRITERS:
        raise UnsupportedMediaError(f"Pictures are not written as {format}. Ask for {', '.join(WRITERS)}.")
    if format not in formats_for(picture):
        width, height = picture.size
        raise UnusableInputError(
            f"{format.upper()} would lose part of this {picture.bits}-bit {picture.mode} picture of "
            f"{width} x {height} pixels. Ask for {' or '.join(formats_for(picture))}."
        )
    WRITERS[format].save(picture, target, amplitudes)


def _save(picture: Picture, target: Path, format: str, **options: Any) -> None:
    """Save at 8 bits through Pillow, turned as the master was stored."""
    encoding, image, exif = picture.encoding, picture.image(), Image.Exif()
    exif.update(encoding.credits)
    if format == encoding.format != "tiff" and encoding.orientation in TURNS_BACK:
        image = image.transpose(TURNS_BACK[encoding.orientation])
        exif[ExifTags.Base.Orientation] = encoding.orientation
    kept = {"icc_profile": encoding.icc_profile, "dpi": encoding.dpi, "exif": exif}
    image.save(target, format, **{name: value for name, value in kept.items() if value}, **options)


def _jpeg(picture: Picture, target: Path, amplitudes: Floats) -> None:
    options = dict(picture.encoding.options)
    if "qtables" not in options:
        _save(picture, target, "jpeg", quality=JPEG_QUALITY, subsampling=0, optimize=True)
        return
    if picture.encoding.orientation in range(5, 9):
        amplitudes = amplitudes.T
    tables = options["qtables"]
    marked = len(tables) if picture.mode == "CMYK" else 1
    options["qtables"] = [jpeg.refined(table, amplitudes) for table in tables[:marked]] + tables[marked:]
    _save(picture, target, "jpeg", optimize=True, **options)


def _png(picture: Picture, target: Path, _: Floats) -> None:
    chunks = dict(picture.encoding.colour_chunks)
    if picture.bits == 8:
        info = PngImagePlugin.PngInfo()
        for name, body in chunks.items():
            info.add(name, body)
        _save(picture, target, "png", pnginfo=info, compress_level=ZLIB_LEVEL)
        return
    if profile := picture.encoding.icc_profile:
        chunks[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(profile)
    data = cv2.imencode(".png", red_and_blue_swapped(picture.pixels))[1].data
    with target.open("wb") as stream:
        stream.write(data[:PNG_HEADER_BYTES])
        for name, body in chunks.items():
            stream.write(
                struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
            )
        stream.write(data[PNG_HEADER_BYTES:])


def _tiff(picture: Picture, target: Path, _: Floats) -> None:
    if picture.bits == 8:
        _save(picture, target, "tiff", compression="tiff_adobe_deflate")
        return
    # Pillow writes no 16-bit colour and OpenCV no profile, so the samples follow Pillow's tags as one strip.
    tag, encoding, channels = ExifTags.Base, picture.encoding, len(picture.mode)
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II")
    tags.update(encoding.credits)
    tags[tag.ImageWidth], tags[tag.ImageLength] = picture.size
    tags[tag.SamplesPerPixel], tags[tag.BitsPerSample] = channels, (16,) * channels
    tags[tag.Compression], tags[tag.PhotometricInterpretation] = 1, 1 if channels == 1 else 2
    tags[tag.StripOffsets], tags[tag.StripByteCounts] = 0, picture.pixels.nbytes
    tags[tag.RowsPerStrip] = picture.size[1]
    if picture.has_alpha:
        tags[tag.ExtraSamples] = 2
    if encoding.icc_profile:
        tags[tag.InterColorProfile] = encoding.icc_profile
    if encoding.dpi:
        tags[tag.XResolution], tags[tag.YResolution] = encoding.dpi
    with target.open("wb") as stream:
        tags.save(stream)
        stream.write(picture.pixels.astype("<u2", copy=False).data)


def _webp(picture: Picture, target: Path, _: Floats) -> None:
    if picture.encoding.options.get("lossless", picture.encoding.format != "jpeg"):
        _save(picture, target, "webp", lossless=True, quality=25, method=1)
    else:
        _save(picture, target, "webp", quality=WEBP_QUALITY, method=2)


def _avif(picture: Picture, target: Path, _: Floats) -> None:
    _save(picture, target, "avif", quality=AVIF_QUALITY, subsampling="4:4:4", speed=8, max_threads=1)


def _gif(picture: Picture, target: Path, _: Floats) -> None:
    colours = picture.image().convert("RGB")
    indexed = colours.quantize(PALETTE_COLOURS)
    if colours.getcolors(PALETTE_COLOURS) is None:
        # The nearest colour would undo the change. Diffusing the error keeps it, on average.
        indexed = colours.quantize(palette=indexed, dither=Image.Dither.FLOYDSTEINBERG)
    if picture.has_alpha:
        indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * (PALETTE_COLOURS + 1), b"\0"))
        indexed.paste(PALETTE_COLOURS, mask=Image.fromarray(picture.pixels[..., -1] == 0))
        indexed.info["transparency"] = PALETTE_COLOURS
    indexed.save(target, "gif")


def _bmp(picture: Picture, target: Path, _: Floats) -> None:
    if picture.has_alpha:  # Pillow's header would not declare the alpha
        target.write_bytes(cv2.imencode(".bmp", red_and_blue_swapped(picture.pixels))[1].data)
    else:
        _save(picture, target, "bmp")


SCREEN_MODES = ("L", "LA", "RGB", "RGBA")
WRITERS = {
    "png": Writer(_png, SCREEN_MODES, 2**31 - 1, bits=16),
    "jpeg": Writer(_jpeg, ("L", "RGB", "CMYK"), 65_500),
    "webp": Writer(_webp, SCREEN_MODES, 16_383),
    "tiff": Writer(_tiff, (*SCREEN_MODES, "CMYK"), 2**31 - 1, bits=16),
    "avif": Writer(_avif, SCREEN_MODES, 32_768),
    "gif": Writer(_gif, SCREEN_MODES, 65_535, converts=False),
    "bmp": Writer(_bmp, ("L", "RGB", "RGBA"), 2**31 - 1, converts=False),
}
