"""Several files as one ZIP, which is never stored. Its bytes are always the same, so a download can resume.

Members are not compressed, and their sizes and checksums stand in their local headers, as streaming readers
need. So any range is made without reading the rest. `zipfile` can only write from the start, hence the
records here, whose numbers are the sections of PKWARE's APPNOTE.
"""

import hashlib
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from dyetrace.services.delivery.deliveries import Delivery

LOCAL_HEADER = struct.Struct("<4s5H3I2H")  # 4.3.7
DIRECTORY_HEADER = struct.Struct("<4s6H3I5H2I")  # 4.3.12
ZIP64_END = struct.Struct("<4sQ2H2I4Q")  # 4.3.14
ZIP64_LOCATOR = struct.Struct("<4sIQI")  # 4.3.15
END = struct.Struct("<4s4H2IH")  # 4.3.16
ZIP64_FROM = 2**31  # some readers take the 32-bit fields as signed
IN_ZIP64 = 0xFFFFFFFF  # stands in a field whose value is in the ZIP64 record
VERSION, ZIP64_VERSION, MADE_ON_UNIX = 20, 45, 3 << 8
UTF8_NAMES, STORED = 1 << 11, 0
READABLE = 0o100644 << 16  # a Unix file mode

_Section = tuple[int, Callable[[int, int], Iterator[bytes]]]
"""A stretch of the archive: its size, and what yields a range of it."""


def zipped(stem: str, files: Sequence[Delivery], modified: datetime) -> Delivery:
    members, sections = list[_Member](), list[_Section]()
    for file in files:
        members.append(member := _Member(file, modified, offset=sum(size for size, _ in sections)))
        sections += [_record(member.local_header), (file.size, file.chunks)]
    sections.append(_record(partial(_directory, members, sum(size for size, _ in sections))))
    contents = repr([modified.isoformat(), *((file.filename, file.etag) for file in files)])
    size, etag = sum(size for size, _ in sections), hashlib.sha256(contents.encode()).hexdigest()
    return Delivery(stem, ".zip", "application/zip", size, etag, partial(_chunks, sections))


def _chunks(sections: Sequence[_Section], start: int, stop: int) -> Iterator[bytes]:
    for size, chunks in sections:
        if start < size and stop > 0:
            yield from chunks(max(0, start), min(size, stop))
        start, stop = start - size, stop - size


def _record(pack: Callable[[bool], bytes]) -> _Section:
    """``pack(False)`` leaves out the checksums, which may take work and do not change the size."""
    return len(pack(False)), lambda start, stop: iter([pack(True)[start:stop]])


@dataclass(frozen=True)
class _Member:
    file: Delivery
    modified: datetime
    offset: int

    def local_header(self, with_checksum: bool) -> bytes:
        name, extra = self.file.filename.encode(), self._zip64(self.file.size, self.file.size)
        return (
            LOCAL_HEADER.pack(b"PK\3\4", *self._fields(with_checksum), len(name), len(extra)) + name + extra
        )

    def directory_header(self, with_checksum: bool) -> bytes:
        name, extra = self.file.filename.encode(), self._zip64(self.file.size, self.file.size, self.offset)
        fields = MADE_ON_UNIX | ZIP64_VERSION, *self._fields(with_checksum), len(name), len(extra)
        offset = IN_ZIP64 if extra else self.offset
        return DIRECTORY_HEADER.pack(b"PK\1\2", *fields, 0, 0, 0, READABLE, offset) + name + extra

    @property
    def _is_zip64(self) -> bool:
        return max(self.file.size, self.offset) >= ZIP64_FROM

    def _fields(self, with_checksum: bool) -> tuple[int, ...]:
        assert self.file.crc32
        at, checksum = self.modified, self.file.crc32() if with_checksum else 0
        time = at.hour << 11 | at.minute << 5 | at.second // 2
        date = (at.year - 1980) << 9 | at.month << 5 | at.day
        version, size = (ZIP64_VERSION, IN_ZIP64) if self._is_zip64 else (VERSION, self.file.size)
        return version, UTF8_NAMES, STORED, time, date, checksum, size, size

    def _zip64(self, *values: int) -> bytes:
        """The extra field of 4.5.3."""
        return struct.pack(f"<2H{len(values)}Q", 1, 8 * len(values), *values) if self._is_zip64 else b""


def _directory(members: Sequence[_Member], offset: int, with_checksums: bool) -> bytes:
    directory = b"".join(member.directory_header(with_checksums) for member in members)
    counts = len(members), len(members), len(directory)
    if offset < ZIP64_FROM:
        return directory + END.pack(b"PK\5\6", 0, 0, *counts, offset, 0)
    return (
        directory
        + ZIP64_END.pack(b"PK\6\6", ZIP64_END.size - 12, ZIP64_VERSION, ZIP64_VERSION, 0, 0, *counts, offset)
        + ZIP64_LOCATOR.pack(b"PK\6\7", 0, offset + len(directory), 1)
        + END.pack(b"PK\5\6", 0, 0, *counts, IN_ZIP64, 0)
    )
