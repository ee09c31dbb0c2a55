"""Vorbis comments, the tags of FLAC, Vorbis and Opus, and the picture block that goes with them."""

import base64
import binascii
import re
import struct
from collections.abc import Sequence

from dyetrace.formats.audio.metadata.filtering import PICTURE_START, MetadataFilter
from dyetrace.formats.audio.metadata.portable import NAMES, Picture, PortableMetadata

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
        name, equals, value = block[start + 4 : end].partition(b"=")
        if (new := _filtered_value(name.decode(errors="replace"), value, metadata_filter)) is not None:
            kept.append(name + equals + new)
        start = end
    return packed(kept, vendor)


def _filtered_value(name: str, value: bytes, metadata_filter: MetadataFilter) -> bytes | None:
    if name.upper() not in ("METADATA_BLOCK_PICTURE", "COVERART"):
        return value if metadata_filter.passes(name, value) else None
    try:
        old = base64.b64decode(value + b"==")
    except binascii.Error:
        metadata_filter.drop(f"The metadata {name!r}", "it is damaged")
        return None
    is_bare = PICTURE_START.match(old)
    new = metadata_filter.replaced(name, old) if is_bare else filtered_picture_block(old, metadata_filter)
    return None if new is None else base64.b64encode(new)


def filtered_picture_block(block: bytes, metadata_filter: MetadataFilter) -> bytes | None:
    """RFC 9639, section 8.8. A marked picture has the original's format and size, so the fields stay."""
    description = 8 + int.from_bytes(block[4:8])
    length = description + 4 + int.from_bytes(block[description : description + 4]) + 16
    if not metadata_filter.passes("picture", block[:length]):
        return None
    original = block[length + 4 : length + 4 + int.from_bytes(block[length : length + 4])]
    picture = metadata_filter.replaced("picture", original)
    return None if picture is None else block[:length] + len(picture).to_bytes(4) + picture


def packed(comments: Sequence[bytes], vendor: bytes = b"") -> bytes:
    first, *rest = (struct.pack("<I", len(text)) + text for text in (vendor, *comments))
    return first + struct.pack("<I", len(rest)) + b"".join(rest)


def of_text(metadata: PortableMetadata) -> list[bytes]:
    """The comments for the tags and the chapters."""
    comments = [
        f"{NAMES[name].comment if name in NAMES else re.sub('[^ -<>-}]', '_', name.upper())}={text}"
        for name, text in metadata.tags.items()
    ]
    for number, chapter in enumerate(metadata.chapters):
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
