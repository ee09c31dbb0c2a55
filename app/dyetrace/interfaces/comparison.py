"""What a medium offers so that a leak can be shown beside an accused's copy. The master is never shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from dyetrace.core.arrays import Bits
from dyetrace.interfaces.embedding import EmbeddingParameters

WIDTH_PIXELS = 640  # enough for half a page, and of little use to anyone who wants the work itself
MATCHED, UNMATCHED, LETTERING = "#c2255c", "#dee2e6", "#495057"
BAR_PIXELS = 22
LETTER_PIXELS = 19
LEAST_SPAN_PIXELS = 3  # a minute of an audiobook must still show


@dataclass(frozen=True)
class Issued:
    """An accused's copy. ``file`` gives all of it, which may mean rendering it."""

    master: Path
    parameters: EmbeddingParameters
    codeword: Bits
    file: Callable[[], Path]


@dataclass(frozen=True)
class Pair:
    """Small pictures in RGB, with the matched part marked, and what they show in plain words."""

    leak: Image.Image | None
    copy: Image.Image | None
    caption: str


def bar(spans: Iterable[tuple[float, float]], whole: float, first: str, last: str) -> Image.Image:
    """Where the spans lie between 0 and ``whole``, with a label under each end."""
    image = Image.new("RGB", (WIDTH_PIXELS, BAR_PIXELS + 3 * LETTER_PIXELS // 2), "white")
    draw, scale = ImageDraw.Draw(image), WIDTH_PIXELS / whole
    draw.rectangle((0, 0, WIDTH_PIXELS, BAR_PIXELS), UNMATCHED)
    for start, stop in spans:
        left = min(start * scale, WIDTH_PIXELS - LEAST_SPAN_PIXELS)
        draw.rectangle((left, 0, max(stop * scale, left + LEAST_SPAN_PIXELS), BAR_PIXELS), MATCHED)
    for label, across, anchor in ((first, 0, "ld"), (last, WIDTH_PIXELS, "rd")):
        draw.text((across, image.height), label, LETTERING, anchor=anchor, font_size=LETTER_PIXELS)
    return image
