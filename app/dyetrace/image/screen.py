"""A marked picture at a screen's size, for a page that shows it in place."""

from collections.abc import Callable
from pathlib import Path

from dyetrace.core.arrays import Floats
from dyetrace.formats.image.codecs.jpeg import QUALITY
from dyetrace.formats.image.picture import Change, Picture
from dyetrace.image.common.planes import fitted
from dyetrace.image.common.resampling import image_of, reduced_colours

SCREEN_PIXELS = 1600 * 1200  # above the canvas's, so the reduction keeps all of the mark


def write_for_screen(picture: Picture, mark: Callable[[Picture], Floats], target: Path) -> None:
    """Mark the first page as any copy is marked, and save it on white as a JPEG that every browser shows."""
    picture.lighten(Change(mark(picture), picture.size))
    profile = picture.encoding.metadata.icc_profile if picture.mode.startswith("RGB") else b""
    reduced = image_of(reduced_colours(picture, fitted(picture.size, SCREEN_PIXELS)))
    reduced.save(target, "jpeg", quality=QUALITY, optimize=True, icc_profile=profile)
