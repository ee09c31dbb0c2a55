"""Arrays to picture files, in ways that keep a faint change and lose nothing silently."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dyetrace.core.arrays import Floats
from dyetrace.errors import UnsupportedMediaError, UnusableInputError
from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.codecs import avif, bmp, gif, heic, jpeg, png, tiff, webp
from dyetrace.formats.image.picture import Change, Encoding, Marking, Picture, strips


@dataclass(frozen=True)
class Writer:
    """A format's writer, and the limits within which a master of another format converts to it."""

    write: Callable[[Picture, Marking, Path], None]
    modes: tuple[str, ...] = ()
    longest_side: int = 2**31 - 1
    bits: int = 8
    megapixels: Callable[[Picture], float] = lambda _: math.inf
    """The largest picture that the encoder handles within a worker's memory."""

    def takes(self, picture: Picture) -> bool:
        return (
            picture.mode in self.modes
            and picture.bits <= self.bits
            and max(picture.size) <= self.longest_side
            and math.prod(picture.size) <= decoding.affordable(self.megapixels(picture)) * 10**6
            and not picture.further_pages
        )


SCREEN_MODES = ("L", "LA", "RGB", "RGBA")
WRITERS = {
    "png": Writer(png.write, SCREEN_MODES, bits=16),
    "jpeg": Writer(jpeg.write, ("L", "RGB", "CMYK"), 65_500),
    "webp": Writer(
        webp.write,
        SCREEN_MODES,
        16_383,
        megapixels=lambda it: webp.most_megapixels(it.encoding, it.has_alpha),
    ),
    "tiff": Writer(tiff.write, (*SCREEN_MODES, "CMYK", "CMYKA"), bits=16),
    "avif": Writer(avif.write, SCREEN_MODES, 32_768, megapixels=lambda _: avif.MEGAPIXELS),
    "heic": Writer(heic.write, ("L", "RGB"), 32_768),
    "gif": Writer(gif.write),
    "bmp": Writer(bmp.write),
}


def formats_for(picture: Picture) -> list[str]:
    """The formats that keep the picture's size, depth, alpha, colours and pages, in bounded memory."""
    return [
        name for name, writer in WRITERS.items() if name == picture.encoding.format or writer.takes(picture)
    ]


def notes_on(picture: Picture) -> list[str]:
    """All that a marked file does not keep of this master."""
    losses, metadata = list(picture.encoding.notes), picture.encoding.metadata
    if any(_hides_colour(page) for page in picture.pages):
        losses.append(notes.HIDDEN_COLOUR)
    lost = metadata.native or metadata.orientation != 1 or picture.encoding.format in ("heic", "avif")
    if lost and len(formats_for(picture)) > 1:
        losses.append(notes.CONVERSION)
    return list(dict.fromkeys(losses))


def write_marked(picture: Picture, mark: Callable[[Picture], Floats], target: Path, format: str) -> None:
    """Change each page's lightness in place, and save the picture so that the change is kept.

    ``mark`` gives a page's change in 8-bit levels, upright and at any size: it is stretched to the page's.
    """
    if format not in WRITERS:
        raise UnsupportedMediaError(f"Pictures are not written as {format}. Ask for {', '.join(WRITERS)}.")
    if format not in formats_for(picture):
        decoding.require_affordable(picture.size, WRITERS[format].megapixels(picture), format)
        (width, height), pages = picture.size, " with further pages" * bool(picture.further_pages)
        raise UnusableInputError(
            f"{format.upper()} would lose part of this {picture.bits}-bit {picture.mode} picture of "
            f"{width} x {height} pixels{pages}. Ask for {' or '.join(formats_for(picture))}."
        )
    if format != picture.encoding.format:
        picture = replace(
            picture, encoding=Encoding(picture.encoding.format, picture.encoding.metadata.portable())
        )

    WRITERS[format].write(picture, lambda page: Change(mark(page), page.size), target)


def _hides_colour(page: Picture) -> bool:
    if not page.has_alpha or "key" in page.encoding.options:
        return False
    return any(page.pixels[rows][page.pixels[rows, :, -1] == 0].any() for rows in strips(len(page.pixels)))
