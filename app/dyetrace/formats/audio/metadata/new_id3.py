"""An ID3v2 tag for metadata that comes from another kind of container."""

import struct

from dyetrace.formats.audio.metadata import id3
from dyetrace.formats.audio.metadata.portable import NAMES, PortableMetadata

UTF_8 = b"\x03"
MOST_ENTRIES = 255


def made(metadata: PortableMetadata) -> bytes:
    """A tag of version 2.4, or nothing if there is nothing to say."""
    frames = [_text_frame(name, text) for name, text in metadata.tags.items()]
    for picture in metadata.pictures:
        kind = picture.content_type.encode() + bytes([0, picture.kind])
        frames.append(_frame("APIC", UTF_8 + kind + picture.description.encode() + b"\0" + picture.content))
    names = [b"ch%d\0" % number for number in range(len(metadata.chapters))]
    if listed := names[:MOST_ENTRIES]:
        frames.append(_frame("CTOC", b"toc\0\x03" + bytes([len(listed)]) + b"".join(listed)))
    for name, chapter in zip(names, metadata.chapters, strict=True):
        times = struct.pack(">II", chapter.start_ms, chapter.end_ms) + id3.NO_OFFSETS
        frames.append(_frame("CHAP", name + times + _text_frame("title", chapter.title)))
    return id3.packed(b"".join(frames), 4, 0) if frames else b""


def _text_frame(name: str, text: str) -> bytes:
    frame = NAMES[name].id3 if name in NAMES else "TXXX"
    lead = {"TXXX": name.upper() + "\0", "COMM": "XXX\0", "USLT": "XXX\0"}.get(frame, "")
    return _frame(frame, UTF_8 + (lead + text).encode())


def _frame(name: str, content: bytes) -> bytes:
    return name.encode() + id3.size_field(content) + bytes(2) + content
