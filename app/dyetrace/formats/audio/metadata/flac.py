"""The metadata blocks of FLAC (RFC 9639, section 8)."""

import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.audio import containers, demuxing, speakers
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import comments, portable, streams
from dyetrace.formats.audio.metadata.filtering import MetadataFilter, blanked

STREAMINFO, PADDING, APPLICATION, SEEKTABLE, COMMENTS, CUESHEET, PICTURE = range(7)
LAST = 0x80
LARGEST_BLOCK_BYTES = 2**24 - 1
SEEK_POINT_SECONDS = 10

Block = tuple[int, bytes]


def carried(source: Recording, metadata_filter: MetadataFilter) -> tuple[bytes, list[Block]]:
    """Any ID3 tags, and the blocks that follow STREAMINFO. A seek table is still the source's."""
    if source.container != "flac":
        known, mask = portable.read(source, metadata_filter), speakers.mask(source)
        layout = [b"WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x%04X" % mask] if mask else []
        made = [(COMMENTS, comments.packed(comments.of_text(known) + layout))]
        made += [(PICTURE, comments.picture_block(picture)) for picture in known.pictures]
        return b"", _fitting(made, metadata_filter)
    kept = []
    with source.file.open("rb") as file:
        file.seek(containers.start_of(source.file))
        for kind, content in _blocks(file):
            name = content[:4].decode("latin-1") if kind == APPLICATION else f"block {kind}"
            if kind == COMMENTS:
                kept.append((kind, comments.filtered(content, metadata_filter)))
            elif kind == PICTURE:
                if picture := comments.filtered_picture_block(content, metadata_filter):
                    kept.append((kind, picture))
            elif kind == PADDING:
                kept.append((kind, blanked(content)))
            elif kind != STREAMINFO and metadata_filter.passes(
                name, content, is_table=kind in (SEEKTABLE, CUESHEET)
            ):
                kept.append((kind, content))
    return streams.leading_tags(source, metadata_filter), _fitting(kept, metadata_filter)


def _fitting(blocks: list[Block], metadata_filter: MetadataFilter) -> list[Block]:
    fitting = [(kind, content) for kind, content in blocks if len(content) <= LARGEST_BLOCK_BYTES]
    if len(fitting) < len(blocks):
        metadata_filter.drop("A picture or a block of tags", "FLAC holds none of over 16 MB")
    return fitting


def write_tagged(plain: Path, source: Recording, target: Path) -> None:
    """Write the frames of ``plain`` after the source's metadata blocks."""
    tags, kept = carried(source, MetadataFilter(source.covers))
    with plain.open("rb") as frames, target.open("wb") as file:
        streaminfo, *_ = _blocks(frames)
        blocks = [
            streaminfo,
            *((kind, _seek_table(plain) if kind == SEEKTABLE else old) for kind, old in kept),
        ]
        file.write(tags + b"fLaC")
        for number, (kind, content) in enumerate(blocks, 1):
            file.write(bytes([kind | LAST * (number == len(blocks))]) + len(content).to_bytes(3) + content)
        shutil.copyfileobj(frames, file)
        file.write(
            streams.trailing_tags(source, MetadataFilter(source.covers))
            if source.container == "flac"
            else b""
        )


def _blocks(file: BinaryIO) -> Iterator[Block]:
    """Each metadata block. The file is at "fLaC", and is left at the first frame."""
    file.read(4)
    while len(header := file.read(4)) == 4:
        yield header[0] & ~LAST, file.read(int.from_bytes(header[1:]))
        if header[0] & LAST:
            return


def _seek_table(plain: Path) -> bytes:
    points, offset, due = [], 0, 0
    with demuxing.opened(plain, "flac") as opened:
        for packet in opened.demux(audio=0):
            if packet.pts is not None and packet.pts >= due:
                points.append(struct.pack(">QQH", packet.pts, offset, packet.duration))
                due += SEEK_POINT_SECONDS * opened.streams.audio[0].rate
            offset += packet.size
    return b"".join(points)
