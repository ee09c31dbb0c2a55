"""The comment header of Vorbis and Opus, and the Ogg pages around it (RFC 3533, RFC 7845)."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import comments, portable
from dyetrace.formats.audio.metadata.filtering import MetadataFilter

# For the signature of a stream's first packet: that of its comment packet, and its number of headers.
CODECS = {b"OpusHea": (b"OpusTags", 2), b"\x01vorbis": (b"\x03vorbis", 3)}
HEADER = struct.Struct("<5sBqIIIB")
CONTINUED, FIRST = 1, 2
FULL = 255  # a segment of this size does not end its packet, and a page has at most this many
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# Informative fields of the first header: Opus's original sample rate, and Vorbis's nominal bit rates.
HINTS = {"opus": slice(12, 16), "vorbis": slice(16, 28)}


@dataclass(frozen=True)
class Page:
    flags: int
    granule: int
    serial: int
    segments: bytes
    body: bytes


def carried(source: Recording, metadata_filter: MetadataFilter) -> tuple[bytes, bytes]:
    """The comment block, and the bytes of the source's `HINTS` if it is Ogg."""
    if source.container == "ogg":
        with source.file.open("rb") as file:
            headers = _headers(_pages(file))
        if headers:
            own = comments.filtered(headers[1][len(CODECS[headers[0][:7]][0]) :], metadata_filter)
            return own, headers[0][HINTS.get(source.codec, slice(0))]
    known = portable.read(source, metadata_filter)
    return comments.packed([*comments.of_text(known), *map(comments.of_picture, known.pictures)]), b""


def write_tagged(plain: Path, source: Recording, target: Path) -> None:
    """Write the pages of ``plain`` with the source's comments."""
    block, hints = carried(source, MetadataFilter(source.covers))
    serial = zlib.crc32(block, plain.stat().st_size)  # the same each time, and another for each track
    with plain.open("rb") as sound, target.open("wb") as file:
        pages = _pages(sound)
        first, _, *setup = _headers(pages)
        block = CODECS[first[:7]][0] + block + (b"\x01" if setup else b"")  # Vorbis ends it with a set bit
        place = HINTS["vorbis" if setup else "opus"]
        if len(hints) == place.stop - place.start:
            first = first[: place.start] + hints + first[place.stop :]
        headers = chain(_paged(first, FIRST), *(_paged(packet, 0) for packet in (block, *setup)))
        for number, page in enumerate(chain(headers, pages)):
            file.write(_packed(page, serial, number))


def _pages(file: BinaryIO) -> Iterator[Page]:
    while (header := file.read(HEADER.size)).startswith(b"OggS") and len(header) == HEADER.size:
        _, flags, granule, serial, _, _, count = HEADER.unpack(header)
        segments = file.read(count)
        yield Page(flags, granule, serial, segments, file.read(sum(segments)))


def _headers(pages: Iterator[Page]) -> list[bytes]:
    """The header packets of the first stream of Vorbis or Opus, or none if they are damaged."""
    if first := next((page for page in pages if not page.flags & FIRST or page.body[:7] in CODECS), None):
        packets, wanted = [bytearray()], CODECS.get(first.body[:7], (b"", 0))[1]
        for page in chain([first], pages) if wanted else ():
            start = 0
            for size in page.segments if page.serial == first.serial else ():
                packets[-1] += page.body[start : start + size]
                packets += [bytearray()] if size < FULL else []
                start += size
            if len(packets) > wanted and packets[0][:7] == first.body[:7]:
                return [bytes(packet) for packet in packets[:wanted]]
    return []


def _paged(packet: bytes, flags: int) -> Iterator[Page]:
    segments = bytes([FULL] * (len(packet) // FULL) + [len(packet) % FULL])
    for start in range(0, len(segments), FULL):
        granule = 0 if start + FULL >= len(segments) else -1
        body = packet[start * FULL : (start + FULL) * FULL]
        yield Page(CONTINUED if start else flags, granule, 0, segments[start : start + FULL], body)


def _packed(page: Page, serial: int, number: int) -> bytes:
    fields = (b"OggS", page.flags, page.granule, serial, number, 0, len(page.segments))
    content = HEADER.pack(*fields) + page.segments + page.body
    # Ogg's checksum is zlib's with the bits of each byte in the other order, and without its inversions.
    checksum = zlib.crc32(content.translate(MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return content[:22] + checksum.to_bytes(4).translate(MIRRORED) + content[26:]
