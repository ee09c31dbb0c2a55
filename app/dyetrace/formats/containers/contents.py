"""What the reader of a container is asked for, and what it yields."""

import io
from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from PIL import Image

DAMAGED = "It is truncated or damaged, and was read as far as it goes. Send it again, whole."
ENCRYPTED = "It is encrypted. Open it with its password, and send what it holds."
BASE_PIXELS = 10**9
TEXT_PIECE_CHARACTERS = 2**21  # at four bytes each, the longest text that is examined
TEXT_OVERLAP_CHARACTERS = 2**12

Writer: TypeAlias = Callable[[BinaryIO], object]


class UnreadableError(Exception):
    """Ends the reading of a container or a member. The message becomes a note, and says what to do."""


@dataclass(frozen=True)
class Member:
    """Something in a container. ``write`` puts it in a file, and works until the reader is advanced.

    ``place`` is appended to the container's locator, as in ``/kit.pdf`` or ``, page 3``. With a ``medium``,
    the reader has made it and it holds nothing else. Without one, it is unpacked in its turn. ``size`` is
    the number of bytes that the container states, if it does. ``is_plumbing`` says that its name is that of a
    document's font or settings, so that it gets no note if it is of an unknown kind.
    """

    place: str
    write: Writer
    medium: str | None = None
    size: int = 0
    is_plumbing: bool = False


@dataclass(frozen=True)
class Itself:
    """The file, as it is, can be examined as this medium."""

    medium: str


@dataclass(frozen=True)
class Omitted:
    """Something that cannot be read. The reason says what to do about it."""

    place: str
    reason: str


@dataclass(frozen=True)
class Request:
    """The media that are wanted of a file, and two calls that end its reader, by raising, at a limit.

    The reader calls ``report`` often, with the share of the file that it has read. It calls ``spend`` with
    the size of whatever it expands for its own use; the bytes of members are counted as they are written.
    """

    media: Collection[str]
    report: Callable[[float], None]
    spend: Callable[[int], None]


class PixelBudget:
    """How many pixels a file of ``size`` bytes may decode to. A few bytes can repeat a vast frame or page."""

    def __init__(self, size: int, pixels_per_byte: int) -> None:
        self._left = BASE_PIXELS + size * pixels_per_byte

    def spend(self, pixels: int) -> None:
        self._left -= pixels
        if self._left < 0:
            raise UnreadableError(
                "It decodes to far more pixels than its size suggests. Send the frames or pages that matter."
            )


Contents: TypeAlias = Generator[Member | Itself | Omitted, None, None]
Reader: TypeAlias = Callable[[Path, Request], Contents]


def of_bytes(content: bytes) -> Writer:
    return lambda target: target.write(content)


def png(image: Image.Image) -> bytes:
    """Lossless, and quick rather than small. Metadata is left out."""
    if image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.info = {}
    image.save(written := io.BytesIO(), "PNG", compress_level=1)
    return written.getvalue()


def texts(place: str, text: str) -> Contents:
    """Extracted text as one member, or as overlapping pieces if it is too long to examine at once."""
    text = text.strip()
    starts = range(0, len(text), TEXT_PIECE_CHARACTERS - TEXT_OVERLAP_CHARACTERS)
    for number, start in enumerate(starts, 1):
        piece = text[start : start + TEXT_PIECE_CHARACTERS].encode(errors="replace")
        yield Member(f"{place}, piece {number}" if len(starts) > 1 else place, of_bytes(piece), "text")
