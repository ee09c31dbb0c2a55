"""ID3v2 tags, which head MP3 and ADTS files and sit in a chunk of WAV and AIFF (id3.org)."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from dyetrace.formats.audio.containers import MOST_LEADING_TAGS, id3_bytes, syncsafe
from dyetrace.formats.audio.metadata.filtering import PICTURE_START, MetadataFilter
from dyetrace.formats.counting import require_few

UNSYNCHRONISED, EXTENDED, FOOTER = 0x80, 0x40, 0x10
# A frame's flags in version 2.4. Those of version 2.3 are translated to these.
GROUPED, COMPRESSED, ENCRYPTED, FRAME_UNSYNCHRONISED, HAS_LENGTH = 0x40, 0x08, 0x04, 0x02, 0x01
FLAGS_OF_VERSION_3 = {0x80: COMPRESSED | HAS_LENGTH, 0x40: ENCRYPTED, 0x20: GROUPED}
# What precedes the file in a frame that holds one. TEXT is a string in the frame's encoding.
FILE_LEADS = {
    "APIC": rb".[^\0]*\0.TEXT",
    "PIC": rb".....TEXT",
    "GEOB": rb".[^\0]*\0TEXTTEXT",
    "GEO": rb".[^\0]*\0TEXTTEXT",
}
LONGEST_LEAD_BYTES = 2**12
MOST_EXPANSION = 16  # of a compressed frame; text shrinks less than tenfold
MOST_FRAMES = 5_000  # FFmpeg takes time in the square of their number
ENCODINGS = {b"\x01": "utf-16", b"\x02": "utf-16-be", b"\x03": "utf-8"}
SEEK_TABLES = ("MLLT", "MLL", "ASPI", "SEEK")
NO_OFFSETS = b"\xff" * 8  # a chapter is then found by its times


@dataclass(frozen=True)
class Frame:
    name: str
    status: bytes
    """The first byte of flags, which says nothing of the content. Version 2.2 has none."""
    flags: int
    stored: bytes


def filtered(tags: bytes, metadata_filter: MetadataFilter) -> bytes:
    """One or more tags, each in its own version, less the frames that must not go out.

    Frames are written plainly, without unsynchronisation or compression.
    """
    kept = []
    for version, flags, body in _tags(tags):
        common_flags = FRAME_UNSYNCHRONISED if flags & UNSYNCHRONISED and version == 4 else 0
        frames = b"".join(_filtered_frames(body, version, metadata_filter, common_flags))
        kept.append(packed(frames, version, flags & FOOTER if version == 4 else 0))
    return b"".join(kept)


def frame_count(tags: bytes) -> int:
    return sum(len(_frames(body, version)[0]) for version, _, body in _tags(tags))


def is_encoded(tags: bytes) -> bool:
    """Whether any frame is unsynchronised, compressed or the like."""
    return any(
        flags & UNSYNCHRONISED or any(frame.flags for frame in _frames(body, version)[0])
        for version, flags, body in _tags(tags)
    )


def _tags(tags: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The version, flags and frames of each tag."""
    start, count = 0, 0
    while size := id3_bytes(header := tags[start : start + 10]):
        require_few(count := count + 1, "ID3 tags", MOST_LEADING_TAGS)
        version, flags, body = header[3], header[5], tags[start + 10 : start + 10 + syncsafe(header[6:])]
        if flags & UNSYNCHRONISED and version < 4:
            body = _resynchronised(body)
        if flags & EXTENDED:  # it holds little but a checksum
            body = body[syncsafe(body[:4]) + (4 if version == 3 else 0) :]
        yield version, flags, body
        start += size


def _frames(body: bytes, version: int) -> tuple[list[Frame], bytes]:
    """The frames, and what follows the last: padding, unless the tag is damaged."""
    width, header = (3, 6) if version == 2 else (4, 10)
    beginning, start, frames = re.compile(rb"[A-Z][A-Z0-9 ]{%d}" % (width - 1)), 0, []
    while beginning.match(body, start):
        field = body[start + width : start + 2 * width]
        # Some programs write version 4 with the plain sizes of version 3.
        sizes = (syncsafe(field), int.from_bytes(field)) if version == 4 else (int.from_bytes(field),)
        ends = [start + header + size for size in sizes if start + header + size <= len(body)]
        if not ends:
            break
        plausible = (
            end for end in ends if beginning.match(body, end) or not body[end : end + header].strip(b"\0")
        )
        end = next(plausible, ends[0])
        name, flags = body[start : start + width].decode(), body[start + 2 * width : start + header]
        frames.append(Frame(name, flags[:1], int.from_bytes(flags[1:]), body[start + header : end]))
        require_few(len(frames), "tags", MOST_FRAMES)
        start = end
    return frames, body[start:]


def _filtered_frames(
    body: bytes, version: int, metadata_filter: MetadataFilter, common_flags: int = 0, is_nested: bool = False
) -> Iterator[bytes]:
    frames, padding = _frames(body, version)
    for frame in frames:
        name, content = frame.name, _decoded(frame.stored, version, frame.flags | common_flags)
        if content is None:
            metadata_filter.drop(f"The metadata {name!r}", "it is encrypted or damaged")
        elif name in ("CHAP", "CTOC") and not is_nested:
            content = _filtered_chapter(name, content, version, metadata_filter)
        else:
            content = _filtered_content(name, content, metadata_filter)
        if content is not None and len(content) < 256 ** len(name):
            size = size_field(content) if version == 4 else len(content).to_bytes(len(name))
            yield name.encode() + size + frame.status + bytes(len(frame.status)) + content
    if padding.strip(b"\0"):
        metadata_filter.drop("The end of the ID3 tag", "it is damaged")
    else:
        yield padding


def _resynchronised(content: bytes) -> bytes:
    return content.replace(b"\xff\x00", b"\xff")


def _decoded(content: bytes, version: int, flags: int) -> bytes | None:
    """A frame's content with the encodings that its flags name undone, or None if that is impossible."""
    if version == 3:
        flags = sum(flag for old, flag in FLAGS_OF_VERSION_3.items() if flags & old)
    if flags & ENCRYPTED:
        return None
    if flags & FRAME_UNSYNCHRONISED:
        content = _resynchronised(content)
    content = content[bool(flags & GROUPED) + 4 * bool(flags & HAS_LENGTH) :]
    if not flags & COMPRESSED:
        return content
    decompressor = zlib.decompressobj()
    try:
        content = decompressor.decompress(content, MOST_EXPANSION * (len(content) + 1))
    except zlib.error:
        return None
    return content if decompressor.eof else None


def _filtered_chapter(
    name: str, content: bytes, version: int, metadata_filter: MetadataFilter
) -> bytes | None:
    """A chapter or a table of contents: its own fields, and then frames such as a title and a picture."""
    identifier, _, rest = content.partition(b"\0")
    if name == "CHAP":
        fields, frames = rest[:8] + NO_OFFSETS, rest[16:]
    else:
        frames = rest[2:].split(b"\0", int.from_bytes(rest[1:2]))[-1]
        fields = rest[: len(rest) - len(frames)]
    if not metadata_filter.passes(name, lead := identifier + b"\0" + fields):
        return None
    return lead + b"".join(_filtered_frames(frames, version, metadata_filter, is_nested=True))


def _filtered_content(name: str, content: bytes, metadata_filter: MetadataFilter) -> bytes | None:
    if name in SEEK_TABLES:
        metadata_filter.drop(f"The metadata {name!r}", "it points to the old file's bytes")
        return None
    described = _described(name, content)
    text = rb"(?>(?:..)*?\0\0)" if content[:1] in (b"\x01", b"\x02") else rb"[^\0]*\0"
    if name in FILE_LEADS and (
        lead := re.match(FILE_LEADS[name].replace(b"TEXT", text), content[:LONGEST_LEAD_BYTES], re.DOTALL)
    ):
        file = content[lead.end() :]
        if PICTURE_START.match(file):
            picture = metadata_filter.replaced(described, file)
            return None if picture is None else lead[0] + picture
    return content if metadata_filter.passes(described, content, is_table=name in ("ETCO", "SYTC")) else None


def _described(name: str, content: bytes) -> str:
    """The frame's name, with the description that tells one user's frame from another."""
    if name not in ("TXXX", "TXX", "GEOB", "GEO"):
        return name
    encoding = ENCODINGS.get(content[:1], "latin-1") if name.startswith("T") else "latin-1"
    return name + ":" + content[1:129].decode(encoding, "replace").partition("\0")[0]


def packed(frames: bytes, version: int, flags: int) -> bytes:
    fields = bytes([version, 0, flags]) + size_field(frames)
    return b"ID3" + fields + frames + (b"3DI" + fields if flags & FOOTER else b"")


def size_field(content: bytes) -> bytes:
    return bytes(len(content) >> shift & 0x7F for shift in (21, 14, 7, 0))
