"""The tags at either end of a bare stream of MP3 or ADTS frames."""

import shutil
from pathlib import Path

from dyetrace.formats.audio import containers, mp3
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import ape, gapless, id3, new_id3, portable
from dyetrace.formats.audio.metadata.filtering import LARGEST_PIECE_BYTES, MetadataFilter

TAG_FILTERS = {"APEv2": ape.filtered, "ID3v2": id3.filtered}


def leading_tags(source: Recording, metadata_filter: MetadataFilter) -> bytes:
    """The ID3 tags with which a file of any kind may begin."""
    with source.file.open("rb") as file:
        return id3.filtered(
            file.read(min(containers.start_of(source.file), LARGEST_PIECE_BYTES)), metadata_filter
        )


def carried(source: Recording, metadata_filter: MetadataFilter) -> tuple[bytes, bytes]:
    """The tags that a file written from ``source`` has before its frames, and after them."""
    if source.container not in ("mp3", "aac"):
        return new_id3.made(portable.read(source, metadata_filter)), b""
    return leading_tags(source, metadata_filter), trailing_tags(source, metadata_filter)


def trailing_tags(source: Recording, metadata_filter: MetadataFilter) -> bytes:
    tail = []
    with source.file.open("rb") as file:
        for name, start, size in reversed(containers.trailers(source.file)):
            file.seek(start)
            content = file.read(min(size, LARGEST_PIECE_BYTES + 1))
            if name in TAG_FILTERS and len(content) == size >= ape.HEADER.size:
                tail.append(TAG_FILTERS[name](content, metadata_filter))
            elif metadata_filter.passes(name, content):
                tail.append(content)
    return b"".join(tail)


def write_tagged(
    plain: Path, source: Recording, target: Path, container: str, *, with_checksum: bool = True
) -> None:
    """Write the frames of ``plain`` between the source's tags.

    ``with_checksum`` is false for the variants of an assembled MP3, whose frames are mixed later.
    """
    head, tail = carried(source, MetadataFilter(source.covers))
    if gapless.NAME.encode() in head.replace(b"\0", b""):
        head = gapless.renewed(head, source, plain, container)
    with plain.open("rb") as frames, target.open("wb") as file:
        file.write(head)
        if container == "mp3":
            file.write(mp3.read_first_frame(frames, with_checksum=with_checksum))
        shutil.copyfileobj(frames, file)
        file.write(tail)
