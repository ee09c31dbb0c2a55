"""Walking the boxes that MP4, HEIC and AVIF files are made of (ISO/IEC 14496-12)."""

from collections.abc import Iterator
from typing import BinaryIO

from dyetrace.formats.counting import require_few


def places(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's name, and where its content starts and ends."""
    count = 0
    while len(header := read(file, start, min(end, start + 16))) >= 8:
        size, skip = int.from_bytes(header[:4]) or end - start, 8
        if size == 1:
            size, skip = int.from_bytes(header[8:]), 16
        if size < skip:
            return
        require_few(count := count + 1, "boxes")
        yield header[4:8], start + skip, min(end, start + size)
        start = min(end, start + size)


def read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(max(0, end - start))
