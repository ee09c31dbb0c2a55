"""Pictures as a `Carrier`."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos import code
from dyetrace.core.arrays import Bits, Floats
from dyetrace.errors import UnusableInputError
from dyetrace.formats.browsers import SCREEN
from dyetrace.formats.image.picture import Picture
from dyetrace.formats.image.reading import format_of, read_leak, read_master
from dyetrace.formats.image.writing import WRITERS, formats_for, notes_on, write_marked
from dyetrace.image.carrier import cells
from dyetrace.image.carrier.copies import read_copies
from dyetrace.image.carrier.layout import Layout
from dyetrace.image.carrier.page import Page
from dyetrace.image.common.canvas import CANVAS_PIXELS, Canvas
from dyetrace.image.common.planes import fitted, floats, scaled
from dyetrace.image.common.resampling import image_of, reduced_colours
from dyetrace.image.common.views import Views
from dyetrace.image.comparison import render_comparison
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.image.leak import ImageLeak
from dyetrace.image.screen import write_for_screen
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.comparison import Issued, Pair
from dyetrace.interfaces.embedding import (
    Alignment,
    Covers,
    EmbeddingParameters,
    Extent,
    Format,
    Reading,
    Survey,
    Trial,
)

LEAST_SIDE_PIXELS = 64
LEAST_PIXELS = 160 * 160  # gives each symbol of the shortest code about six cells
LEAST_CROP_CANVAS_PIXELS = 128 * 128  # smaller crops seldom hold enough keypoints
BLANK_LEVELS = 2.0
CHAT_APP_PIXELS = 1280 * 960
CHAT_APP_SCALE = 0.9  # even a small picture is resampled, which moves it off its JPEG grid
CHAT_APP_QUALITY = 75
FEW_TONES = 16
FEW_TONES_SHARE = 0.99
TONE_GAP_LEVELS = 3  # tones that lie closer, as in a clear sky, cannot be told from the mark by rounding
SAMPLED_EVERY, MOST_SAMPLED_LINES = 3, 2000
ONE_INK_CAVEAT = (
    "The picture is drawn in its transparency, with one ink, and transparency is not marked. A recipient who"
    " fills their copy with that ink gets the master back without its mark. Give it a background."
)
FEW_TONES_CAVEAT = (
    "The picture has only a few tones. A recipient who rounds their copy to those, as a black-and-white scan"
    " does, gets the master back without its mark. Use a master with grey levels or texture if you can."
)


class ImageCarrier(Carrier):
    """Marks a picture's lightness, and reads a leak by comparing it with the master."""

    name = "image"
    version = 1
    finder = ImageFinder()
    formats: Mapping[str, Format] = {
        name: Format(f"image/{name}", ".jpg" if name == "jpeg" else f".{name}") for name in WRITERS
    } | {SCREEN: Format("image/jpeg", ".jpg")}
    trials: Sequence[Trial] = (
        *(Trial(strength, clarity=70) for strength in (1.0, 1.2, 1.45)),
        # Stronger marks may be seen, so they are used only where the master would otherwise be refused.
        *(Trial(strength, clarity=14) for strength in (1.7, 2.5, 3.5)),
    )

    def recognises(self, file: Path) -> bool:
        return format_of(file) is not None

    def survey(self, master: Path) -> Survey:
        picture = read_master(master)
        (width, height), canvas = picture.size, checked_canvas(picture)
        least = LEAST_CROP_CANVAS_PIXELS * width * height / canvas.luma.size
        return Survey(
            format=picture.encoding.format,
            formats=formats_for(picture),
            code_length=code.suitable_length(math.prod(cells.shape(canvas.size))),
            extent=Extent(width * height, round(least), "pixels"),
            properties={
                "width": width,
                "height": height,
                "mode": picture.mode,
                "bits": picture.encoding.options.get("bit_depth", picture.bits),
                "pages": len(picture.pages),
            },
            caveat=next(filter(None, map(_caveat, picture.pages)), None),
            notes=notes_on(picture),
        )

    def render(
        self,
        master: Path,
        parameters: EmbeddingParameters,
        codeword: Bits,
        target: Path,
        format: str,
        covers: Covers | None = None,
    ) -> None:
        numbers = itertools.count()

        def mark(page: Picture) -> Floats:
            return Layout.of(Canvas.of(page), parameters, next(numbers)).mark(2 * floats(codeword) - 1)

        if format == SCREEN:
            write_for_screen(read_master(master), mark, target)
        else:
            write_marked(read_master(master), mark, target, format)

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        _send_through_chat_app(read_leak(copy), target, keep)

    def read_trial(self, copy: Path, master: Path, parameters: EmbeddingParameters) -> dict[int, SoftSymbols]:
        """Each page of the copy is re-encoded and read alone. A blank page has nothing to leak."""
        degraded, symbols = _send_pages_through_chat_app(copy), {}
        pages = Page.all_of(read_master(master), parameters)
        for file in degraded:
            page = pages.pop(0)  # so that one canvas is held at a time
            if not _is_blank(page.canvas):
                readings = read_copies(Views.of(read_leak(file)), [page], hint=None)
                symbols[page.number] = (
                    readings[0].symbols if readings else SoftSymbols.unread(parameters.code_length)
                )
        return symbols

    def read(
        self,
        leak: ImageLeak,
        master: Path,
        parameters: EmbeddingParameters,
        hint: Any = None,
        excluding: Sequence[Alignment] = (),
    ) -> list[Reading]:
        return read_copies(leak.views, Page.all_of(read_master(master), parameters, excluding), hint)

    def compare(self, leak: Path, copy: Issued | None, alignment: Alignment) -> Pair:
        return render_comparison(leak, copy, alignment)


def checked_canvas(picture: Picture) -> Canvas:
    """The first page's canvas, unless the master is blank or too small to be marked."""
    for number, page in enumerate(picture.pages, 1):
        _require_room(page, f"Page {number}" if picture.further_pages else "The picture")
    canvas = Canvas.of(picture)
    if _is_blank(canvas):
        name = "The first page" if picture.further_pages else "The picture"
        raise UnusableInputError(
            f"{name} is blank, so it would lay its mark bare and match no leak. Upload one with some detail."
        )
    return canvas


def _is_blank(canvas: Canvas) -> bool:
    return bool(np.ptp(canvas.luma) < BLANK_LEVELS)


def _send_pages_through_chat_app(copy: Path) -> list[Path]:
    """A file for each page, so that the copy and its master need not be in memory together."""
    files: list[Path] = []
    for picture in read_master(copy).pages:
        files.append(copy.with_name(f"degraded-{len(files)}"))
        _send_through_chat_app(picture, files[-1], keep=1)
    return files


def _send_through_chat_app(picture: Picture, target: Path, keep: float) -> None:
    """Write the middle of the picture, with the share ``keep`` of its area, as a smaller JPEG."""
    width, height = scaled(picture.size, math.sqrt(keep))
    left, top = (picture.size[0] - width) // 2, (picture.size[1] - height) // 2
    kept = replace(picture, pixels=picture.pixels[top : top + height, left : left + width])
    size = fitted(scaled(kept.size, CHAT_APP_SCALE), CHAT_APP_PIXELS)
    image_of(reduced_colours(kept, size)).save(target, "jpeg", quality=CHAT_APP_QUALITY)


def _caveat(page: Picture) -> str | None:
    """How a recipient could get this page back without its mark, if they could."""
    tones = page.tones(FEW_TONES_SHARE)
    if len(tones) <= FEW_TONES and np.ptp(tones) >= TONE_GAP_LEVELS * (len(tones) - 1):
        return FEW_TONES_CAVEAT
    if page.has_alpha:
        step = max(SAMPLED_EVERY, max(page.size) // MOST_SAMPLED_LINES)
        sample = replace(page, pixels=page.pixels[::step, ::step]).plain().pixels
        if len(shown := sample[sample[..., -1] > 0][:, :-1]) and np.ptp(shown, axis=0).max() < BLANK_LEVELS:
            return ONE_INK_CAVEAT
    return None


def _require_room(page: Picture, name: str) -> None:
    width, height = page.size
    if min(fitted(page.size, CANVAS_PIXELS)) < LEAST_SIDE_PIXELS or width * height < LEAST_PIXELS:
        raise UnusableInputError(
            f"{name} is too small or too narrow to carry a mark, at {width} x {height} pixels. "
            "Upload a larger one: 256 pixels a side is enough."
        )
