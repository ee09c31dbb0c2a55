"""The entries of a ZIP archive and their bytes (PKWARE's APPNOTE), with or without its central directory."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.containers.contents import ENCRYPTED, UnreadableError
from dyetrace.formats.containers.streams import Archive, occurrences

LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
LOCAL, DESCRIPTOR = b"PK\x03\x04", b"PK\x07\x08"
IS_ENCRYPTED, HAS_DESCRIPTOR, IS_UTF8 = 1, 8, 0x800
ZIP64_FIELD, UNICODE_PATH_FIELD = 0x0001, 0x7075
EXPANDED_HERE = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA)
# bzip2, Zstandard and xz are stored as whole files of those formats, and are unpacked as such.
# `zipfile` would expand bzip2 with no bound on memory.
EXPANDED_LATER = (zipfile.ZIP_BZIP2, 93, 95)
CHUNK_BYTES = 2**14  # of compressed data, which LZMA expands at once, up to 7,000 times
UNKNOWN_BYTES = 2**62


@dataclass(frozen=True)
class Entry:
    """``offset`` is that of its local header. ``size`` and ``checksum`` are None if they are not known."""

    name: str
    offset: int
    flags: int
    method: int
    stored_size: int
    size: int | None
    checksum: int | None


def listed(file: Path) -> list[Entry]:
    """From the central directory, at the end of the file."""
    with Archive(file) as stream, zipfile.ZipFile(stream) as archive:
        return [
            Entry(
                _name(
                    each.orig_filename.encode("utf-8" if each.flag_bits & IS_UTF8 else "cp437"), each.extra
                ),
                each.header_offset,
                each.flag_bits,
                each.compress_type,
                each.compress_size,
                each.file_size,
                each.CRC,
            )
            for each in archive.infolist()
        ]


def scanned(file: Path) -> Iterator[Entry]:
    """From the header that stands before each member, for an archive whose directory is lost or vast."""
    end = 0
    with file.open("rb") as stream:
        while (offset := next(occurrences(file, LOCAL, end), None)) is not None:
            stream.seek(offset)
            header = stream.read(LOCAL_HEADER.size)
            _, flags, method, checksum, stored, size, name_bytes, extra_bytes = LOCAL_HEADER.unpack(header)
            name, extra = stream.read(name_bytes), stream.read(extra_bytes)
            start = stream.tell()
            if flags & HAS_DESCRIPTOR:
                stored, size, checksum = _streamed_size(file, stream, start), None, None
            elif len(sizes := _field(extra, ZIP64_FIELD)) >= 16:
                size, stored = struct.unpack_from("<QQ", sizes)
            yield Entry(_name(name, extra), offset, flags, method, stored, size, checksum)
            end = start + stored


def chunks(file: Path, entry: Entry) -> Iterator[bytes]:
    """The entry's content. Damage raises an error only after all that precedes it has been given."""
    if entry.flags & IS_ENCRYPTED:
        raise UnreadableError(ENCRYPTED)
    if entry.method not in EXPANDED_HERE + EXPANDED_LATER:
        raise UnreadableError(
            "It is compressed by a method that is not read, such as Deflate64. Unpack it, and send that."
        )
    is_expanded, layout, checksum = entry.method in EXPANDED_HERE, zipfile.ZipInfo(), 0
    layout.compress_type = entry.method if is_expanded else zipfile.ZIP_STORED
    layout.compress_size, layout.file_size = entry.stored_size, UNKNOWN_BYTES
    with file.open("rb") as stream:
        stream.seek(entry.offset)
        signature, *_, name_bytes, extra_bytes = LOCAL_HEADER.unpack(stream.read(LOCAL_HEADER.size))
        if signature != LOCAL:
            raise zipfile.BadZipFile("no local header")
        stream.seek(name_bytes + extra_bytes, 1)
        source = zipfile.ZipExtFile(stream, "r", layout)
        while chunk := source.read1(CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
    if is_expanded and entry.checksum not in (None, checksum):
        raise zipfile.BadZipFile("wrong checksum")


def _streamed_size(file: Path, stream: BinaryIO, start: int) -> int:
    """A streamed member ends at the first data descriptor that states its distance from the start."""
    for place in occurrences(file, DESCRIPTOR, start):
        stream.seek(place + 8)
        if int.from_bytes(stream.read(4), "little") == (place - start) % 2**32:
            return place - start
    return file.stat().st_size


def _name(stored: bytes, extra: bytes) -> str:
    """The format's own encoding is code page 437, but macOS and Linux write UTF-8 without saying so."""
    try:
        name = (_field(extra, UNICODE_PATH_FIELD)[5:] or stored).decode()
    except UnicodeDecodeError:
        name = stored.decode("cp437")
    return name


def _field(extra: bytes, wanted: int) -> bytes:
    start = 0
    while start + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, start)
        if kind == wanted:
            return extra[start + 4 : start + 4 + size]
        start += 4 + size
    return b""
