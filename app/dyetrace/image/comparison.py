"""A leaked picture beside an accused's copy, each with the part that they share outlined."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFilter

from dyetrace.formats.image.picture import Picture
from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.image.common.planes import scaled
from dyetrace.image.common.resampling import reduced_image
from dyetrace.interfaces.comparison import MATCHED, WIDTH_PIXELS, Issued, Pair

BLUR_PIXELS = 5  # hides the rest of a leak, which may be unmarked, and of a copy, which has not leaked
PALENESS = 0.4
LINE_PIXELS = 4
LEAST_TURN_DEGREES = 0.5
LEAST_RESIZING = 0.02


def render_comparison(leak: Path, copy: Issued | None, alignment: Mapping[str, Any]) -> Pair:
    return Pair(
        _outlined(read_leak(leak), alignment["leak_outline"]),
        _outlined(read_master(copy.file()).pages[alignment["page"] - 1], alignment["master_outline"])
        if copy
        else None,
        _caption(alignment),
    )


def _outlined(picture: Picture, outline: Sequence[Sequence[float]]) -> Image.Image:
    """A thumbnail that is blurred outside the outline, which is in shares of its width and height."""
    image = reduced_image(picture.colours(), scaled(picture.size, WIDTH_PIXELS / max(picture.size)))
    white = Image.new("RGB", image.size, "white")
    shown = Image.blend(image.filter(ImageFilter.GaussianBlur(BLUR_PIXELS)), white, PALENESS)
    if len(corners := [(x * (image.width - 1), y * (image.height - 1)) for x, y in outline]) > 2:
        ImageDraw.Draw(inside := Image.new("1", image.size)).polygon(corners, 1)
        shown.paste(image, mask=inside)
        ImageDraw.Draw(shown).polygon(corners, outline=MATCHED, width=LINE_PIXELS)
    return shown


def _caption(alignment: Mapping[str, Any]) -> str:
    (across, down), turn = alignment["scale"], alignment["rotation_degrees"]
    changes = ["mirrored"] * alignment["mirrored"]
    if abs(across / down - 1) > LEAST_RESIZING:
        changes.append(f"resized to {across:.0%} in width and {down:.0%} in height")
    elif abs(across - 1) > LEAST_RESIZING:
        changes.append(f"resized to {across:.0%}")
    if abs(turn) >= LEAST_TURN_DEGREES:
        changes.append(f"turned {abs(turn):g}° {'clockwise' if turn > 0 else 'anticlockwise'}")
    return (
        f"The part that matches is outlined, and covers {alignment['share_of_master']:.0%} of the copy."
        " The rest is blurred."
    ) + f" The picture in the leak was {' and '.join(changes)}." * bool(changes)
