"""Single compressed files. What is in one has the same locator as the file."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from dyetrace.formats.containers.contents import Contents, Member, Reader, Request
from dyetrace.formats.containers.streams import CHUNK_BYTES

Expander = Callable[[BinaryIO], Any]


def _contents(expander: Expander, file: Path, request: Request) -> Contents:
    def write(target: BinaryIO) -> None:
        with file.open("rb") as source, expander(source) as expanded:
            while chunk := expanded.read1(CHUNK_BYTES):  # `read` would drop what comes just before damage
                target.write(chunk)

    yield Member("", write)


def _zstandard(source: BinaryIO) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)


READERS: dict[bytes, Reader] = {
    rb"\x1f\x8b\x08": partial(_contents, gzip.open),
    rb"BZh[1-9]1AY&SY": partial(_contents, bz2.open),
    rb"\xfd7zXZ\0|\x5d\0\0..(\xff{8}|.{5}\0\0\0)": partial(_contents, lzma.open),
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": partial(_contents, _zstandard),
}
