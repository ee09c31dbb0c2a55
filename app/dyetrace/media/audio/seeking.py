"""Entering a recording in the middle, at a position that is known to the sample."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, dropwhile
from pathlib import Path

import av
from av.container import InputContainer

from dyetrace.media.audio.demuxing import opened

RUN_UP_SECONDS = 1.5  # in which a decoder regains its state; an MP3 frame may lean on 0.8 s of others
SAMPLE_TIMED = ("wav", "w64", "aiff", "caf", "flac", "mov", "ogg")  # their timestamps count samples
BARE_STREAMS = ("mp3", "aac", "amr")  # these have no timestamps, and Matroska's count milliseconds
# The length of an Opus frame at 48 kHz, by the first five bits of its packet (RFC 6716, section 3.1).
OPUS_FRAME_SAMPLES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


@dataclass(frozen=True)
class Entry:
    """``packets`` decode to the recording from ``position`` on, up to ``end`` where that is known."""

    packets: Iterator[av.Packet]
    position: int = 0
    end: int | None = None


@dataclass(frozen=True, slots=True)
class Landmark:
    """A packet: the first sample that it gives, its offset in bytes and its timestamp."""

    position: int
    offset: int
    timestamp: int


def entered(source: InputContainer, file: Path, container: str, start: int) -> Entry:
    """The packets from shortly before sample ``start``, or all of them if no later place is exactly known."""
    stream = source.streams.audio[0]
    if start > 3 * RUN_UP_SECONDS * stream.rate:
        if container in BARE_STREAMS or (container, stream.name) == ("matroska", "opus"):
            return _by_landmarks(source, file, container, start)
        if container in SAMPLE_TIMED and (entry := _by_timestamps(file, container, source, start)):
            return entry
    return Entry(source.demux(stream))


def _by_timestamps(file: Path, container: str, source: InputContainer, start: int) -> Entry | None:
    stream = source.streams.audio[0]
    tick = stream.time_base * stream.rate
    if tick > 2 or not _is_evenly_timed(stream):
        return None
    with opened(file, container) as again:
        first = next(again.decode(audio=0), None)
    if first is None or first.pts is None:
        return None
    source.seek(first.pts + int((start - RUN_UP_SECONDS * stream.rate) / tick), stream=stream)
    packets, position = source.demux(stream), None
    for packet in packets:
        if packet.pts is None:  # the empty packet that ends the stream
            break
        begin, end = (round((packet.pts + ticks - first.pts) * tick) for ticks in (0, packet.duration or 0))
        if end > start:
            # FFmpeg misplaces the beginning of some Vorbis packets, but never the end.
            return Entry(chain([packet], packets), begin if position is None else position)
        _run_up(stream, packet)
        position = end
    return Entry(iter([]), start)


def _is_evenly_timed(stream: av.AudioStream) -> bool:
    """False for an MP4 whose timestamps follow a clock, with gaps that decoding closes."""
    size = stream.codec_context.frame_size
    if not (stream.frames and size and stream.duration and stream.time_base):
        return True
    return abs(stream.frames * size - stream.duration * stream.time_base * stream.rate) <= 4 * size


def _by_landmarks(source: InputContainer, file: Path, container: str, start: int) -> Entry:
    stream, status = source.streams.audio[0], file.stat()
    landmarks, end = _landmarks(file, container, (status.st_size, status.st_mtime_ns))
    index = bisect_right(landmarks, start, key=lambda landmark: landmark.position) - 1
    if index < 1:
        return Entry(source.demux(stream))
    before, wanted = landmarks[index - 1 : index + 1]
    if container in BARE_STREAMS:
        source.seek(before.offset, unsupported_byte_offset=True)
    else:
        source.seek(before.timestamp, stream=stream)
    packets = dropwhile(lambda packet: packet.size and packet.pos < before.offset, source.demux(stream))
    for packet in packets:
        if not packet.size or packet.pos >= wanted.offset:
            return Entry(chain([packet], packets), wanted.position, end)
        _run_up(stream, packet)
    return Entry(packets, start)


def _run_up(stream: av.AudioStream, packet: av.Packet) -> None:
    try:
        stream.decode(packet)
    except av.InvalidDataError:
        return  # it leans on packets that were skipped


@lru_cache(maxsize=4)
def _landmarks(file: Path, container: str, _version: object) -> tuple[list[Landmark], int]:
    """A packet in every run-up's length, and the number of samples, from one pass that decodes a second."""
    with opened(file, container) as source:
        stream = source.streams.audio[0]
        tick, spacing = float(stream.time_base * stream.rate), RUN_UP_SECONDS * stream.rate
        landmarks: list[Landmark] = []
        position, due, offset, tail = 0.0, spacing, -1, []
        for packet in source.demux(stream):
            if not packet.size:
                break
            if position >= due and packet.pos > offset:
                landmarks.append(Landmark(round(position), packet.pos, packet.pts))
                due = position + spacing
            offset = packet.pos
            if not landmarks:  # only the decoder knows how much it drops at the start
                position += sum(frame.samples for frame in stream.decode(packet))
                continue
            position += packet.duration * tick if container in BARE_STREAMS else _opus_samples(bytes(packet))
            tail = [*tail[-2:], packet]
        return landmarks, round(position) - sum(map(_padding, tail))


def _opus_samples(packet: bytes) -> int:
    frames = (1, 2, 2, int.from_bytes(packet[1:2]) & 63)[packet[0] & 3]
    return OPUS_FRAME_SAMPLES[packet[0] >> 3] * frames


def _padding(packet: av.Packet) -> int:
    """How many of the packet's last samples are the encoder's, not the recording's."""
    if not packet.has_sidedata("skip_samples"):
        return 0
    return int.from_bytes(bytes(packet.get_sidedata("skip_samples"))[4:8], "little")
