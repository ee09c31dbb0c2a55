"""Correcting the headers of uncompressed files from which FFmpeg would take the wrong width of sample.

In WAV it goes by the bits that are valid, where a sample may be stored in a wider word. In AIFF it takes all
little-endian samples for 16 bits. It is shown a header that it reads correctly, in place of the file's own.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.audio import containers

DESCRIPTION = struct.Struct("<HH8xHH4x4xH")  # format, channels, bytes a frame, bits, and the subformat
INTEGERS, EXTENSIBLE = 1, 0xFFFE
LITTLE_ENDIAN_TYPES = (b"sowt", b"42n1", b"42ni", b"23ni")
WAVE64_CHUNK = re.compile(rb"(fmt |data)\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a(.{8})", re.DOTALL)
WAVE64_HEAD_BYTES = 2**20
INSPECTED_PLACES, INSPECTED_WORDS = 16, 1024


@dataclass(frozen=True)
class Correction:
    """Bytes to show at an offset. If ``is_swapped``, they describe little-endian samples as big-endian."""

    offset: int = 0
    content: bytes = b""
    is_swapped: bool = False


def correction(file: Path, container: str) -> Correction:
    if container not in ("wav", "w64", "aiff"):
        return Correction()
    with file.open("rb") as stream:
        if container == "w64":
            found = WAVE64_CHUNK.finditer(stream.read(WAVE64_HEAD_BYTES))
            chunks = [(each[1], each.end(), int.from_bytes(each[2], "little") - 24) for each in found]
        else:
            chunks = list(containers.chunks(file))
        places = {name: (start, size) for name, start, size in reversed(chunks)}
        start, size = places.get(b"COMM" if container == "aiff" else b"fmt ", (0, 0))
        stream.seek(start)
        description = stream.read(min(max(0, size), DESCRIPTION.size))
        if container == "aiff":
            return _of_aiff(description, start)
        sound, size = places.get(b"data", (0, 0))
        return _of_wav(description, start, stream, range(sound, min(sound + size, file.stat().st_size)))


def _of_aiff(description: bytes, start: int) -> Correction:
    width, compression = -(-int.from_bytes(description[6:8]) // 8), description[18:22]
    if compression not in LITTLE_ENDIAN_TYPES or (compression, width) == (b"sowt", 2):
        return Correction()
    return Correction(start + 18, b"NONE", is_swapped=width > 1)


def _of_wav(description: bytes, start: int, stream: BinaryIO, sound: range) -> Correction:
    format, channels, frame_bytes, bits, subformat = DESCRIPTION.unpack(
        description.ljust(DESCRIPTION.size, b"\0")
    )
    width, used = frame_bytes // max(1, channels), -(-bits // 8)
    if (format, subformat, bits) == (EXTENSIBLE, INTEGERS, 8 * width):
        return Correction(start + 18, bits.to_bytes(2, "little"))
    # A plain header may also just misstate the size of a frame, so the samples decide.
    if format == INTEGERS and 0 < used < width <= 4 and _has_spare_bytes(stream, sound, width, width - used):
        return Correction(start + 14, (8 * width).to_bytes(2, "little"))
    return Correction()


def _has_spare_bytes(stream: BinaryIO, sound: range, width: int, spare: int) -> bool:
    """Whether the ``spare`` lowest bytes of each word are zero, at places all over the sound."""
    words = sound[::width]
    for start in words[:: len(words) // INSPECTED_PLACES + 1]:
        stream.seek(start)
        content = stream.read(min(INSPECTED_WORDS * width, sound.stop - start))
        if any(any(content[byte::width]) for byte in range(spare)):
            return False
    return True
