"""A recording's length, bit rate and seek points, from a pass over its packets without decoding."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av
from av.container import InputContainer

from dyetrace.core import limits
from dyetrace.errors import TooLargeError
from dyetrace.formats.audio import aac, mp3
from dyetrace.formats.audio.demuxing import Packet, opened, packets

PRE_ROLL_SECONDS = 1.5  # for a decoder to regain its state; MP3's bit reservoir reaches back 0.8 s
CONSTANT_SHARE = 0.99  # of the packets, if they are of one size; tags and damage make a few odd ones
FRAME_FORMS = {"mp3": mp3.rate_and_channels, "aac": aac.rate_and_channels}
LEAST_FRAMES = 3  # with one header; fewer may be damage that looks like a frame
# The length of an Opus frame at 48 kHz, by the first five bits of its packet (RFC 6716, section 3.1).
OPUS_FRAME_SAMPLES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


@dataclass(frozen=True, slots=True)
class SeekPoint:
    """A packet: its first sample, its offset, its timestamp, and the bytes of sound that precede it."""

    position: int
    offset: int
    timestamp: int
    bytes_before: int


@dataclass(frozen=True)
class PacketStatistics:
    """The ``packets`` hold an encoder's ``delay``, then the recording's ``samples``, then padding.

    ``seek_points`` are `PRE_ROLL_SECONDS` apart. The last two fields are about MP3 and ADTS, in which each
    frame states its own channels and sample rate.
    """

    packets: int
    delay: int
    samples: int
    bit_rate: int
    is_constant: bool
    seek_points: list[SeekPoint]
    has_stereo: bool
    changes_rate: bool


def check_duration(seconds: float) -> None:
    if seconds > (hours := limits.in_force().max_hours) * 3600:
        raise TooLargeError(
            f"The recording lasts more than {hours:g} hours. Split it, or raise DYETRACE_MAX_HOURS."
        )


def measure(file: Path, container: str) -> PacketStatistics:
    """The statistics, cached. Raises as soon as the recording proves to be too long."""
    status = file.stat()
    return _measure(file, container, (status.st_size, status.st_mtime_ns, limits.in_force()))


@lru_cache(maxsize=8)
def _measure(file: Path, container: str, _circumstances: object) -> PacketStatistics:
    with opened(file, container) as source:
        stream = source.streams.audio[0]
        rate, is_opus = stream.rate, stream.name == "opus"
        tick, spacing = float((stream.time_base or 0) * rate), PRE_ROLL_SECONDS * rate
        seek_points: list[SeekPoint] = []
        sizes: Counter[int] = Counter()
        headers: Counter[bytes] = Counter()
        last: deque[Packet] = deque(maxlen=3)
        coded, delay, due, offset, bytes_before = 0.0, 0.0, spacing, -1, 0
        for packet in _packets(source):
            if coded >= due:
                check_duration((coded - spacing) / rate)
                if packet.pts is not None and (packet.pos or 0) > offset:
                    seek_points.append(
                        SeekPoint(round(coded - delay), packet.pos or 0, packet.pts, bytes_before)
                    )
                    due = coded + spacing
            samples = _opus_samples(bytes(packet)) if is_opus else (packet.duration or 0) * tick
            if coded < spacing and samples:  # only the decoder knows how much it drops at the start
                delay += samples - _padding(packet) - decoded_samples(stream, packet)
            last.append(packet)
            coded, offset, bytes_before = coded + samples, packet.pos or 0, bytes_before + packet.size
            sizes[packet.size] += 1
            if container in FRAME_FORMS:
                headers[bytes(packet)[:4]] += 1
    forms = {FRAME_FORMS[container](header) for header, count in headers.items() if count >= LEAST_FRAMES}
    commonest = max((sizes[size] + sizes[size + 1] for size in sizes), default=0)
    return PacketStatistics(
        packets=sizes.total(),
        delay=round(delay),
        samples=round(coded - delay) - sum(map(_padding, last)),
        bit_rate=round(8 * bytes_before * rate / max(1, coded)),
        is_constant=commonest >= CONSTANT_SHARE * sizes.total() - 1,
        seek_points=seek_points,
        has_stereo=any(form and form[1] == 2 for form in forms),
        changes_rate=len({form[0] for form in forms if form}) > 1,
    )


def decoded_samples(stream: av.AudioStream, packet: Packet) -> int:
    """Decode a packet and count its samples: 0 if it is damaged, or depends on skipped packets."""
    try:
        return sum(frame.samples for frame in stream.decode(packet))
    except av.FFmpegError:
        return 0


def _packets(source: InputContainer) -> Iterator[Packet]:
    with suppress(av.FFmpegError, OSError, ValueError):  # it is for decoding to report damage
        yield from packets(source)


def _opus_samples(packet: bytes) -> int:
    frames = (1, 2, 2, int.from_bytes(packet[1:2]) & 63)[packet[0] & 3]
    return OPUS_FRAME_SAMPLES[packet[0] >> 3] * frames


def _padding(packet: Packet) -> int:
    """How many of the packet's last samples are the encoder's, not the recording's."""
    if not packet.has_sidedata("skip_samples"):
        return 0
    return int.from_bytes(bytes(packet.get_sidedata("skip_samples"))[4:8], "little")
