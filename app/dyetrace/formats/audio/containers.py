"""Recognising an audio container by its bytes, finding its chunks and tags, and detecting truncation."""

import re
from collections.abc import Iterator
from pathlib import Path

from dyetrace.formats.audio import mp3
from dyetrace.formats.counting import require_few

HEAD_BYTES = 4096
# Keyed by FFmpeg's demuxers. With the demuxer named, FFmpeg cannot take an upload for a playlist.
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
MP3_LENGTH = re.compile(rb"(?s)\x00*+.{13,38}?(?:(?:Xing|Info)(?:...[\x03\x07\x0b\x0f].{4}(.{4}))?|VBRI)")
JOINED_SIZE_RATIO = 17 / 16  # beyond this, FFmpeg guesses the duration
CHUNK_NAME = re.compile(rb"[ -~]{4}....", re.DOTALL)
MOST_CHUNKS = 10_000
UNSET_SIZE = 0x7F000000  # programs that write to a pipe leave 0, or a size near 2**31 or 2**32
LONGEST_OGG_PAGE_BYTES = 65_307
ID3V1_BYTES = 128
MOST_TRAILERS = 4
MOST_LEADING_TAGS = 100


def syncsafe(field: bytes) -> int:
    """A number as ID3 writes it, with seven bits to a byte."""
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(field)))


def id3_bytes(head: bytes) -> int:
    """The size of the ID3v2 tag that begins here, or 0 if none does."""
    if not re.match(rb"ID3[\x02-\x04]\x00.{5}", head, re.DOTALL):
        return 0
    return (20 if head[5] & 0x10 else 10) + syncsafe(head[6:10])


def start_of(file: Path) -> int:
    """Where the container begins, after any ID3 tags."""
    with file.open("rb") as stream:
        start, count = 0, 0
        while size := id3_bytes(stream.read(10)):
            require_few(count := count + 1, "ID3 tags", MOST_LEADING_TAGS)
            start = stream.seek(start + size)
        return start


def id3_tags(file: Path, container: str, most_bytes: int) -> bytes:
    """The ID3v2 tags that begin the file, or else those in a chunk of WAV or AIFF."""
    places = [(0, start_of(file))]
    if container in ("wav", "aiff"):
        places += [(start, size) for name, start, size in chunks(file) if name.lower() == b"id3 "]
    start, size = next((place for place in places if place[1]), (0, 0))
    with file.open("rb") as stream:
        stream.seek(start)
        return stream.read(min(size, most_bytes))


def head_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        stream.seek(start_of(file))
        return stream.read(HEAD_BYTES)


def container_of(file: Path) -> str | None:
    """The name of FFmpeg's demuxer for this file, or None if it is not one that holds sound."""
    head = head_of(file)
    named = (name for name, signature in SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    return next(named, "mp3" if mp3.holds_frames(head) else None)


def states_its_length(file: Path, container: str) -> bool:
    """Whether the duration that FFmpeg reports was written by the encoder, not guessed from the size."""
    if container == "mp3":
        header = MP3_LENGTH.match(head_of(file))
        # Of files that were joined end to end, the header counts only the first.
        stated_bytes = int.from_bytes(header[1] or b"") if header else 0
        is_joined = 0 < stated_bytes * JOINED_SIZE_RATIO < file.stat().st_size - start_of(file)
        return header is not None and not is_joined
    return container in ("flac", "mov", "matroska")


def ends_early(file: Path, container: str) -> bool:
    """Whether the container's framing shows that the end is missing."""
    size = file.stat().st_size
    if container == "ogg":
        return not _is_whole_ogg_page(_final_ogg_page(file))
    return container in ("wav", "aiff") and any(
        name in (b"data", b"SSND") and start + length > size for name, start, length in chunks(file)
    )


def chunks(file: Path) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk of a WAV or AIFF file: its name, where its content starts, and the size that it states."""
    is_aiff, long_size = head_of(file).startswith(b"FORM"), 0
    start, odd, whole = start_of(file) + 12, 0, file.stat().st_size
    with file.open("rb") as stream:
        for _ in range(MOST_CHUNKS):
            stream.seek(min(start, whole))
            header = stream.read(32)
            # A chunk of odd size is followed by a spare byte, which some programs forget.
            if not (found := CHUNK_NAME.match(header, odd) or CHUNK_NAME.match(header)):
                return
            name, size = found[0][:4], int.from_bytes(found[0][4:], "big" if is_aiff else "little")
            start += found.end()
            if name == b"ds64":
                long_size = int.from_bytes(header[found.end() + 8 : found.end() + 16], "little")
            if name in (b"data", b"SSND") and _is_unset(size, whole - start):
                size = long_size or whole - start
            yield name, start, size
            start, odd = start + size, size % 2


def _is_unset(size: int, remaining: int) -> bool:
    return size in (0, 2**32 - 1) or (size > remaining and (size % 2**31 >= UNSET_SIZE or size == 2**31))


def trailers(file: Path) -> list[tuple[str, int, int]]:
    """The tags that follow a bare stream of frames, from the last: the kind, start and size of each."""
    found: list[tuple[str, int, int]] = []
    end = file.stat().st_size
    with file.open("rb") as stream:
        while len(found) < MOST_TRAILERS:
            stream.seek(max(0, end - ID3V1_BYTES))
            kind, size = _trailer(stream.read(min(end, ID3V1_BYTES)))
            if not 0 < size <= end:
                break
            end -= size
            found.append((kind, end, size))
    return found


def _trailer(tail: bytes) -> tuple[str, int]:
    if tail[-32:-24] == b"APETAGEX":
        return "APEv2", int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)
    if tail[-9:] == b"LYRICS200" and tail[-15:-9].isdigit():
        return "Lyrics3", int(tail[-15:-9]) + 15
    if tail[-10:-6] == b"3DI\x04":
        return "ID3v2", syncsafe(tail[-4:]) + 20
    return "ID3v1", ID3V1_BYTES if tail.startswith(b"TAG") else 0


def is_chained(file: Path, container: str) -> bool:
    """Whether an Ogg file ends in another stream than it began with, which FFmpeg would decode wrongly."""
    first_serials = re.findall(rb"OggS\x00\x02.{8}(....)", head_of(file), re.DOTALL)
    return container == "ogg" and _final_ogg_page(file)[14:18] not in first_serials


def _final_ogg_page(file: Path) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 2 * LONGEST_OGG_PAGE_BYTES))
        return b"".join(stream.read().rpartition(b"OggS\x00")[1:])


def _is_whole_ogg_page(page: bytes) -> bool:
    """RFC 3533, section 6. The end-of-stream flag is not asked for, since recorders leave it out."""
    if not page.startswith(b"OggS") or len(page) < 27:
        return False
    body = 27 + page[26]
    return body + sum(page[27:body]) <= len(page)
