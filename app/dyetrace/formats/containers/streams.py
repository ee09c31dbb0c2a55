"""Reading large files in bounded memory."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.containers.contents import Writer

CHUNK_BYTES = 2**18
MOST_HEADER_BYTES = 2**24


class HeadersTooLargeError(ValueError):
    """An archive's directory, or one entry of it, is too large to hold in memory."""


class Archive(io.BufferedReader):
    """A file for `zipfile` and `tarfile`, which read headers whole at whatever size the file states."""

    def __init__(self, file: Path) -> None:
        super().__init__(io.FileIO(file))

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MOST_HEADER_BYTES:
            raise HeadersTooLargeError
        return super().read(size)


def of_range(file: Path, start: int, stop: int) -> Writer:
    """Copies those bytes of a file, and raises if it ends before ``stop``."""

    def write(target: BinaryIO) -> None:
        with file.open("rb") as source:
            source.seek(start)
            while left := stop - source.tell():
                if not target.write(source.read(min(left, CHUNK_BYTES))):
                    raise EOFError

    return write


def occurrences(file: Path, marker: bytes, start: int = 0) -> Iterator[int]:
    """Each place in the file, from ``start`` on, where the marker begins."""
    size = io.DEFAULT_BUFFER_SIZE  # the marker is often near, so the chunks start small
    with file.open("rb") as source:
        while source.seek(start) >= 0 and len(chunk := source.read(size + len(marker) - 1)) >= len(marker):
            found = -1
            while (found := chunk.find(marker, found + 1)) >= 0:
                yield start + found
            start, size = start + size, min(2 * size, CHUNK_BYTES)
