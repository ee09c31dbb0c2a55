"""The boxes of MP4 that hold metadata (ISO/IEC 14496-12), with iTunes's list of tags."""

import io
import re
import struct
from pathlib import Path

import numpy as np

from dyetrace.formats import boxes
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.formats import native_format
from dyetrace.formats.audio.metadata import gapless, portable
from dyetrace.formats.audio.metadata.filtering import LARGEST_PIECE_BYTES, PICTURE_START, MetadataFilter

METADATA = (b"udta", b"meta", b"uuid")
NESTED = (b"udta", b"meta", b"ilst")
TO_OFFSETS = (b"trak", b"mdia", b"minf", b"stbl")
FILLERS = (b"free", b"skip")
C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
BINARY, TEXT, INTEGER = 0, 1, 21
PICTURE_TYPES = {"image/jpeg": 13, "image/png": 14, "image/bmp": 27}
HANDLER = bytes(8) + b"mdirappl" + bytes(9)
COPY_BYTES = 2**20
LARGEST_NARROW_BYTES = 2**32 - 2**27  # what offsets of 32 bits reach, less room for metadata


def brands(source: Recording) -> bytes:
    """The content of the source's ftyp box, unless it names a kind of file that is not written here."""
    with source.file.open("rb") as file:
        header = file.read(8)
        own = file.read(min(256, max(0, int.from_bytes(header[:4]) - 8))) if header[4:] == b"ftyp" else b""
    return b"" if own[:4] in (b"qt  ", b"dash") else own


def carried(source: Recording, format: str, metadata_filter: MetadataFilter) -> tuple[bytes, bytes]:
    """The boxes of metadata that go into the moov box, and those that go beside it."""
    if source.container != "mov":
        return _made(portable.read(source, metadata_filter), format), b""
    with source.file.open("rb") as file:
        top = list(boxes.places(file, 0, source.file.stat().st_size))
        inner = [
            place for name, start, end in top if name == b"moov" for place in boxes.places(file, start, end)
        ]
        inside, beside = (
            b"".join(
                _filtered(
                    name, boxes.read(file, start, min(end, start + LARGEST_PIECE_BYTES + 1)), metadata_filter
                )
                for name, start, end in places
                if name in METADATA
            )
            for places in (inner, top)
        )
    return inside, beside


def write_tagged(plain: Path, source: Recording, target: Path, format: str) -> None:
    """Write the sound of ``plain`` with the source's tags. moov goes first, so that it plays as it loads."""
    inside, beside = carried(source, format, MetadataFilter(source.covers))
    brand = b"M4B " if format == "m4b" else b"M4A "
    own = brands(source) if format == native_format(source) else b""
    ftyp = _box(b"ftyp", own or brand + bytes(4) + brand + b"mp42isom")
    if source.codec == "aac" and gapless.NAME.encode() in inside:
        inside = gapless.renewed(inside, source, plain, "mov")
    with plain.open("rb") as sound, target.open("wb") as file:
        places = {name: (start, end) for name, start, end in boxes.places(sound, 0, plain.stat().st_size)}
        index = _children(boxes.read(sound, *places[b"moov"]))
        if source.container != "mov":  # the chapters that FFmpeg listed join the new tags
            listed = [box for name, old in index if name == b"udta" for box in _children(old)]
            inside = _box(b"udta", inside + b"".join(_box(*box) for box in listed if box[0] == b"chpl"))
        start, end = places[b"mdat"]
        is_wide = end > LARGEST_NARROW_BYTES
        mdat = (
            struct.pack(">I4sQ", 1, b"mdat", end - start + 16) if is_wide else _header(b"mdat", end - start)
        )

        def head(shift: int) -> bytes:
            tracks = b"".join(_moved(name, old, shift, is_wide) for name, old in index if name != b"udta")
            return ftyp + _box(b"moov", tracks + inside) + beside + mdat

        file.write(head(len(head(0)) - start))
        for position in range(start, end, COPY_BYTES):
            file.write(boxes.read(sound, position, min(end, position + COPY_BYTES)))


def _filtered(
    name: bytes, content: bytes, metadata_filter: MetadataFilter, nested: tuple[bytes, ...] = NESTED
) -> bytes:
    if name in nested:
        deeper = nested[nested.index(name) + 1 :]
        version = content[:4] if name == b"meta" and content[4:8] != b"hdlr" else b""  # QuickTime has none
        children = _children(content[len(version) :])
        return _box(
            name, version + b"".join(_filtered(*child, metadata_filter, deeper) for child in children)
        )
    described = "C2PA" if content.startswith(C2PA) else name.decode("latin-1")
    if name == b"----":
        described = dict(_children(content)).get(b"name", b"")[4:].decode(errors="replace")
    children = _children(content)
    if any(child == b"data" and PICTURE_START.match(value, 8) for child, value in children):
        return _with_pictures(name, described, children, metadata_filter)
    is_kept = name not in FILLERS and metadata_filter.passes(described, content, is_table=name == b"chpl")
    return _box(name, content) if is_kept else b""


def _with_pictures(
    name: bytes, described: str, children: list[tuple[bytes, bytes]], metadata_filter: MetadataFilter
) -> bytes:
    """An item such as covr. Each of its data boxes has a type and a locale, and then a picture."""
    kept = [
        (child, value[:8] + new)
        for child, value in children
        if (new := metadata_filter.replaced(described, value[8:])) is not None
    ]
    return _box(name, b"".join(_box(*box) for box in kept)) if b"data" in dict(kept) else b""


def _made(known: portable.PortableMetadata, format: str) -> bytes:
    items = [_item(name, text) for name, text in known.tags.items()]
    covers = [picture for picture in known.pictures if picture.content_type in PICTURE_TYPES]
    if covers:
        data = (_data(PICTURE_TYPES[picture.content_type], picture.content) for picture in covers)
        items.append(_box(b"covr", b"".join(data)))
    if format == "m4b":
        items.append(_box(b"stik", _data(INTEGER, b"\x02")))
    return _box(b"meta", bytes(4) + _box(b"hdlr", HANDLER) + _box(b"ilst", b"".join(items)))


def _item(name: str, text: str) -> bytes:
    box = portable.NAMES[name].mp4.encode("latin-1") if name in portable.NAMES else b""
    if box in (b"trkn", b"disk"):
        if found := re.fullmatch(r"([0-9]{1,4})(?:/([0-9]{1,4}))?", text):
            return _box(box, _data(BINARY, struct.pack(">4H", 0, int(found[1]), int(found[2] or 0), 0)))
    elif box:
        return _box(box, _data(TEXT, text.encode()))
    key = _box(b"mean", bytes(4) + b"com.apple.iTunes") + _box(b"name", bytes(4) + name.upper().encode())
    return _box(b"----", key + _data(TEXT, text.encode()))


def _moved(name: bytes, content: bytes, shift: int, is_wide: bool) -> bytes:
    """A box within moov, with ``shift`` added to its chunk offsets."""
    if name in TO_OFFSETS:
        return _box(name, b"".join(_moved(*child, shift, is_wide) for child in _children(content)))
    if name not in (b"stco", b"co64"):
        return _box(name, content)
    offsets = np.frombuffer(content, ">u4" if name == b"stco" else ">u8", offset=8).astype(np.int64) + shift
    return _box(
        b"co64" if is_wide else b"stco", content[:8] + offsets.astype(">u8" if is_wide else ">u4").tobytes()
    )


def _children(content: bytes) -> list[tuple[bytes, bytes]]:
    return [
        (name, content[start:end]) for name, start, end in boxes.places(io.BytesIO(content), 0, len(content))
    ]


def _header(name: bytes, size: int) -> bytes:
    return struct.pack(">I4s", size + 8, name)


def _box(name: bytes, content: bytes) -> bytes:
    return _header(name, len(content)) + content


def _data(kind: int, content: bytes) -> bytes:
    return _box(b"data", struct.pack(">II", kind, 0) + content)
