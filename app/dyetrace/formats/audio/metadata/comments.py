"""Vorbis comments, the tags of FLAC, Vorbis and Opus, and the picture block that goes with them."""

import base64
import re
import struct
from collections.abc import Sequence

from dyetrace.formats.audio.metadata.filtering import MetadataFilter
from dyetrace.formats.audio.metadata.labels import NAMES, Labels, Picture

COLOUR_BITS = 24


def filtered(block: bytes, metadata_filter: MetadataFilter) -> bytes:
    """The block, with its vendor, less the comments that must not go out and whatever follows the last."""
    start = 4 + int.from_bytes(block[:4], "little")
    vendor, count = block[4:start], int.from_bytes(block[start : start + 4], "little")
    start += 4
    kept = []
    for _ in range(count):
        end = start + 4 + int.from_bytes(block[start : start + 4], "little")
        if end > len(block):
            metadata_filter.drop("The end of the tags", "it is damaged")
            break
        name, _, value = block[start + 4 : end].partition(b"=")
        if metadata_filter.passes(name.decode(errors="replace"), value):
            kept.append(block[start + 4 : end])
        start = end
    return packed(kept, vendor)


def packed(comments: Sequence[bytes], vendor: bytes = b"") -> bytes:
    first, *rest = (struct.pack("<I", len(text)) + text for text in (vendor, *comments))
    return first + struct.pack("<I", len(rest)) + b"".join(rest)


def of_text(labels: Labels) -> list[bytes]:
    """The comments for the tags and the chapters."""
    comments = [
        f"{NAMES[name].comment if name in NAMES else re.sub('[^ -<>-}]', '_', name.upper())}={text}"
        for name, text in labels.tags.items()
    ]
    for number, chapter in enumerate(labels.chapters):
        minutes, milliseconds = divmod(chapter.start_ms, 60_000)
        comments.append(
            f"CHAPTER{number:03}={minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        )
        comments.append(f"CHAPTER{number:03}NAME={chapter.title}")
    return [comment.encode() for comment in comments]


def of_picture(picture: Picture) -> bytes:
    return b"METADATA_BLOCK_PICTURE=" + base64.b64encode(picture_block(picture))


def picture_block(picture: Picture) -> bytes:
    content_type, description, content = (
        len(part).to_bytes(4) + part
        for part in (picture.content_type.encode(), picture.description.encode(), picture.content)
    )
    shape = struct.pack(">4I", picture.width, picture.height, COLOUR_BITS, 0)
    return picture.kind.to_bytes(4) + content_type + description + shape + content
