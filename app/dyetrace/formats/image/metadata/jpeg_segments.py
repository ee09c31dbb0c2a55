"""A JPEG's segments, and the metadata in them."""

import hashlib
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dyetrace.errors import TooLargeError
from dyetrace.formats.counting import require_few
from dyetrace.formats.image import notes
from dyetrace.formats.image.metadata import exif, previews, xmp
from dyetrace.formats.image.metadata.kept import Metadata, Part

MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")  # passes over stuffed bytes and restarts
APP0, APP1, APP12, APP13 = b"\xe0", b"\xe1", b"\xec", b"\xed"
SCAN, END, COMMENT = b"\xda", b"\xd9", b"\xfe"
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
JFIF, PHOTOSHOP = b"JFIF\0", b"Photoshop 3.0\0"
XMP, EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
HANDLED = (JFIF, exif.PREFIX, XMP, EXTENDED_XMP, PHOTOSHOP, b"ICC_PROFILE\0", b"Adobe", b"MPF\0")
GAIN_MAP = re.compile(rb"hdrgm:|HDRGainMap|hdrgainmap|urn:iso:std:iso:ts:21496")
XMP_STUB = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:xmpNote="http://ns.adobe.com/xmp/note/" xmpNote:HasExtendedXMP="%s"/>'
    b"</rdf:RDF></x:xmpmeta>"
)
MOST_BODY_BYTES = 2**16 - 3
MOST_SCANS = 100  # each costs a pass over the picture, and real files have about ten


def split(data: bytes) -> tuple[list[Part], int]:
    """The first picture's segments, and where it ends: beyond the data, if that is cut short."""
    segments, start, scans = [], 2, 0
    while (marker := MARKER.search(data, start)) and marker[1] != END:
        start = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        segments.append((marker[1], data[marker.end() + 2 : start]))
        require_few(len(segments), "segments")
        if (scans := scans + (marker[1] == SCAN)) > MOST_SCANS:
            raise TooLargeError(f"The JPEG has more than {MOST_SCANS} scans. Save it again.")
    return segments, marker.end() if marker else len(data) + 1


def precision(segments: Sequence[Part]) -> int:
    return next(body[0] for name, body in segments if name[0] in FRAMES)


def metadata(
    segments: Sequence[Part], trailer: bytes, info: Mapping[Any, Any], losses: list[str]
) -> Metadata:
    """What is kept of the segments, given Pillow's ``info``. Notes on the rest are added to ``losses``."""

    def bodies(name: bytes, prefix: bytes) -> list[bytes]:
        return [body[len(prefix) :] for found, body in segments if found == name and body.startswith(prefix)]

    native, unknown = [], []
    for body in bodies(APP0, JFIF)[:1]:
        native.append((APP0, JFIF + body[:7] + bytes(2)))
        losses += [notes.PREVIEWS] * any(body[7:9])
    if resources := b"".join(bodies(APP13, PHOTOSHOP)):
        kept = previews.without_thumbnails(resources)
        losses += [notes.PREVIEWS] * (kept != resources)
        native += _spread(APP13, PHOTOSHOP, kept)
    for name, body in segments:
        if name == COMMENT or (name == APP12 and body.startswith(b"Ducky")):
            if previews.holds_picture(body):
                losses.append(notes.PREVIEWS)
            else:
                native.append((name, body))
        elif name >= APP0 and not body.startswith(HANDLED):
            unknown.append(f"APP{name[0] - APP0[0]} {notes.name_of(body[:12].partition(bytes(1))[0])}")
    losses += notes.left_out(unknown)
    losses += [notes.GAIN_MAP] * bool(GAIN_MAP.search(trailer)) + [notes.TRAILER] * bool(
        trailer.strip(b"\0\xff")
    )

    packet, *others = bodies(APP1, XMP) or [b""]
    losses += notes.left_out("further XMP packets" for _ in others)
    if pieces := sorted(bodies(APP1, EXTENDED_XMP)):  # each starts with a digest, a length and an offset
        extension = xmp.cleaned(b"".join(piece[40:] for piece in pieces), losses)
        packet = packet.replace(pieces[0][:32], _digest(extension))
        native += _extended(extension)
    # Some programs write EXIF twice, and others spread it over several segments.
    first, *more = bodies(APP1, exif.PREFIX) or [b""]
    continued = [body for body in more if not body.startswith((b"II*\0", b"MM\0*"))]
    losses += notes.left_out(["further EXIF data"] * (continued != more))
    return Metadata.of({**info, "exif": b"".join([first, *continued]), "xmp": packet}, losses, native)


def with_metadata(data: bytes, kept: Metadata) -> bytes:
    """A file from Pillow, with our segments in place of its JFIF header."""
    start = 4 + int.from_bytes(data[4:6]) if data.startswith(JFIF, 6) else 2
    if len(XMP + kept.xmp) > MOST_BODY_BYTES:
        kept = replace(kept, xmp=XMP_STUB % _digest(kept.xmp), native=[*kept.native, *_extended(kept.xmp)])
    header = [part for part in kept.native if part[0] == APP0]
    if (
        not header and start > 2 and (data[13] or not kept.exif)
    ):  # JFIF states a resolution, or there is no EXIF to state one
        header = [(APP0, data[6:start])]
    segments = [
        *header,
        *_spread(APP1, exif.PREFIX, kept.exif),
        *_spread(APP1, XMP, kept.xmp),
        *(part for part in kept.native if part[0] != APP0),
    ]
    written = (b"\xff" + name + struct.pack(">H", len(body) + 2) + body for name, body in segments)
    return b"".join([data[:2], *written, memoryview(data)[start:]])


def _spread(name: bytes, prefix: bytes, data: bytes) -> Iterator[Part]:
    room = MOST_BODY_BYTES - len(prefix)
    return ((name, prefix + data[start : start + room]) for start in range(0, len(data), room))


def _extended(packet: bytes) -> Iterator[Part]:
    prefix = EXTENDED_XMP + _digest(packet) + struct.pack(">I", len(packet))
    room = MOST_BODY_BYTES - len(prefix) - 4
    for start in range(0, len(packet), room):
        yield APP1, prefix + struct.pack(">I", start) + packet[start : start + room]


def _digest(packet: bytes) -> bytes:
    return hashlib.md5(packet, usedforsecurity=False).hexdigest().upper().encode()
