"""Seeking in a recording, to a position that is exact to the sample."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from dyetrace.formats.audio import packet_statistics
from dyetrace.formats.audio.demuxing import Packet, opened
from dyetrace.formats.audio.packet_statistics import PRE_ROLL_SECONDS

SAMPLE_TIMED = ("wav", "w64", "aiff", "caf", "flac", "mov", "ogg")  # their timestamps count samples
BARE_STREAMS = ("mp3", "aac", "amr")  # these have no timestamps, and Matroska's count milliseconds


@dataclass(frozen=True)
class Entry:
    """``packets`` decode to the recording from ``position`` on, up to ``end`` where that is known."""

    packets: Iterator[Packet]
    position: int = 0
    end: int | None = None


def entered(source: InputContainer, file: Path, container: str, start: int) -> Entry:
    """The packets from shortly before sample ``start``, or all of them if no later place is exactly known."""
    stream, entry = source.streams.audio[0], None
    if start > 3 * PRE_ROLL_SECONDS * stream.rate:
        if container in BARE_STREAMS or (container, stream.name) == ("matroska", "opus"):
            entry = _by_seek_points(source, file, container, start)
        elif container in SAMPLE_TIMED:
            entry = _by_timestamps(source, file, container, start)
    return entry or Entry(source.demux(stream))


def _by_timestamps(source: InputContainer, file: Path, container: str, start: int) -> Entry | None:
    stream = source.streams.audio[0]
    tick = (stream.time_base or 1) * stream.rate
    if tick > 2 or not _is_evenly_timed(stream):
        return None
    with opened(file, container) as again:
        origin = next((frame.pts for frame in again.decode(audio=0)), None)
    if origin is None:
        return None
    source.seek(origin + int((start - PRE_ROLL_SECONDS * stream.rate) / tick), stream=stream)
    packets, position = source.demux(stream), None
    for packet in packets:
        if packet.pts is None:  # the empty packet that ends the stream
            break
        begin, end = (round((packet.pts + ticks - origin) * tick) for ticks in (0, packet.duration or 0))
        if end > start:
            # FFmpeg misplaces the beginning of some Vorbis packets, but never the end.
            return Entry(chain([packet], packets), begin if position is None else position)
        packet_statistics.decoded_samples(stream, packet)
        position = end
    return Entry(iter([]), start)


def _is_evenly_timed(stream: av.AudioStream) -> bool:
    """False for an MP4 whose timestamps have gaps, so that they do not count the decoded samples."""
    size = stream.codec_context.frame_size
    if not (stream.frames and size and stream.duration and stream.time_base):
        return True
    return bool(abs(stream.frames * size - stream.duration * stream.time_base * stream.rate) <= 4 * size)


def _by_seek_points(source: InputContainer, file: Path, container: str, start: int) -> Entry | None:
    stream, counted = source.streams.audio[0], packet_statistics.measure(file, container)
    index = bisect_right(counted.seek_points, start, key=lambda seek_point: seek_point.position) - 1
    if index < 1:
        return None
    before, wanted = counted.seek_points[index - 1 : index + 1]
    if container in BARE_STREAMS:
        source.seek(before.offset, unsupported_byte_offset=True)
    else:
        source.seek(before.timestamp, stream=stream)
    packets = source.demux(stream)
    for packet in packets:
        if (packet.pos or 0) >= wanted.offset:
            return Entry(chain([packet], packets), wanted.position, counted.samples)
        if (packet.pos or 0) >= before.offset:
            packet_statistics.decoded_samples(stream, packet)
    return Entry(iter([]), start)
