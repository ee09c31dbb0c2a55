"""Recordings and videos: sound tracks, picture tracks, subtitles, cover art and attachments."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from dyetrace.formats.audio import containers, demuxing
from dyetrace.formats.containers import sound, video
from dyetrace.formats.containers.contents import (
    DAMAGED,
    Contents,
    Itself,
    Member,
    Omitted,
    Request,
    UnreadableError,
    of_bytes,
    texts,
)
from dyetrace.formats.containers.streams import occurrences, of_range

# By FFmpeg's demuxer: what leaks come in, and masters do not. None of these can name another file.
SIGNATURES = {
    # A capture may begin within a packet, and Blu-ray and AVCHD put a time of four bytes before each.
    "mpegts": rb".{0,191}?(G[\0-\x1f\x40-\x46\x48-\x5f].{186}(....)??){8}",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02",
    "rm": rb"\.RMF\0",
    "ivf": rb"DKIF\0",
    "dv": rb"\x1f\x07\0[\x3f\xbf]",
    "mpegvideo": rb"\0\0\x01\xb3",
    "h264": rb"\0\0\0\x01[\x09\x27\x67]",
    "hevc": rb"\0\0\0\x01[\x40\x46]\x01",
    "ac3": rb"\x0b\x77...[\0-\x57]",
    "eac3": rb"\x0b\x77...[\x58-\x87]",
    "dts": rb"\x7f\xfe\x80\x01",
    "wv": rb"wvpk...\0",
    "ape": rb"MAC .\x0f",
    "tta": rb"TTA1.\0",
    "au": rb"\.snd\0",
}
OGG_FIRST_PAGE = b"OggS\0\x02" + bytes(8)
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
NO_DECODER = "It is in a codec that cannot be decoded, or is encrypted. Convert it, and send that."


def contents(container: str, file: Path, request: Request) -> Contents:
    if container == "ogg" and (second := next(starts := _link_starts(file), None)):
        size = file.stat().st_size
        for number, (start, stop) in enumerate(pairwise(chain([0, second], starts, [size])), 1):
            request.report(start / size)
            yield Member(f", link {number}", of_range(file, start, stop))
        return
    is_readable_as_it_is = containers.container_of(file) == container
    try:
        with demuxing.opened(file, container) as source:
            sounds = list(source.streams.audio)
            covers = [each for each in source.streams.video if each.disposition & Disposition.attached_pic]
            moving = [each for each in source.streams.video if each not in covers]
            is_plain = (
                is_readable_as_it_is and len(sounds) <= 1 and not (moving or source.streams.attachments)
            )
            sounds_at, moving_at = _places(sounds, "sound"), _places(moving, "picture")
            subtitles_at = _places(source.streams.subtitles, "subtitle")
            enclosed = [*_covers(source, covers if "image" in request.media else []), *_attachments(source)]
    except (av.FFmpegError, OSError, ValueError):
        if not (is_readable_as_it_is and "audio" in request.media):
            raise UnreadableError(DAMAGED) from None
        yield Itself("audio")  # whoever examines it says what is wrong with it
        return
    if is_plain:
        yield Itself("audio")
    elif "audio" in request.media:
        for index, place in sounds_at:
            write = partial(sound.write, file, container, index)
            yield Omitted(place, NO_DECODER) if index < 0 else Member(place, write, "audio")
    if not is_plain and _ends_early(file, container):
        yield Omitted("", DAMAGED)
    yield from enclosed
    for index, place in subtitles_at if "text" in request.media else []:
        yield from texts(place, _subtitles(file, container, index, request) if index >= 0 else "")
    for index, place in moving_at if "image" in request.media else []:
        if index < 0:
            yield Omitted(place, NO_DECODER)
        else:
            yield from video.Track(file, container, index, place * (len(moving_at) > 1), request).contents()


def _ends_early(file: Path, container: str) -> bool:
    """Whether the file is shorter than it states. FFmpeg reads these two kinds to their end with no error."""
    head, stated = containers.head_of(file), 0  # a size with all bits set is unknown, and so becomes 0
    if container == "avi":
        stated = (int.from_bytes(head[4:8], "little") + 1) % 2**32
    elif container == "matroska" and (field := head.partition(MATROSKA_SEGMENT)[2]):
        length = 9 - field[0].bit_length()  # RFC 8794, section 4.
        stated = (int.from_bytes(field[:length]) + 1) % 2 ** (7 * length)
    return file.stat().st_size < stated


def _places(streams: Sequence[Any], kind: str) -> list[tuple[int, str]]:
    """Each stream's index, or -1 if it has no decoder, and its place."""
    return [
        (stream.index if stream.codec_context else -1, f", {kind} track" + f" {number}" * (len(streams) > 1))
        for number, stream in enumerate(streams, 1)
    ]


def _covers(source: Any, streams: Sequence[Any]) -> Contents:
    """FFmpeg gives each cover as one packet, before all others. So it does Matroska's attached pictures."""
    for number, packet in enumerate(islice(source.demux(streams), len(streams)) if streams else (), 1):
        name = packet.stream.metadata.get("filename")
        yield Member(
            f"/{name}" if name else ", cover" + f" {number}" * (len(streams) > 1), of_bytes(bytes(packet))
        )


def _attachments(source: Any) -> Contents:
    for stream in source.streams.attachments:
        yield Member(f"/{stream.name}", of_bytes(stream.data))


def _subtitles(file: Path, container: str, index: int, request: Request) -> str:
    lines = []
    with demuxing.opened(file, container) as source:
        for packet in source.demux(source.streams[index]):
            request.report(0)
            try:
                shown: Any = packet.decode() if packet.size else []
            except av.FFmpegError:
                continue
            lines += [each.dialogue for each in shown if each.type != b"bitmap"]
    return b"\n".join(lines).decode(errors="replace")


def _link_starts(file: Path) -> Iterator[int]:
    """Where each further link of a chained Ogg file begins (RFC 3533, section 4).

    A link opens with the first pages of all its streams, one straight after another.
    """
    end = 0
    with file.open("rb") as stream:
        for start in occurrences(file, OGG_FIRST_PAGE):
            if end and start > end:
                yield start
            stream.seek(start + 26)
            segments = stream.read(int.from_bytes(stream.read(1)))
            end = stream.tell() + sum(segments)
