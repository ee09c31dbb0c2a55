"""Picture files: the pages of a TIFF, the pictures of a HEIC collection, and the frames of an animation."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps
from PIL.ExifTags import Base

from dyetrace.formats.containers import shots
from dyetrace.formats.containers.contents import (
    DAMAGED,
    Contents,
    Itself,
    Member,
    Omitted,
    PixelBudget,
    Request,
    png,
)
from dyetrace.formats.image import decoding
from dyetrace.formats.image.codecs import heif, tiff
from dyetrace.formats.image.metadata import directories

ALL_FRAMES = 16  # an animation of up to so many frames is examined frame by frame
PIXELS_PER_BYTE = 20_000  # more than a blank fax, or a GIF of a screen on which little happens
FRAME_SECONDS = 0.1  # where none is stated, as browsers have it


def contents(format: str, file: Path, request: Request) -> Contents:
    if "image" not in request.media:
        return
    several = None
    if format in READERS:
        try:
            with warnings.catch_warnings(action="ignore"):
                several = READERS[format](file.read_bytes(), request)
        except Exception:  # whoever examines the file says what is wrong with it
            several = None
    yield from several or [Itself("image")]


def _tiff(data: bytes, request: Request) -> Contents | None:
    chain = directories.parse(data)
    pages = [n for n, tags in enumerate(chain) if not tags.number(Base.NewSubfileType) & tiff.PREVIEW_OR_MASK]
    return _pages(data, pages, chain, request) if any(pages) else None


def _pages(data: bytes, pages: list[int], chain: list[directories.Directory], request: Request) -> Contents:
    read, budget = tiff.page_reader(data), PixelBudget(len(data), PIXELS_PER_BYTE)

    def write(page: int, target: BinaryIO) -> None:
        with warnings.catch_warnings(action="ignore"):
            target.write(png(read(page).image()))
        strips = zip(*map(chain[page].numbers, (Base.StripOffsets, Base.StripByteCounts)), strict=False)
        if any(start + size > len(data) for start, size in strips):
            raise EOFError  # what the page lacks was left blank

    for done, page in enumerate(pages):
        request.report(done / len(pages))
        budget.spend(chain[page].number(Base.ImageWidth) * chain[page].number(Base.ImageLength))
        yield Member(f", page {done + 1}", partial(write, page), "image")
    if len(chain) > directories.MOST_DIRECTORIES:
        yield Omitted(f", from page {len(pages) + 1} on", "The file has too many pages. Split it.")


def _heic(data: bytes, request: Request) -> Contents | None:
    if b"moov" in heif.checked(data):
        return _first_frame_only()
    collection = pillow_heif.open_heif(io.BytesIO(data))
    return _collected(collection, request) if len(collection) > 1 else None


def _collected(collection: Any, request: Request) -> Contents:
    def write(target: BinaryIO) -> None:
        target.write(png(collection[0].to_pillow()))

    count = len(collection)
    for done in range(count):
        request.report(done / count)
        yield Member(f", picture {done + 1}", write, "image")
        del collection[0]  # it keeps the pixels that it has decoded


def _animation(format: str, data: bytes, request: Request) -> Contents | None:
    if format == "avif" and b"moov" not in heif.checked(data):
        return None
    image = decoding.opened(data, format)
    if not getattr(image, "is_animated", False):
        return None
    if image.width * image.height > shots.MOST_FRAME_PIXELS:
        return _first_frame_only()
    return _chosen_frames(image, PixelBudget(len(data), PIXELS_PER_BYTE), request)


def _first_frame_only() -> Contents:
    yield Itself("image")
    yield Omitted("", "Only the first frame of this animation was read. Send the others as pictures.")


def _chosen_frames(image: Any, budget: PixelBudget, request: Request) -> Contents:
    count: int = image.n_frames
    damaged: list[Omitted] = []

    def frames() -> Iterator[shots.Frame[tuple[int, Image.Image]]]:
        seconds = 0.0
        for index in range(count):
            request.report(index / count)
            try:
                image.seek(index)
                decoding.require_within_limit(image.width * image.height)
                budget.spend(image.width * image.height)
                picture = ImageOps.exif_transpose(
                    image.convert("RGBA" if image.has_transparency_data else "RGB")
                )
            except (OSError, EOFError, ValueError, SyntaxError):
                damaged.append(Omitted(f", from frame {index + 1} on", DAMAGED))
                return
            thumbnail = picture.convert("L").resize(shots.THUMBNAIL_SIZE, Image.Resampling.BOX)
            yield shots.Frame((index + 1, picture), seconds, index / count, np.asarray(thumbnail))
            seconds += (image.info.get("duration") or 0) / 1000 or FRAME_SECONDS

    selection = shots.Selection(frames())
    for frame in frames() if count <= ALL_FRAMES else selection:
        number, picture = frame.picture
        yield Member(f", frame {number}", partial(_write, picture), "image")
    yield from damaged
    if selection.dropped:
        yield Omitted("", shots.thinned(selection.dropped))


def _write(picture: Image.Image, target: BinaryIO) -> None:
    target.write(png(picture))


# Each gives None for a file that holds one picture.
READERS: dict[str, Callable[[bytes, Request], Contents | None]] = {
    "tiff": _tiff,
    "heic": _heic,
    **{format: partial(_animation, format) for format in ("gif", "png", "webp", "avif")},
}
