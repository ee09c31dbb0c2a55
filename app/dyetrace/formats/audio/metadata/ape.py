"""APE tags, which some programs put at the end of MP3 and FLAC files."""

import struct

from dyetrace.formats.audio.metadata.filtering import PICTURE_START, MetadataFilter

HEADER = struct.Struct("<8sIIII8x")  # the footer is the same: version, size, number of items and flags
HAS_HEADER, IS_HEADER = 1 << 31, 1 << 29


def filtered(tag: bytes, metadata_filter: MetadataFilter) -> bytes:
    """The tag, less the items that must not go out."""
    word, version, _, count, flags = HEADER.unpack(tag[-HEADER.size :])
    body, start, kept = tag[HEADER.size if flags & HAS_HEADER else 0 : -HEADER.size], 0, []
    for _ in range(count):
        value_start = body.find(b"\0", start + 8) + 1
        end = value_start + int.from_bytes(body[start : start + 4], "little")
        if not value_start or end > len(body):
            metadata_filter.drop("The end of the APE tag", "it is damaged")
            break
        name = body[start + 8 : value_start - 1].decode("latin-1")
        if (value := _filtered_value(name, body[value_start:end], metadata_filter)) is not None:
            kept.append(len(value).to_bytes(4, "little") + body[start + 4 : value_start] + value)
        start = end
    items = b"".join(kept)
    header, footer = (
        HEADER.pack(word, version, len(items) + HEADER.size, len(kept), flags | own) for own in (IS_HEADER, 0)
    )
    return (header if flags & HAS_HEADER else b"") + items + footer


def _filtered_value(name: str, value: bytes, metadata_filter: MetadataFilter) -> bytes | None:
    """Cover art is a file's name, a zero and the picture. Some programs leave out the name and the zero."""
    file_name, zero, file = value.partition(b"\0")
    if PICTURE_START.match(value) or not PICTURE_START.match(file):
        return metadata_filter.replaced(name, value)
    picture = metadata_filter.replaced(name, file) if metadata_filter.passes(name, file_name) else None
    return None if picture is None else file_name + zero + picture
