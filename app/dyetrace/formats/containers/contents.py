"""What the reader of a container is asked for, and what it yields."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias

CHUNK_BYTES = 2**18
TRUNCATED = "It is truncated or damaged, and was read as far as it goes. Send it again, whole."
ENCRYPTED = "It is encrypted. Open it with its password, and send what it holds."

Writer: TypeAlias = Callable[[BinaryIO], object]


@dataclass(frozen=True)
class Member:
    """Something in a container. ``write`` puts it in a file, and works until the reader is advanced.

    ``place`` is appended to the container's locator, as in ``/kit.pdf`` or ``, page 3``. With a ``medium``,
    the reader has made it and it holds nothing else. Without one, it is unpacked in its turn. ``size`` is
    the number of bytes that the container states, if it does.
    """

    place: str
    write: Writer
    medium: str | None = None
    size: int = 0


@dataclass(frozen=True)
class Itself:
    """The file, as it is, can be examined as this medium."""

    medium: str
    place: str = ""


@dataclass(frozen=True)
class Omitted:
    """Something that cannot be read. The reason says what to do about it."""

    place: str
    reason: str


@dataclass(frozen=True)
class Request:
    """The media that are wanted of a file.

    A reader calls ``report`` with the share of the file that it has read, often enough for that call to end
    it, by raising, soon after the job is cancelled or its time is up.
    """

    media: Collection[str]
    report: Callable[[float], None]


Contents: TypeAlias = Iterator[Member | Itself | Omitted]
Reader: TypeAlias = Callable[[Path, Request], Contents]


def of_bytes(content: bytes) -> Writer:
    return lambda target: target.write(content)


def of_stream(opening: Callable[[], AbstractContextManager[IO[bytes]]]) -> Writer:
    def write(target: BinaryIO) -> None:
        with opening() as source:
            shutil.copyfileobj(source, target, CHUNK_BYTES)

    return write
