"""A TIFF page's samples, to and from the strips or tiles that hold them.

Pillow has no mode for 16-bit colour or for CMYK with alpha. TIFF's lossless codecs see only bytes, so Pillow
is given each strip as a grey picture, and the rest is done here.
"""

import io
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base

from dyetrace.core.arrays import Integers
from dyetrace.formats.image.metadata import directories
from dyetrace.formats.image.metadata.directories import LONG, SHORT, Directory, DirectoryWriter
from dyetrace.formats.image.picture import image_of, strips

RAW, JPEG, DEFLATE, PACKBITS = 1, 7, 8, 32773
PREDICTING = {DEFLATE, 5, 32946, 34925, 50000}  # and LZW, the old Deflate, LZMA and Zstandard
LOSSLESS = {RAW, PACKBITS, *PREDICTING}
DIFFERENCES, SEPARATE_PLANES = 2, 2
JPEG_QUALITY = 95
STRIP_BYTES = 2**18


def read(data: bytes, tags: Directory, pixels: Integers) -> None:
    """Decode a page's samples of 8 or 16 bits into the array, which may lack the last channels."""
    height, width, _ = pixels.shape
    channels = tags.number(Base.SamplesPerPixel, 1)
    if tiled := Base.TileWidth in tags.values:
        rows, columns = tags.number(Base.TileLength), tags.number(Base.TileWidth)
        offsets, sizes = tags.numbers(Base.TileOffsets), tags.numbers(Base.TileByteCounts)
    else:
        rows, columns = tags.number(Base.RowsPerStrip, height), width
        offsets, sizes = tags.numbers(Base.StripOffsets), tags.numbers(Base.StripByteCounts)
    separate = tags.number(Base.PlanarConfiguration) == SEPARATE_PLANES
    planes = [pixels[..., channel : channel + 1] for channel in range(channels)] if separate else [pixels]
    places = itertools.product(planes, range(0, height, rows), range(0, width, columns))
    for (plane, top, left), offset, size in zip(places, offsets, sizes, strict=True):
        part = plane[top : top + rows, left : left + columns]
        shape = (rows if tiled else len(part), columns, 1 if separate else channels)
        unpacked = _unpacked(memoryview(data)[offset : offset + size], shape, tags)
        for lines, samples in zip(strips(len(part)), unpacked, strict=False):
            whole = np.cumsum(samples, axis=1, dtype=pixels.dtype) if _holds_differences(tags) else samples
            part[lines] = whole[: lines.stop - lines.start, : part.shape[1], : part.shape[2]]


def write(samples: Integers, tags: Directory, writer: DirectoryWriter) -> Directory:
    """Write the samples, compressed as the tags say. Gives the tags with their layout added."""
    height, width, channels = samples.shape
    rows, offsets, sizes = 8 * math.ceil(STRIP_BYTES / 8 / samples[0].nbytes), [], []  # whole JPEG blocks
    for strip in strips(height, rows):
        part = samples[strip]
        if _holds_differences(tags):
            part = np.diff(part, axis=1, prepend=np.zeros_like(part[:, :1]))
        packed = _packed(
            part.astype(f"{tags.order}u{part.itemsize}", order="C"), tags.number(Base.Compression)
        )
        offsets.append(writer.place(packed))
        sizes.append(len(packed))
    return _laid_out(tags, (height, width, channels), 8 * samples.itemsize, min(rows, height), offsets, sizes)


def _holds_differences(tags: Directory) -> bool:
    return tags.number(Base.Predictor) == DIFFERENCES and tags.number(Base.Compression) in PREDICTING


def _laid_out(
    tags: Directory, shape: Sequence[int], bits: int, rows: int, offsets: list[int], sizes: list[int]
) -> Directory:
    height, width, channels = shape
    tags = tags.setting(SHORT, {Base.SamplesPerPixel: [channels], Base.BitsPerSample: [bits] * channels})
    tags = tags.setting(LONG, {Base.ImageWidth: [width], Base.ImageLength: [height]})
    return tags.setting(
        LONG, {Base.RowsPerStrip: [rows], Base.StripOffsets: offsets, Base.StripByteCounts: sizes}
    )


def _unpacked(packed: memoryview, shape: tuple[int, int, int], tags: Directory) -> Iterator[Integers]:
    """One strip or tile, some rows at a time, since a page may be a single strip."""
    compression, (rows, columns, channels) = tags.number(Base.Compression, RAW), shape
    bits = tags.number(Base.BitsPerSample)
    if compression == RAW:
        samples = np.frombuffer(packed, f"{tags.order}u{bits // 8}", math.prod(shape)).reshape(shape)
        yield from (samples[lines] for lines in strips(rows))
        return
    grey = Directory(tags.order).setting(SHORT, {Base.Compression: [compression]})
    grey, stream = grey.setting(SHORT, {Base.PhotometricInterpretation: [1]}), io.BytesIO()
    writer = DirectoryWriter(stream, grey)
    offset = writer.place(bytes(packed))
    writer.append(_laid_out(grey, (rows, columns * channels, 1), bits, rows, [offset], [len(packed)]))
    stream.seek(0)
    image = TiffImagePlugin.TiffImageFile(stream)
    image.im = Image.new(image.mode, image.size, None).im  # or Pillow would count each sample as a pixel
    for lines in strips(rows):
        yield np.asarray(image.crop((0, lines.start, image.width, lines.stop))).reshape(-1, columns, channels)


def _packed(samples: Integers, compression: int) -> bytes:
    stream = io.BytesIO()
    if compression == RAW:
        return samples.tobytes()
    if compression == JPEG:
        image = image_of(samples, "L" if samples.shape[2] == 1 else "RGB")
        image.save(stream, "jpeg", quality=JPEG_QUALITY, subsampling=0, optimize=True)
        return stream.getvalue()
    grey = image_of(samples.reshape(len(samples), -1).view(np.uint8), "L")
    name = TiffImagePlugin.COMPRESSION_INFO[compression]
    grey.save(stream, "tiff", compression=name, strip_size=samples.nbytes)
    (tags,) = directories.parse(stream.getvalue())
    return stream.getvalue()[tags.number(Base.StripOffsets) :][: tags.number(Base.StripByteCounts)]
