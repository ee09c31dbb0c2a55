"""Telling a whole JPEG that lacks its end marker, as some phones write panoramas, from a truncated one."""

import hashlib
import struct
from collections.abc import Sequence

from dyetrace.formats.image import decoding
from dyetrace.formats.image.metadata.jpeg_segments import FRAMES, SCAN
from dyetrace.formats.image.metadata.kept import Part

END = b"\xff\xd9"
COEFFICIENTS = 64
PROGRESSIVE = (0xC2, 0xCA)
# Two continuations that decode differently, even where the data stops just before a restart marker.
FILLERS = (bytes(64), b"".join(b"\xaa" * 64 + bytes([0xFF, 0xD0 + n % 8]) for n in range(16)))
SAMSUNG_ENTRY = struct.Struct("<4xI4x")  # how far before the directory a block of the trailer begins


def samsung_trailer_start(data: bytes) -> int:
    """Where Samsung's trailer begins, or the size of the data if it has none.

    It may hold pictures and videos, whose markers would pass for the JPEG's own.
    """
    directory = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    if not data.endswith(b"SEFT") or directory < 0 or not data.startswith(b"SEFH", directory):
        return len(data)
    entries = data[directory + 12 : -8]
    whole = entries[: len(entries) // SAMSUNG_ENTRY.size * SAMSUNG_ENTRY.size]
    reach = max((distance for (distance,) in SAMSUNG_ENTRY.iter_unpack(whole)), default=0)
    return directory - reach if reach < directory else len(data)


def is_whole(data: bytes, segments: Sequence[Part]) -> bool:
    """Whether every scan has begun, and the pixels do not depend on what would follow the data."""
    return _has_every_scan(segments) and len({_digest(data + filler + END) for filler in FILLERS}) == 1


def _has_every_scan(segments: Sequence[Part]) -> bool:
    kind, frame = next((name[0], body) for name, body in segments if name[0] in FRAMES)
    missing = {(component, index) for component in frame[6::3] for index in range(COEFFICIENTS)}
    for scan in (body for name, body in segments if name == SCAN):
        first, last, approximation = scan[-3:] if kind in PROGRESSIVE else (0, COEFFICIENTS - 1, 0)
        if approximation % 16 == 0:  # the scan gives the lowest bit
            missing -= {(component, index) for component in scan[1:-3:2] for index in range(first, last + 1)}
    return not missing


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(decoding.shallow(decoding.opened(data, "jpeg"))[0].data).digest()
