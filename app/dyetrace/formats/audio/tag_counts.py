"""Refusing a file with countless tags before FFmpeg opens it, which takes time in their number's square."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.audio import containers
from dyetrace.formats.audio.metadata import id3
from dyetrace.formats.audio.metadata.filtering import LARGEST_PIECE_BYTES
from dyetrace.formats.counting import require_few

OGG_COMMENTS = re.compile(rb"OpusTags|\x03vorbis")
FLAC_COMMENTS, FLAC_LAST = 4, 0x80


def require_few_tags(file: Path, container: str) -> None:
    count = id3.frame_count(containers.id3_tags(file, container, LARGEST_PIECE_BYTES))
    with file.open("rb") as stream:
        for start in _comment_blocks(stream, file, container):
            stream.seek(start)
            stream.seek(int.from_bytes(stream.read(4), "little"), os.SEEK_CUR)  # the vendor's name
            count += int.from_bytes(stream.read(4), "little")
    require_few(count, "tags", id3.MOST_FRAMES)


def _comment_blocks(stream: BinaryIO, file: Path, container: str) -> Iterator[int]:
    """Where each block of Vorbis comments begins."""
    start = containers.start_of(file)
    if container == "ogg":
        yield from (start + found.end() for found in OGG_COMMENTS.finditer(containers.head_of(file)))
    for _ in range(containers.MOST_CHUNKS if container == "flac" else 0):
        stream.seek(start + 4)
        if len(header := stream.read(4)) < 4:
            return
        if header[0] & ~FLAC_LAST == FLAC_COMMENTS:
            yield start + 8
        if header[0] & FLAC_LAST:
            return
        start += 4 + int.from_bytes(header[1:])
