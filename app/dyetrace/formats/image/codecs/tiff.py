"""TIFF. It is written here, since no library writes 16-bit colour together with its tags."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL.ExifTags import Base

from dyetrace.core.arrays import Integers
from dyetrace.errors import UnsupportedMediaError, UnusableInputError
from dyetrace.formats.image import decoding, notes, palette
from dyetrace.formats.image.codecs import tiff_strips
from dyetrace.formats.image.codecs.tiff_strips import DEFLATE, DIFFERENCES, JPEG, LOSSLESS, RAW
from dyetrace.formats.image.metadata import directories, exif
from dyetrace.formats.image.metadata.directories import BYTE, RATIONAL, SHORT, UNDEFINED, Directory
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Marking, Picture, blank_pixels, stored_view

WHITE_IS_ZERO, GREY, RGB, INDEXED, INKS, YCBCR = 0, 1, 2, 3, 5, 6
DEEP_MODES = {WHITE_IS_ZERO: "L", GREY: "L", RGB: "RGB", INKS: "CMYK"}
PREMULTIPLIED, STRAIGHT = 1, 2
PREVIEW_OR_MASK = 0b101  # among a directory's subfile flags
MOST_CHANNELS = 6
INCH, CENTIMETRE = 2, 3
LAYOUT_TAGS = {
    *range(Base.ImageWidth, Base.FillOrder + 1),
    *range(Base.SamplesPerPixel, Base.MaxSampleValue + 1),
    *range(Base.FreeOffsets, Base.T6Options + 1),
    *range(Base.TileWidth, Base.TileByteCounts + 1),
    *range(Base.ExtraSamples, Base.SMaxSampleValue + 1),
    *range(Base.JPEGProc, Base.ReferenceBlackWhite + 1),
    *(Base.StripOffsets, Base.PlanarConfiguration, Base.Predictor, Base.ColorMap, Base.JPEGTables),
    *(Base.XMLPacket, Base.InterColorProfile),
}


def read(data: bytes) -> Picture:
    chain = directories.parse(data)
    if Base.DNGVersion in chain[0].values or data[8:10] == b"CR":
        raise UnsupportedMediaError("A camera's raw file cannot be marked. Develop it to TIFF or JPEG first.")
    if len(chain) > directories.MOST_DIRECTORIES:
        raise UnusableInputError(f"The file has more than {directories.MOST_DIRECTORIES} pages. Split it.")
    pages = {
        n: tags for n, tags in enumerate(chain) if not tags.number(Base.NewSubfileType) & PREVIEW_OR_MASK
    }
    pages = pages or {0: chain[0]}
    decoding.require_within_limit(sum(_decoded_pixels(tags) for tags in pages.values()))
    losses = [notes.PREVIEWS] * (len(pages) < len(chain))
    losses += ["BigTIFF is written as ordinary TIFF."] * (b"+" in data[2:4])
    shallow = _shallow_pages(data, [number for number, tags in pages.items() if not _needs_own_reader(tags)])
    first, *further = (_page(data, tags, shallow, losses) for tags in pages.values())
    return replace(first, further_pages=further)


def read_leak(data: bytes, page: int = 0) -> Picture:
    """One page at 8 bits, with no metadata. What a truncated file lacks comes out blank."""
    return page_reader(data)(page)


def page_reader(data: bytes) -> Callable[[int], Picture]:
    """`read_leak` for any number of pages, by their places among the file's directories."""
    chain, opened = directories.parse(data), cache(lambda: decoding.opened(data, "tiff"))

    def read(page: int) -> Picture:
        decoding.require_within_limit(_decoded_pixels(chain[page]))
        if _needs_own_reader(chain[page]):
            return _page(data, chain[page], iter(()), []).plain()
        opened().seek(page)
        return Picture(*decoding.shallow(opened(), salvaging=True), Encoding("tiff"))

    return read


def write(picture: Picture, marking: Marking, target: Path) -> None:
    described = [_described(page.encoding.metadata) for page in picture.pages]
    with target.open("wb") as stream:
        writer = directories.DirectoryWriter(stream, described[0])
        for page, tags in zip(picture.pages, described, strict=True):
            samples, layout = _changed(page, marking)
            writer.append(tiff_strips.write(samples, tags.setting(SHORT, layout), writer))


def _decoded_pixels(tags: Directory) -> int:
    """How many pixels a decoder works through for a page, whose tiles may reach far beyond it."""
    height, width = tags.number(Base.ImageLength), tags.number(Base.ImageWidth)
    return max(height, tags.number(Base.TileLength)) * max(width, tags.number(Base.TileWidth))


def _needs_own_reader(tags: Directory) -> bool:
    """Whether the page is of a kind that Pillow has no mode for: 16 bits, or CMYK with alpha."""
    bits = tags.number(Base.BitsPerSample)
    return bits == 16 or (bits == 8 and _is_cmyk_with_alpha(tags))


def _is_cmyk_with_alpha(tags: Directory) -> bool:
    return (
        (tags.number(Base.PhotometricInterpretation), tags.number(Base.SamplesPerPixel)) == (INKS, 5)
        and tags.number(Base.ExtraSamples) in (PREMULTIPLIED, STRAIGHT)
        and tags.number(Base.Compression, RAW) in LOSSLESS
    )


def _shallow_pages(data: bytes, numbers: list[int]) -> Iterator[tuple[Integers, str]]:
    """Those pages' pixels and modes, each decoded when it is asked for. Pillow turns them upright."""
    image = decoding.opened(data, "tiff")
    for number in numbers:
        image.seek(number)
        yield decoding.shallow(image)


def _page(
    data: bytes, tags: Directory, shallow: Iterator[tuple[Integers, str]], losses: list[str]
) -> Picture:
    bits, colours = tags.number(Base.BitsPerSample, 1), tags.number(Base.PhotometricInterpretation)
    channels, compression = tags.number(Base.SamplesPerPixel, 1), tags.number(Base.Compression, RAW)
    if tags.number(Base.SampleFormat, 1) != 1 or not (bits <= 8 or (bits == 16 and colours in DEEP_MODES)):
        raise decoding.unsupported(f"TIFF with {bits}-bit samples of this kind")
    if colours not in (*DEEP_MODES, INDEXED, YCBCR) or channels > (
        4 + _is_cmyk_with_alpha(tags) if colours == INKS else MOST_CHANNELS
    ):
        raise decoding.unsupported("TIFF in Lab, or in CMYK with spot colours or further channels,")
    metadata = _metadata(tags, losses)
    if _needs_own_reader(tags):
        pixels, mode = _own_pixels(data, tags, metadata.orientation)
    else:
        pixels, mode = next(shallow)
    if compression == JPEG and mode in ("L", "RGB"):
        losses.append(notes.encoded_again("JPEG", tiff_strips.JPEG_QUALITY))
    elif compression not in LOSSLESS:
        losses.append("The compression is changed to Deflate, since the master's cannot hold the mark.")
        compression = DEFLATE
    indexed, extras = colours == INDEXED and channels == 1, tags.numbers(Base.ExtraSamples)
    losses += [notes.PALETTE] * indexed + [notes.widened(bits)] * (bits < 8)
    losses += [notes.STRAIGHT_ALPHA] * (PREMULTIPLIED in extras)
    losses += ["The tiles are stored as strips."] * (Base.TileWidth in tags.values)
    losses += notes.left_out(["extra channels"] * (len(extras) > mode.endswith("A")))
    options = {"compression": compression, "indexed": indexed, "predictor": tags.number(Base.Predictor, 1)}
    return Picture(pixels, mode, Encoding("tiff", metadata, options, losses))


def _own_pixels(data: bytes, tags: Directory, orientation: int) -> tuple[Integers, str]:
    colours, channels = tags.number(Base.PhotometricInterpretation), tags.number(Base.SamplesPerPixel, 1)
    mode, extra = DEEP_MODES[colours], tags.number(Base.ExtraSamples, STRAIGHT)
    mode += "A" * (channels > len(mode) and extra in (PREMULTIPLIED, STRAIGHT))
    shape = tags.number(Base.ImageLength), tags.number(Base.ImageWidth), len(mode)
    if channels < len(mode) or not all(shape):
        raise ValueError("The page lacks samples")
    decoding.require_short_sides(shape[:2])
    pixels, stored = blank_pixels(shape, tags.number(Base.BitsPerSample), orientation)
    tiff_strips.read(data, tags, stored)
    if colours == WHITE_IS_ZERO:
        np.invert(pixels[..., 0], out=pixels[..., 0])
    if extra == PREMULTIPLIED:
        decoding.straighten(pixels)
    return pixels, mode


def _metadata(tags: Directory, losses: list[str]) -> Metadata:
    kept = exif.without_pictures(tags.without(LAYOUT_TAGS), losses)
    if kept.maker_note and kept.maker_note.offset >= directories.FARTHEST_MAKER_NOTE_BYTES:
        losses.append(notes.MOVED_MAKER_NOTE)
    inch = {INCH: 1, CENTIMETRE: 2.54}.get(tags.number(Base.ResolutionUnit, INCH), 0)
    fractions = [(*tags.numbers(tag), 0, 1) for tag in (Base.XResolution, Base.YResolution)]
    info = {
        "icc_profile": tags.data(Base.InterColorProfile),
        "xmp": tags.data(Base.XMLPacket),
        "dpi": [inch * above / max(below, 1) for above, below, *_ in fractions],
    }
    return replace(Metadata.of(info, losses), exif=kept.serialised())


def _described(metadata: Metadata) -> Directory:
    tags = (directories.parse(metadata.exif)[0] if metadata.exif else Directory()).without(LAYOUT_TAGS)
    if metadata.dpi and Base.XResolution not in tags.values:
        across, down = ((round(100 * side), 100) for side in metadata.dpi)
        tags = tags.setting(RATIONAL, {Base.XResolution: across, Base.YResolution: down})
        tags = tags.setting(SHORT, {Base.ResolutionUnit: [INCH]})
    if metadata.icc_profile:
        tags = tags.setting(UNDEFINED, {Base.InterColorProfile: metadata.icc_profile})
    return tags.setting(BYTE, {Base.XMLPacket: metadata.xmp}) if metadata.xmp else tags


def _changed(page: Picture, marking: Marking) -> tuple[Integers, dict[int, Sequence[int]]]:
    """A page's samples as they are to be stored, and the tags that say what they stand for."""
    options = page.encoding.options
    compression, predictor = options.get("compression", DEFLATE), options.get("predictor", DIFFERENCES)
    layout: dict[int, Sequence[int]] = {Base.Compression: [compression], Base.PlanarConfiguration: [1]}
    colours = INKS if page.mode.startswith("CMYK") else GREY if page.mode.startswith("L") else RGB
    if options.get("indexed"):
        indices, entries = palette.changed(page, marking(page))
        page, colours = Picture(indices, "L", page.encoding), INDEXED
        table = np.pad(entries[:, :3], ((0, palette.ENTRIES - len(entries)), (0, 0)))
        layout[Base.ColorMap] = (table.T.ravel().astype(int) * 257).tolist()
    else:
        page.lighten(marking(page))
    if compression == JPEG and colours == RGB:
        colours, layout[Base.YCbCrSubSampling] = YCBCR, [1, 1]
    if page.has_alpha:
        layout[Base.ExtraSamples] = [STRAIGHT]
    if predictor == DIFFERENCES and compression in tiff_strips.PREDICTING:
        layout[Base.Predictor] = [DIFFERENCES]
    return stored_view(page.pixels, page.encoding.metadata.orientation), layout | {
        Base.PhotometricInterpretation: [colours]
    }
