"""ID3v2 tags, which head MP3 and ADTS files and sit in a chunk of WAV and AIFF (id3.org)."""

import re
import struct
from collections.abc import Iterator

from dyetrace.formats.audio.containers import id3_bytes, syncsafe
from dyetrace.formats.audio.metadata.filtering import MetadataFilter
from dyetrace.formats.audio.metadata.labels import NAMES, Labels

UNSYNCHRONISED, EXTENDED = 0x80, 0x40
ENCODINGS = {b"\x01": "utf-16", b"\x02": "utf-16-be", b"\x03": "utf-8"}
UTF_8 = b"\x03"
SEEK_TABLES = ("MLLT", "MLL", "ASPI", "SEEK")
NO_OFFSETS = b"\xff" * 8  # a chapter is then found by its times
MOST_ENTRIES = 255


def filtered(tags: bytes, metadata_filter: MetadataFilter) -> bytes:
    """One or more tags, each in its own version, less the frames that must not go out."""
    kept, start = [], 0
    while size := id3_bytes(header := tags[start : start + 10]):
        version, flags, body = header[3], header[5], tags[start + 10 : start + 10 + syncsafe(header[6:])]
        if flags & UNSYNCHRONISED and version < 4:
            body = body.replace(b"\xff\x00", b"\xff")
        if flags & EXTENDED:  # it holds little but a checksum
            body = body[syncsafe(body[:4]) + (4 if version == 3 else 0) :]
        frames = b"".join(_filtered_frames(body, version, metadata_filter))
        kept.append(_tag(frames, version, flags & UNSYNCHRONISED if version == 4 else 0))
        start += size
    return b"".join(kept)


def _filtered_frames(body: bytes, version: int, metadata_filter: MetadataFilter) -> Iterator[bytes]:
    width, header = (3, 6) if version == 2 else (4, 10)
    beginning, start = re.compile(rb"[A-Z][A-Z0-9 ]{%d}" % (width - 1)), 0
    while beginning.match(body, start):
        field = body[start + width : start + 2 * width]
        # Some programs write version 4 with the plain sizes of version 3.
        sizes = (syncsafe(field), int.from_bytes(field)) if version == 4 else (int.from_bytes(field),)
        ends = [start + header + size for size in sizes if start + header + size <= len(body)]
        if not ends:
            break
        sound = (
            end for end in ends if beginning.match(body, end) or not body[end : end + header].strip(b"\0")
        )
        end = next(sound, ends[0])
        name, content = body[start : start + width].decode(), body[start + header : end]
        if name == "CHAP" and 0 <= (times := content.find(b"\0")) <= len(content) - 17:
            content = content[: times + 9] + NO_OFFSETS + content[times + 17 :]
        if name in SEEK_TABLES:
            metadata_filter.drop(f"The metadata {name!r}", "it points to the old file's bytes")
        elif metadata_filter.passes(_described(name, content), content, is_table=name in ("ETCO", "SYTC")):
            yield body[start : start + header] + content
        start = end
    padding = body[start:]
    if padding.strip(b"\0"):
        metadata_filter.drop("The end of the ID3 tag", "it is damaged")
    else:
        yield padding


def _described(name: str, content: bytes) -> str:
    """The frame's name, with the description that tells one user's frame from another."""
    if name not in ("TXXX", "TXX", "GEOB", "GEO"):
        return name
    encoding = ENCODINGS.get(content[:1], "latin-1") if name.startswith("T") else "latin-1"
    return name + ":" + content[1:129].decode(encoding, "replace").partition("\0")[0]


def made(labels: Labels) -> bytes:
    """A tag of version 2.4, or nothing if there is nothing to say."""
    frames = [_text_frame(name, text) for name, text in labels.tags.items()]
    for picture in labels.pictures:
        kind = picture.content_type.encode() + bytes([0, picture.kind])
        frames.append(_frame("APIC", UTF_8 + kind + picture.description.encode() + b"\0" + picture.content))
    names = [b"ch%d\0" % number for number in range(len(labels.chapters))]
    if listed := names[:MOST_ENTRIES]:
        frames.append(_frame("CTOC", b"toc\0\x03" + bytes([len(listed)]) + b"".join(listed)))
    for name, chapter in zip(names, labels.chapters, strict=True):
        times = struct.pack(">II", chapter.start_ms, chapter.end_ms) + NO_OFFSETS
        frames.append(_frame("CHAP", name + times + _text_frame("title", chapter.title)))
    return _tag(b"".join(frames), 4, 0) if frames else b""


def _text_frame(name: str, text: str) -> bytes:
    frame = NAMES[name].id3 if name in NAMES else "TXXX"
    lead = {"TXXX": name.upper() + "\0", "COMM": "XXX\0", "USLT": "XXX\0"}.get(frame, "")
    return _frame(frame, UTF_8 + (lead + text).encode())


def _frame(name: str, content: bytes) -> bytes:
    return name.encode() + _size(content) + bytes(2) + content


def _tag(frames: bytes, version: int, flags: int) -> bytes:
    return b"ID3" + bytes([version, 0, flags]) + _size(frames) + frames


def _size(content: bytes) -> bytes:
    return bytes(len(content) >> shift & 0x7F for shift in (21, 14, 7, 0))
