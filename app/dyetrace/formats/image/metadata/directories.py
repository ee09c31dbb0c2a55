"""TIFF's directories of tags, which are also the form of EXIF data.

Pillow would retype the values and move the maker note. Here values stay the bytes that they were, and the
maker note stays in its place, since many cameras point into it from the start of the file.
"""

import io
import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import BinaryIO, Self

from PIL.ExifTags import IFD, Base

BYTE, SHORT, LONG, RATIONAL, UNDEFINED = 1, 3, 4, 5, 7
TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 129: 1}
INTEGER_CODES = {BYTE: "B", SHORT: "H", LONG: "I", RATIONAL: "I", 13: "I", 16: "Q"}
CHILDREN = {0: (IFD.Exif, IFD.GPSInfo), IFD.Exif: (IFD.Interop,)}  # by the tag that leads to the parent
MOST_DIRECTORIES = 2000
MOST_TAGS = 4096  # in one directory, as libtiff has it
MOST_REUSE = 4  # pages may share a value, but a small file must not expand into a vast one
FARTHEST_MAKER_NOTE_BYTES = 2**16
MOST_OVERHANG_BYTES = 2**10
PICTURE_OFFSETS = (Base.StripOffsets, Base.TileOffsets, Base.JpegIFOffset, Base.SubIFDs)


@dataclass(frozen=True)
class Value:
    type: int
    data: bytes
    offset: int = field(default=0, compare=False)
    overhang: bytes = field(default=b"", compare=False)
    """What follows a maker note and belongs to no other tag. Some cameras understate their note's length."""


@dataclass(frozen=True)
class Directory:
    """Tags in the byte ``order`` "<" or ">". It is ``damaged`` if some could not be read."""

    order: str = "<"
    values: Mapping[int, Value] = field(default_factory=dict)
    children: Mapping[int, "Directory"] = field(default_factory=dict)
    damaged: bool = False

    def numbers(self, tag: int) -> tuple[int, ...]:
        value = self.values.get(tag)
        if value is None or value.type not in INTEGER_CODES:
            return ()
        return tuple(n for (n,) in struct.iter_unpack(self.order + INTEGER_CODES[value.type], value.data))

    def number(self, tag: int, default: int = 0) -> int:
        return next(iter(self.numbers(tag)), default)

    def data(self, tag: int) -> bytes:
        return self.values[tag].data if tag in self.values else b""

    def setting(self, type: int, tags: Mapping[int, Sequence[int]]) -> Self:
        code = INTEGER_CODES.get(type, "B")
        added = {tag: Value(type, struct.pack(f"{self.order}{len(n)}{code}", *n)) for tag, n in tags.items()}
        return replace(self, values={**self.values, **added})

    def without(self, tags: Collection[int]) -> Self:
        return replace(self, values={tag: value for tag, value in self.values.items() if tag not in tags})

    @property
    def maker_note(self) -> Value | None:
        return self.children.get(IFD.Exif, Directory()).values.get(Base.MakerNote)

    def serialised(self) -> bytes:
        stream = io.BytesIO()
        DirectoryWriter(stream, self).append(self)
        return stream.getvalue()


def parse(data: bytes) -> list[Directory]:
    """The chain of directories in TIFF or BigTIFF data. Raises ValueError if not even the first is there."""
    order, big = "<" if data[:2] == b"II" else ">", b"+" in data[2:4]
    count, entry, link = (
        struct.Struct(order + codes) for codes in (("Q", "HHQ8s", "Q") if big else ("H", "HHI4s", "I"))
    )
    allowance, starts = MOST_REUSE * len(data), set()

    def take(start: int, size: int) -> bytes:
        nonlocal allowance
        if start + size > len(data):
            raise IndexError
        if (allowance := allowance - size) < 0:
            raise ValueError("The tags overlap")
        starts.add(start)
        return data[start : start + size]

    def read(start: int, parent: int) -> tuple[Directory, int]:
        (tags,) = count.unpack(take(start, count.size))
        table = take(start + count.size, tags * entry.size)
        if tags > MOST_TAGS:
            raise IndexError
        values, children, damaged = {}, {}, False
        for tag, type, items, inline in entry.iter_unpack(table):
            try:
                size, (offset,) = TYPE_BYTES[type] * items, link.unpack(inline)
                value = Value(type, take(offset, size) if size > link.size else inline[:size], offset)
                if tag in CHILDREN.get(parent, ()):
                    children[tag], _ = read(Directory(order, {tag: value}).numbers(tag)[0], tag)
                else:
                    values[tag] = value
            except LookupError:
                damaged = True
        end = start + count.size + len(table)
        following = data[end : end + link.size].ljust(link.size, b"\0")
        return Directory(order, values, children, damaged), link.unpack(following)[0]

    chain: dict[int, Directory] = {}
    try:
        (start,) = link.unpack(take(link.size, link.size))
        while start and start not in chain and len(chain) <= MOST_DIRECTORIES:
            chain[start], start = read(start, 0)
    except IndexError:
        chain[-1] = Directory(order, damaged=True)
    if data[:2] not in (b"II", b"MM") or next(iter(chain), -1) < 0:
        raise ValueError("There is no directory")
    starts.update(start for each in chain.values() for tag in PICTURE_OFFSETS for start in each.numbers(tag))
    first, *further = chain.values()
    return [_with_overhang(first, data, starts), *further]


def _with_overhang(directory: Directory, data: bytes, starts: Collection[int]) -> Directory:
    """``starts`` are where the data's directories, values and pictures begin."""
    if not (note := directory.maker_note) or note.offset not in starts:
        return directory
    end = note.offset + len(note.data)
    limit = min([end + MOST_OVERHANG_BYTES, *(start for start in starts if start > note.offset)])
    tags = directory.children[IFD.Exif]
    tags = replace(tags, values={**tags.values, Base.MakerNote: replace(note, overhang=data[end:limit])})
    return replace(directory, children={**directory.children, IFD.Exif: tags})


class DirectoryWriter:
    """Writes a TIFF file piece by piece, around the place of the ``first`` directory's maker note."""

    def __init__(self, stream: BinaryIO, first: Directory) -> None:
        self._stream, self._order = stream, first.order
        self._end, self._link = 8, 4
        note = first.maker_note
        stays = note and len(note.data) > 4 and self._end <= note.offset < FARTHEST_MAKER_NOTE_BYTES
        self._note = note if stays else None
        stream.write(b"II*\0" if first.order == "<" else b"MM\0*")
        if self._note:
            self._write(self._note.offset, self._note.data + self._note.overhang)

    def place(self, data: bytes) -> int:
        """Write the data in the next free place, and give its offset."""
        start, note = self._end, self._note
        if note and start + len(data) > note.offset:
            start = max(start, note.offset + len(note.data) + len(note.overhang))
        start += start % 2
        self._end = start + len(data) + len(data) % 2
        self._write(start, data)
        return start

    def append(self, directory: Directory) -> None:
        """Add a directory to the chain."""
        start, link = self._directory(directory)
        self._write(self._link, struct.pack(self._order + "I", start))
        self._link = link

    def _directory(self, directory: Directory) -> tuple[int, int]:
        """Write a directory. Gives its offset, and that of its link to the next."""
        tags = sorted({*directory.values, *directory.children})
        start = self.place(bytes(2 + 12 * len(tags) + 4))
        pointers = {tag: [self._directory(child)[0]] for tag, child in directory.children.items()}
        values, table = directory.setting(LONG, pointers).values, struct.pack(self._order + "H", len(tags))
        for tag in tags:
            value = values[tag]
            inline = value.data
            if len(inline) > 4:
                offset = value.offset if value is self._note else self.place(value.data + value.overhang)
                inline = struct.pack(self._order + "I", offset)
            items = len(value.data) // TYPE_BYTES[value.type]
            table += struct.pack(self._order + "HHI4s", tag, value.type, items, inline)
        self._write(start, table)
        return start, start + len(table)

    def _write(self, start: int, data: bytes) -> None:
        self._stream.seek(start)
        self._stream.write(data)
