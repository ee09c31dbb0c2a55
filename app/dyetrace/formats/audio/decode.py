"""Decoding audio files with FFmpeg, into blocks of float samples shaped (channels, samples)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from dyetrace.core import limits, progress
from dyetrace.core.arrays import Floats
from dyetrace.errors import TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.audio import containers, demuxing, packet_statistics, pcm, sample_widths, seeking
from dyetrace.formats.audio.demuxing import Packet

LOWEST_RATE_HZ = 8_000
HIGHEST_RATE_HZ = 192_000
BLOCK_SAMPLES = 2**16
MISSING_SECONDS = 0.15  # a stated length may count an encoder's delay and padding
LOUDEST_SAMPLE = 1e3  # float files may pass full scale, but beyond this their squares overflow
AAC_PADDING_SAMPLES = 2048


@dataclass(frozen=True)
class Recording:
    """A file's sound, as its headers describe it. ``container`` and ``codec`` are FFmpeg's names."""

    file: Path
    container: str
    codec: str
    rate: int
    channels: int
    layout: str
    sample_bits: int | None
    """None for a lossy codec."""
    bit_rate: int | None
    is_high_efficiency: bool
    stated_seconds: float | None
    has_video: bool
    tags: Mapping[str, str]
    covers: Mapping[bytes, bytes] = field(default_factory=dict)
    """Pictures in its tags, each with the one that takes its place in a file that is written from it."""

    @property
    def rough_seconds(self) -> float:
        """The stated duration, or else an estimate from the size and bit rate, or else 0."""
        return self.stated_seconds or 8 * self.file.stat().st_size / (self.bit_rate or float("inf"))


def probe(file: Path) -> Recording:
    """Read the headers, and refuse a file that holds no sound or is beyond the limits."""
    if (container := containers.container_of(file)) is None:
        raise UnsupportedMediaError("The file is not audio. Send WAV, AIFF, FLAC, MP3, M4A, Ogg or WebM.")
    try:
        with demuxing.opened(file, container) as opened:
            recording = _described(file, container, opened)
            # An Ogg file's last page states its length, so one that is too long is refused at once.
            claimed = (opened.duration or 0) / av.time_base if container == "ogg" else 0
    except (av.FFmpegError, OSError, ValueError) as error:
        raise UnusableInputError(
            "The file is truncated or corrupt: its headers cannot be read. Export it again."
        ) from error
    if not LOWEST_RATE_HZ <= recording.rate <= HIGHEST_RATE_HZ:
        raise UnusableInputError(
            f"The sample rate is {recording.rate} Hz. "
            f"Resample it to between {LOWEST_RATE_HZ} and {HIGHEST_RATE_HZ} Hz."
        )
    if recording.channels > (most := limits.in_force().max_channels):
        raise TooLargeError(
            f"The file has {recording.channels} channels. Mix it down to {most}, "
            "or raise DYETRACE_MAX_CHANNELS."
        )
    packet_statistics.check_duration(recording.stated_seconds or claimed)
    if not recording.stated_seconds:
        _check_packets(recording)
    if container in ("mp3", "aac") and recording.channels == 1:
        is_stereo = packet_statistics.measure(file, container).has_stereo
        return replace(recording, channels=2, layout="stereo") if is_stereo else recording
    return recording


def _check_packets(recording: Recording) -> None:
    """Refuse, without decoding it, a file whose packets would expand beyond the longest duration."""
    bytes_a_second = recording.rate * recording.channels  # the least, where samples are stored as they are
    most_hours = recording.file.stat().st_size / bytes_a_second / 3600
    if not recording.codec.startswith("pcm") or most_hours > limits.in_force().max_hours:
        packet_statistics.check_duration(
            packet_statistics.measure(recording.file, recording.container).samples / recording.rate
        )


def _described(file: Path, container: str, opened: InputContainer) -> Recording:
    if not opened.streams.audio:
        raise UnusableInputError("The file has no sound track. Send a file that has one.")
    stream = opened.streams.audio[0]
    codec = stream.codec_context
    if codec is None:
        raise UnsupportedMediaError("The sound is in a codec that cannot be decoded. Convert it to FLAC.")
    if not (codec.sample_rate and codec.channels and codec.format):
        raise ValueError("no stream parameters")
    begins = max(0, opened.start_time or 0) if container == "matroska" else 0  # its duration is its end time
    seconds = max(0, (opened.duration or 0) - begins) / av.time_base
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    pictures = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
    name = codec.codec.canonical_name
    return Recording(
        file=file,
        container=container,
        codec=name.replace("be", "le") if sample_widths.correction(file, container).is_swapped else name,
        rate=codec.sample_rate,
        channels=codec.channels,
        layout=codec.layout.name,
        sample_bits=_sample_bits(codec),
        bit_rate=codec.bit_rate or opened.bit_rate or None,
        is_high_efficiency=(codec.profile or "").startswith("HE-AAC"),
        stated_seconds=seconds if seconds and containers.states_its_length(file, container) else None,
        has_video=any(not video.disposition & pictures for video in opened.streams.video),
        tags={name.lower(): text for name, text in (stream.metadata | opened.metadata).items()},
    )


def _sample_bits(codec: av.AudioCodecContext) -> int | None:
    header = codec.extradata or b""
    if codec.name == "flac" and len(header) >= 34:
        return (int.from_bytes(header[-22:-20]) >> 4 & 31) + 1
    if codec.name == "alac" and len(header) >= 36:
        return header[17]
    if codec.name.startswith("pcm"):
        return int("".join(filter(str.isdigit, codec.name)) or 16)
    return codec.format.bits if codec.codec.lossless else None


def blocks(
    recording: Recording, *, start: int = 0, stop: int | None = None, salvage: bool = False
) -> Iterator[Floats]:
    """The samples from ``start`` to ``stop`` or the end, without decoding much of what comes before.

    A damaged file is refused, or with ``salvage`` read as far as it goes.
    """
    if not salvage and containers.ends_early(recording.file, recording.container):
        raise UnusableInputError("The file is truncated: its end is missing. Upload the whole file.")
    if not salvage and containers.is_chained(recording.file, recording.container):
        raise UnusableInputError("The file is several recordings joined end to end. Export them as one.")
    stated = round((recording.stated_seconds or 0) * recording.rate)
    is_integral = (recording.sample_bits or 32) < 32 and not recording.codec.startswith("pcm_f")
    count, expected = 0, recording.rough_seconds * recording.rate
    try:
        for position, block in _placed(recording, start, salvage):
            count = position + block.shape[1]
            packet_statistics.check_duration(count / recording.rate)
            if stated and position <= stated + recording.rate < count:  # longer than its header says
                _check_packets(recording)
            wanted = block[:, max(0, start - position) : None if stop is None else max(0, stop - position)]
            progress.report(count / expected if expected and stop is None else 0)
            if wanted.size:
                yield wanted if is_integral else _finite(wanted, salvage)
            if stop is not None and count >= stop:
                return
    except (av.FFmpegError, OSError, ValueError) as error:
        if not salvage:
            raise UnusableInputError(
                f"The file is truncated or corrupt after {count / recording.rate:.0f} s, "
                "or another is joined to it there. Export it again."
            ) from error
    leeway = 0 if recording.container == "flac" else MISSING_SECONDS * recording.rate
    missing = stated - leeway - max(start, count)
    # At a low sample rate, the encoder's delay alone is more than the leeway.
    if (
        not salvage
        and missing > 0
        and missing > packet_statistics.measure(recording.file, recording.container).delay
    ):
        raise UnusableInputError(
            f"The file is truncated: it holds {count / recording.rate:.1f} s of the "
            f"{recording.stated_seconds:.1f} s that its header promises. Upload the whole file."
        )


def _placed(recording: Recording, start: int, salvage: bool) -> Iterator[tuple[int, Floats]]:
    """Blocks from ``start`` or earlier, each with its position, less the encoder's padding."""
    stated = round((recording.stated_seconds or 0) * recording.rate)
    padded = recording.container == "mov" and recording.codec == "aac"
    with demuxing.opened(recording.file, recording.container, in_bulk=True) as opened:
        stream = opened.streams.audio[0]
        if not salvage and stream.name == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        entry = seeking.entered(opened, recording.file, recording.container, start)
        position, packets = entry.position, entry.packets
        if sample_widths.correction(recording.file, recording.container).is_swapped:
            packets = (_swapped(packet, pcm.sample_bytes(recording.codec)) for packet in packets)
        for block in _converted(_frames(stream, packets, salvage), recording, salvage):
            if padded and 0 <= position + block.shape[1] - stated < AAC_PADDING_SAMPLES:
                block = block[:, : max(0, stated - position)]
            if entry.end is not None:
                block = block[:, : max(0, entry.end - position)]
            yield position, block
            position += block.shape[1]


def _swapped(packet: Packet, width: int) -> Packet:
    """The packet with the bytes of each sample reversed, for `sample_widths.Correction.is_swapped`."""
    if packet.size:
        words = np.frombuffer(bytearray(packet), np.uint8)
        whole = words[: len(words) // width * width].reshape(-1, width)
        whole[:] = whole[:, ::-1]
        packet.update(words.tobytes())
    return packet


def _finite(block: Floats, salvage: bool) -> Floats:
    if block.min(initial=0) > -LOUDEST_SAMPLE and block.max(initial=0) < LOUDEST_SAMPLE:
        return block
    if not salvage:
        raise ValueError("samples are not numbers, or far beyond full scale")
    return np.where(np.abs(block) < LOUDEST_SAMPLE, block, np.float32(0))


def _converted(frames: Iterator[av.AudioFrame], recording: Recording, salvage: bool) -> Iterator[Floats]:
    # Files that were joined end to end change their rate or layout on the way.
    for (kind, _, _), run in groupby(
        frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)
    ):
        converter = av.AudioResampler(
            kind if kind in pcm.WORDS else "fltp", recording.layout, recording.rate, BLOCK_SAMPLES
        )
        for frame in run:
            if frame.layout.nb_channels > recording.channels and not salvage:
                raise ValueError("channels would be mixed down")
            frame.pts = None
            yield from (_samples(block) for block in converter.resample(frame))
        yield from (_samples(block) for block in converter.resample(None))


def _frames(stream: av.AudioStream, packets: Iterator[Packet], salvage: bool) -> Iterator[av.AudioFrame]:
    """Decoded frames. An MP3 may end in packets that fail to decode, since padding looks like that."""
    failure = None
    for packet in packets:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            if not salvage and stream.codec_context.codec.canonical_name != "mp3":
                raise
            failure = error
            continue
        if failure and frames and not salvage:
            raise failure
        yield from frames


def _samples(frame: av.AudioFrame) -> Floats:
    if frame.format.is_planar:
        return np.asarray(frame.to_ndarray(), np.float32)
    shape = frame.samples, frame.layout.nb_channels
    return pcm.floats(np.ndarray(shape, pcm.WORDS[frame.format.name], memoryview(frame.planes[0])))
