"""PNG. It is written here, strip by strip, since no library writes all of its kinds."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zlib import compress as stored_deflate

import numpy as np
from isal import isal_zlib as zlib  # five times as fast, and a mark leaves no long repeats to look for

from dyetrace.core.arrays import Bytes, Integers
from dyetrace.formats.counting import require_few
from dyetrace.formats.image import decoding, notes, palette
from dyetrace.formats.image.metadata import png_texts
from dyetrace.formats.image.metadata.kept import Metadata, Part
from dyetrace.formats.image.picture import (
    Encoding,
    Marking,
    Picture,
    blank_pixels,
    stored_view,
    strips,
    upright,
)

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBxxB")
GREY, COLOUR, INDEXED, GREY_ALPHA, COLOUR_ALPHA = 0, 2, 3, 4, 6
KINDS_BY_CHANNELS = {1: GREY, 2: GREY_ALPHA, 3: COLOUR, 4: COLOUR_ALPHA}
CHANNELS_BY_KIND = {kind: channels for channels, kind in KINDS_BY_CHANNELS.items()}
KEPT = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI", b"pHYs", b"oFFs", b"sCAL", b"sTER", b"tIME")
REWRITTEN = (b"IHDR", b"PLTE", b"tRNS", b"bKGD", b"IDAT", b"IEND", b"iCCP", b"eXIf")
PASSES = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))
"""Of an interlaced picture: the first row and column of each pass, and the steps down and across."""
PAETH = 4
LINES_AT_ONCE = 16
DECODED_AT_ONCE_BYTES = 2**22
INFLATED_AT_ONCE_BYTES = 2**14  # of compressed data, which may grow a thousandfold
METRES_AN_INCH = 0.0254


def read(data: bytes) -> Picture:
    chunks = list(_chunks(data))
    found = dict(chunks)
    width, height, bits, kind, interlaced = HEADER.unpack(found[b"IHDR"])
    decoding.require_within_limit(width * height)
    losses = notes.left_out(
        notes.name_of(name) for name in found if name not in KEPT + REWRITTEN + png_texts.NAMES
    )
    losses += [notes.TRAILER] * (len(data) > len(SIGNATURE) + sum(12 + len(body) for _, body in chunks))
    texts = [(name, bytes(body)) for name, body in chunks if name in png_texts.NAMES]
    native, packet = png_texts.cleaned(texts, losses, decoding.MOST_TEXT_BYTES)
    native += [(name, bytes(found[name])) for name in KEPT if name in found]
    image = decoding.opened(data, "png")
    decoding.require_still(getattr(image, "is_animated", False))
    metadata = Metadata.of(
        image.info | {"exif": bytes(found.get(b"eXIf", b"")), "xmp": packet}, losses, native
    )

    options: dict[str, Any] = {"indexed": kind == INDEXED, "interlaced": bool(interlaced)}
    widening = 255 // (2**bits - 1) or 1
    if kind == INDEXED:
        losses.append(notes.PALETTE)
        for index in found.get(b"bKGD", b""):
            options["background"] = list(found[b"PLTE"][3 * index :][:3]) or None
    else:
        image.info.pop("transparency", None)
        for option, name in (("key", b"tRNS"), ("background", b"bKGD")):
            if name in found and (option != "key" or kind in (GREY, COLOUR)):
                options[option] = (
                    np.frombuffer(found[name], ">u2").astype(int) % 2**bits * widening
                ).tolist()
    losses += [notes.widened(bits)] * (bits < 8)
    if bits == 16:
        channels = CHANNELS_BY_KIND[kind]
        pixels, stored = blank_pixels(
            (height, width, channels + ("key" in options)), 16, metadata.orientation
        )
        _read_deep(chunks, stored[..., :channels], kind, bool(interlaced))
    else:
        pixels = upright(decoding.shallow(image)[0], metadata.orientation)
        pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1))) if "key" in options else pixels
    for rows in strips(len(pixels)) if "key" in options else ():
        pixels[rows, :, -1] = (pixels[rows, :, :-1] != options["key"]).any(axis=2) * np.iinfo(
            pixels.dtype
        ).max
    mode = decoding.MODES_BY_CHANNELS[pixels.shape[2]]
    return Picture(pixels, mode, Encoding("png", metadata, options, losses))


def write(picture: Picture, marking: Marking, target: Path) -> None:
    metadata, options = picture.encoding.metadata, picture.encoding.options
    parts, background = _parts(metadata), options.get("background")
    if options.get("indexed"):
        indices, colours = palette.changed(picture, marking(picture))
        samples, kind = Picture(indices, "L", picture.encoding).stored(), INDEXED
        parts.append((b"PLTE", colours[:, :3].tobytes()))
        if picture.has_alpha:
            parts.append((b"tRNS", colours[:, 3].tobytes()))
        if background:
            parts.append((b"bKGD", bytes([np.abs(colours[:, :3] - np.array(background)).sum(1).argmin()])))
    else:
        picture.lighten(marking(picture))
        shown = _keyed(picture.pixels, options["key"]) if "key" in options else picture.pixels
        samples = stored_view(shown, metadata.orientation)
        kind = KINDS_BY_CHANNELS[samples.shape[2]]
        for name, colour in ((b"tRNS", options.get("key")), (b"bKGD", background)):
            if colour:
                parts.append((name, np.array(colour, ">u2").tobytes()))
    interlaced = options.get("interlaced", False)
    header = HEADER.pack(samples.shape[1], len(samples), picture.bits, kind, interlaced)
    packer = zlib.compressobj()
    with target.open("wb") as stream:
        stream.write(SIGNATURE + b"".join(_chunk(*part) for part in [(b"IHDR", header), *parts]))
        for top, left, down, across in PASSES if interlaced else [(0, 0, 1, 1)]:
            for lines in _lines(samples[top::down, left::across], filtered=kind != INDEXED):
                if packed := packer.compress(lines.data):
                    stream.write(_chunk(b"IDAT", packed))
        stream.write(_chunk(b"IDAT", packer.flush()) + _chunk(b"IEND", b""))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start, name, count = len(SIGNATURE), b"", 0
    while name != b"IEND":
        require_few(count := count + 1, "chunks")
        size, name = struct.unpack_from(">I4s", data, start)
        checked = memoryview(data)[start + 4 : start + 8 + size]
        if (zlib.crc32(checked),) != struct.unpack_from(">I", data, start + 8 + size):
            raise ValueError("A checksum is wrong")
        yield name, checked[4:]
        start += 12 + size


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))


def _read_deep(
    chunks: list[tuple[bytes, memoryview]], samples: Integers, kind: int, interlaced: bool
) -> None:
    """Decode 16-bit samples into the array. OpenCV would hold the whole picture twice, so it is given strips.

    Each strip is a PNG of its own, which begins with the line above it, since filters refer to that.
    """
    pieces, pending = _inflated(chunks), bytearray()
    channels = slice(2, 4) if kind == GREY_ALPHA else slice(None)  # OpenCV widens grey with alpha
    for top, left, down, across in PASSES if interlaced else [(0, 0, 1, 1)]:
        part = samples[top::down, left::across]
        above = bytes(1 + 2 * part.shape[1] * part.shape[2])
        for rows in strips(len(part) if part.size else 0, 1 + DECODED_AT_ONCE_BYTES // len(above)):
            count = rows.stop - rows.start
            while len(pending) < count * len(above):
                pending += next(pieces)
            lines, pending = above + pending[: count * len(above)], pending[count * len(above) :]
            header = HEADER.pack(part.shape[1], 1 + count, 16, kind, False)
            strip = [(b"IHDR", header), (b"IDAT", stored_deflate(lines, 0)), (b"IEND", b"")]
            part[rows] = decoding.deep(SIGNATURE + b"".join(_chunk(*each) for each in strip))[1:, :, channels]
            above = b"\0" + part[rows.stop - 1].astype(">u2").tobytes()


def _inflated(chunks: list[tuple[bytes, memoryview]]) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for body in (body for name, body in chunks if name == b"IDAT"):
        for start in range(0, len(body), INFLATED_AT_ONCE_BYTES):
            yield inflater.decompress(body[start : start + INFLATED_AT_ONCE_BYTES])


def _parts(metadata: Metadata) -> list[Part]:
    parts = list(metadata.native)
    if metadata.icc_profile:
        parts.insert(0, (b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)))
    if metadata.dpi and b"pHYs" not in dict(parts):
        parts.append((b"pHYs", struct.pack(">IIB", *(round(n / METRES_AN_INCH) for n in metadata.dpi), 1)))
    if metadata.exif:
        parts.append((b"eXIf", metadata.exif))
    if metadata.xmp:
        parts.append((b"iTXt", png_texts.XMP_KEYWORD + bytes(5) + metadata.xmp))
    return parts


def _keyed(pixels: Integers, key: list[int]) -> Integers:
    """The colours, with the key where the picture is transparent and nowhere else."""
    colours = pixels[..., :-1]
    for rows in strips(len(pixels)):
        strip = colours[rows]
        strip[(strip == key).all(axis=2), -1] ^= 1
        strip[pixels[rows, :, -1] == 0] = key
    return colours


def _lines(samples: Integers, *, filtered: bool) -> Iterator[Bytes]:
    """Strips of scan lines, each sample less Paeth's prediction of it if ``filtered``."""
    step = samples.shape[2] * samples.itemsize
    for rows in strips(len(samples) if samples.size else 0, LINES_AT_ONCE):
        part = samples[max(rows.start - 1, 0) : rows.stop].astype(f">u{samples.itemsize}", order="C")
        plain = np.pad(part.reshape(len(part), -1).view(np.uint8), ((int(rows.start == 0), 0), (step, 0)))
        lines = np.zeros((len(plain) - 1, plain.shape[1] - step + 1), np.uint8)
        lines[:, 1:] = plain[1:, step:]
        if filtered:
            lines[:, 0] = PAETH
            lines[:, 1:] -= _paeth(plain[1:, :-step], plain[:-1, step:], plain[:-1, :-step])
        yield lines


def _paeth(left: Bytes, above: Bytes, corner: Bytes) -> Bytes:
    """Whichever neighbour is nearest to left + above - corner."""
    down, across = left.astype(np.int16) - corner, above.astype(np.int16) - corner
    to_left, to_above, to_corner = np.abs(across), np.abs(down), np.abs(down + across)
    # Products choose several times faster than np.where does.
    other = corner + (above - corner) * (to_above <= to_corner)
    chosen: Bytes = other + (left - other) * (to_left <= np.minimum(to_above, to_corner))
    return chosen
