"""Running the encoders of compressed audio. Metadata is added afterwards."""

import io
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from av.container import OutputContainer

from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import speakers
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.demuxing import Packet
from dyetrace.formats.audio.formats import plain_bits
from dyetrace.formats.audio.pcm import quantised

ENCODERS = {"mp3": "libmp3lame", "opus": "libopus", "aac": "aac", "alac": "alac"}
CHANNEL_BIT_RATES = (4_000, 320_000)
MOST_OPUS_CHANNEL_BIT_RATE = 256_000
SURROUND_FAMILY, INDEPENDENT_FAMILY = "1", "255"  # of Opus's channel mappings
# With more bits than this, LAME 4's noise shaping adds over 10 dB of noise, most of all at low sample rates.
AMPLE_BITS_A_SAMPLE = 2.1
WITHOUT_NOISE_SHAPING = "7"
VORBIS_QUALITIES = np.linspace(0, 1, 41)
WRITE_SAMPLES = 2**16  # one large Vorbis write overflows libsndfile's stack
# Vorbis orders surround channels in its own way, and libsndfile leaves that to its caller.
VORBIS_ORDERS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}


@dataclass(frozen=True)
class Setting:
    """How to run an encoder. ``options`` are FFmpeg's."""

    codec: str
    bit_rate: int
    options: Mapping[str, str] = field(default_factory=dict)


def resampled(blocks: Iterable[Floats], channels: int, rate: int, new_rate: int) -> Iterator[Floats]:
    """The same sound at another rate, with no delay."""
    if rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, new_rate, channels)
    yield from (stream.resample_chunk(block.T).T for block in blocks)
    yield stream.resample_chunk(np.zeros((0, channels), np.float32), last=True).T


def coded_rate(source: Recording, codec: str) -> int:
    """The source's sample rate if the codec has it, or else the next higher one, or the highest."""
    rates = sorted(av.Codec(ENCODERS[codec], "w").audio_rates or [source.rate])
    return next((rate for rate in rates if rate >= source.rate), rates[-1])


def packets(
    blocks: Iterable[Floats], source: Recording, container: OutputContainer, setting: Setting
) -> Iterator[Packet]:
    """Add a stream to the container, and return an iterator that encodes its packets lazily.

    The source's layout must be one that the codec has: see `speakers.arranged`.
    """
    codec, rate = setting.codec, coded_rate(source, setting.codec)
    stream = container.add_stream(ENCODERS[codec], rate, layout=source.layout)
    assert isinstance(stream, av.AudioStream)
    stream.options = {**setting.options, **_options(source, setting, rate)}
    bits = plain_bits(source) if codec == "alac" else None
    sample_format = {None: "flt", 16: "s16", 24: "s32"}[bits]
    if bits:
        stream.format = av.AudioFormat(sample_format).planar
    else:
        least, most = CHANNEL_BIT_RATES
        most = MOST_OPUS_CHANNEL_BIT_RATE if codec == "opus" else most
        stream.bit_rate = min(max(setting.bit_rate, least * stream.channels), most * stream.channels)

    def encoded() -> Iterator[Packet]:
        position = 0
        for block in resampled(blocks, source.channels, source.rate, rate):
            if block.size:
                samples = quantised(block, bits).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, sample_format, source.layout)
                frame.sample_rate, frame.pts = rate, position
                position += frame.samples
                yield from stream.encode(frame)
        yield from stream.encode(None)

    return encoded()


def _options(source: Recording, setting: Setting, rate: int) -> dict[str, str]:
    if setting.codec == "opus" and source.channels > 2:
        return {"mapping_family": SURROUND_FAMILY if speakers.mask(source) else INDEPENDENT_FAMILY}
    if setting.codec == "mp3" and setting.bit_rate > AMPLE_BITS_A_SAMPLE * rate * source.channels:
        return {"compression_level": WITHOUT_NOISE_SHAPING}
    return {}


def write_flac(blocks: Iterable[Floats], source: Recording, target: Path) -> None:
    bits = 8 if source.sample_bits == 8 else plain_bits(source)
    subtype = "PCM_S8" if bits == 8 else f"PCM_{bits}"
    with soundfile.SoundFile(target, "w", source.rate, source.channels, subtype, format="FLAC") as file:
        for block in blocks:
            file.write(quantised(block, bits))


def write_vorbis(blocks: Iterable[Floats], source: Recording, target: Path, bit_rate: int) -> None:
    order = VORBIS_ORDERS.get(source.channels, slice(None))
    quality = _vorbis_quality(source.rate, source.channels, bit_rate)
    with _vorbis_file(target, source.rate, source.channels, quality) as file:
        for block in blocks:
            for start in range(0, block.shape[1], WRITE_SAMPLES):
                file.write(quantised(block[order, start : start + WRITE_SAMPLES], None))


def _vorbis_file(target: Path | io.BytesIO, rate: int, channels: int, quality: float) -> soundfile.SoundFile:
    return soundfile.SoundFile(
        target, "w", rate, channels, "VORBIS", format="OGG", compression_level=1 - quality
    )


@cache
def _vorbis_quality(rate: int, channels: int, bit_rate: int) -> float:
    """The lowest quality for which the encoder states this nominal bit rate. Above 50 kHz it states none."""

    def nominal(quality: float) -> int:
        with _vorbis_file(header := io.BytesIO(), min(rate, 48_000), channels, quality) as file:
            file.write(np.zeros((1, channels), np.float32))
        return int.from_bytes(header.getvalue()[48:52], "little", signed=True)

    return float(VORBIS_QUALITIES[bisect_left(VORBIS_QUALITIES[:-1], 0.99 * bit_rate, key=nominal)])
