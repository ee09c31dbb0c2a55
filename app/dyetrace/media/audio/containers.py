"""What a file's own bytes say: which container it is, and whether all of it is there."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

HEAD_BYTES = 4096
# Keyed by FFmpeg's demuxers. Naming the demuxer leaves it no way to take an upload for a playlist.
SIGNATURES = {
    "wav": rb"(RIFF|RF64|BW64)....WAVE",
    "w64": rb"riff\x2e\x91\xcf\x11",
    "aiff": rb"FORM....AIF[FC]",
    "caf": rb"caff\x00\x01",
    "flac": rb"fLaC[\x00\x80]",
    "ogg": rb"OggS\x00",
    "amr": rb"#!AMR(-WB)?\n",
    "mov": rb"\x00...(ftyp(?!avi[fs]|hei[cmsx]|hev[cmsx]|m[is]f[12]|crx )|moov|mdat|wide|free)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "mpeg": rb"\x00\x00\x01\xba",
    "mpegts": rb"(G[\x00-\x5f].{186}){2}G[\x00-\x5f].{0,800}\xff\xff\xff\xff|G\x40[\x00\x11][\x10-\x1f]\x00",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\x00*\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd]",
}
MP3_HEADER = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xeb]")
MP3_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),  # MPEG-1
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
UNSET_SIZE = 0x7F000000  # programs that write to a pipe leave 0, or a size near 2**31 or 2**32
LONGEST_OGG_PAGE_BYTES = 65_307


def _head(file: Path) -> bytes:
    """The first bytes after any ID3 tags."""
    with file.open("rb") as stream:
        start = 0
        while re.match(rb"ID3[\x02-\x04]\x00.{5}", head := stream.read(HEAD_BYTES), re.DOTALL):
            footer = 10 if head[5] & 0x10 else 0
            start += 10 + footer + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
            stream.seek(start)
        return head


def container_of(file: Path) -> str | None:
    """The name of FFmpeg's demuxer for this file, or None if it is not one that holds sound."""
    head = _head(file)
    named = (name for name, signature in SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    return next(named, "mp3" if _holds_mp3_frames(head) else None)


def _holds_mp3_frames(head: bytes) -> bool:
    """Whether three frames follow each other, as in a stream that was captured from mid-frame."""

    def follow(start: int, frames: int) -> bool:
        if not MP3_HEADER.match(head, start) or (rate_index := head[start + 2] >> 2 & 3) == 3:
            return False
        version = head[start + 1] >> 3 & 3
        rate = (44_100, 48_000, 32_000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
        kilobits = MP3_KILOBITS[version == 3][head[start + 2] >> 4]
        size = (144_000 if version == 3 else 72_000) * kilobits // rate + (head[start + 2] >> 1 & 1)
        return frames == 1 or follow(start + size, frames - 1)

    return any(follow(header.start(), 3) for header in MP3_HEADER.finditer(head))


def states_its_length(file: Path, container: str) -> bool:
    """Whether the duration that FFmpeg reports was written by the encoder, not guessed from the size."""
    if container == "mp3":
        return re.match(rb"\x00*.{13,38}(Xing|Info|VBRI)", _head(file), re.DOTALL) is not None
    return container in ("flac", "mov", "matroska")


def ends_early(file: Path, container: str) -> bool:
    """Whether the container's framing shows that the end is missing."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        if container == "ogg":
            stream.seek(max(0, size - 2 * LONGEST_OGG_PAGE_BYTES))
            return not _holds_last_ogg_page(stream.read())
        return container in ("wav", "aiff") and _promised_bytes(stream) > size


def _promised_bytes(stream: BinaryIO) -> int:
    """Where a WAV or AIFF file's samples should end, or 0 if it does not say."""
    order = ">" if stream.read(12).startswith(b"FORM") else "<"
    long_size = 0
    while len(header := stream.read(8)) == 8:
        name, size = struct.unpack(order + "4sI", header)
        start = stream.tell()
        if name == b"ds64":
            long_size = int.from_bytes(stream.read(16)[8:], "little")
        if name in (b"data", b"SSND"):
            unset = size % 2**31 >= UNSET_SIZE or size == 2**31
            return start + (long_size if unset else int(size))
        stream.seek(start + size + size % 2)
    return 0


def _holds_last_ogg_page(tail: bytes) -> bool:
    """Whether the tail ends in a whole page with the end-of-stream flag (RFC 3533, section 6)."""
    start = tail.rfind(b"OggS\x00")
    if start < 0 or len(tail) < start + 27:
        return False
    body = start + 27 + tail[start + 26]
    return bool(tail[start + 5] & 4) and body + sum(tail[start + 27 : body]) <= len(tail)
