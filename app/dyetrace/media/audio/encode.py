"""Blocks to files, as like their source as the format allows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from dyetrace.arrays import Floats
from dyetrace.errors import UnusableInputError
from dyetrace.media.audio.decode import Recording


@dataclass(frozen=True)
class Encoding:
    """How a format is written: by FFmpeg's ``encoder``, or by libsndfile where there is none."""

    content_type: str
    suffix: str
    container: str
    encoder: str | None = None
    most_channels: int = 8


ENCODINGS = {
    "wav": Encoding("audio/wav", ".wav", "WAV"),
    "aiff": Encoding("audio/aiff", ".aiff", "AIFF"),
    "flac": Encoding("audio/flac", ".flac", "FLAC"),
    "ogg": Encoding("audio/ogg", ".ogg", "OGG"),
    "mp3": Encoding("audio/mpeg", ".mp3", "mp3", "libmp3lame", most_channels=2),
    "m4a": Encoding("audio/mp4", ".m4a", "mp4", "aac"),
    "alac": Encoding("audio/mp4", ".m4a", "mp4", "alac"),
    "aac": Encoding("audio/aac", ".aac", "adts", "aac"),
    "opus": Encoding("audio/ogg", ".opus", "ogg", "libopus"),
    "webm": Encoding("audio/webm", ".webm", "webm", "libopus"),
}
FORMATS_BY_CODEC = {"mp3": "mp3", "aac": "m4a", "alac": "alac", "vorbis": "ogg", "opus": "opus"}
LOSSY_CODECS = ("mp3", "aac", "vorbis", "opus")
SUBTYPES_BY_CODEC = {
    "pcm_u8": "PCM_U8",
    "pcm_s8": "PCM_S8",
    "pcm_s32": "PCM_32",
    "pcm_f32": "FLOAT",
    "pcm_f64": "DOUBLE",
    "pcm_mulaw": "ULAW",
    "pcm_alaw": "ALAW",
}
INTEGER_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "ULAW": 16, "ALAW": 16, "PCM_24": 24, "PCM_32": 32}
CHANNEL_BIT_RATE = 96_000  # for a lossy copy of a lossless master
LEAST_CHANNEL_BIT_RATE = 12_000
MOST_CHANNEL_BIT_RATE = 256_000  # libopus refuses more
# libvorbis's nominal bit rates for each channel of 44.1 kHz stereo, at qualities 0 to 10.
VORBIS_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 250)
WRITE_SAMPLES = 2**16  # one large Vorbis write overflows libsndfile's stack
SNDFILE_TAGS = ("title", "artist", "album", "date", "genre", "comment", "copyright")
# Vorbis orders surround channels in its own way, and libsndfile leaves that to its caller.
VORBIS_ORDERS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
# For each number of channels, a layout that the encoder takes. Blocks are labelled alike, so none moves.
LAYOUTS = {
    "aac": ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1"),
    "alac": ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1(back)", "7.1(wide)"),
}
USUAL_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
LARGEST_RIFF_BYTES = 2**32 - 2**20


def native_format(source: Recording) -> str:
    """The format nearest to the source's own. Codecs that cannot be written, such as AMR, become FLAC."""
    if source.container in ("wav", "aiff", "aac") and source.codec != "mp3":
        return source.container
    if (source.container, source.codec) == ("matroska", "opus"):
        return "webm"
    return FORMATS_BY_CODEC.get(source.codec, "flac")


def write(
    blocks: Iterable[Floats], source: Recording, target: Path, format: str, *, bit_rate: int | None = None
) -> None:
    """Encode blocks that have the rate and channels of ``source``, with its depth or bit rate and tags."""
    if format not in ENCODINGS:
        raise UnusableInputError(f"There is no audio format {format!r}. Choose from {', '.join(ENCODINGS)}.")
    encoding = ENCODINGS[format]
    if bit_rate is None:
        inherited = source.bit_rate if source.codec in LOSSY_CODECS else None
        bit_rate = inherited or CHANNEL_BIT_RATE * min(source.channels, encoding.most_channels)
    if encoding.encoder:
        _write_with_ffmpeg(blocks, source, target, encoding, bit_rate)
    else:
        _write_with_sndfile(blocks, source, target, encoding.container, bit_rate)


def resampled(blocks: Iterable[Floats], channels: int, rate: int, new_rate: int) -> Iterator[Floats]:
    """The same sound at another rate, with no delay."""
    if rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, new_rate, channels)
    yield from (stream.resample_chunk(block.T).T for block in blocks)
    yield stream.resample_chunk(np.zeros((0, channels), np.float32), last=True).T


def _subtype(source: Recording, container: str) -> str:
    own = SUBTYPES_BY_CODEC.get(source.codec.removesuffix("le").removesuffix("be"))
    if own and soundfile.check_format(container, own):
        return own
    is_lossless = source.codec.startswith("pcm") or source.codec in ("flac", "alac")
    return "PCM_24" if is_lossless and source.sample_bits > 16 else "PCM_16"


def _quantised(block: Floats, bits: int | None) -> np.ndarray:
    """Interleaved samples, rounded to ``bits`` at the top of a 16- or 32-bit word. None keeps floats."""
    if bits is None:
        return np.ascontiguousarray(block.T, np.float32)
    word = 16 if bits <= 16 else 32
    full_scale = 2.0 ** (bits - 1)
    steps = block * (np.float64 if bits > 24 else np.float32)(full_scale)
    if bits == 8:
        # Plain rounding would undo any change of less than half a step. Whole steps stay as they are.
        steps += np.random.default_rng(0).uniform(-0.49, 0.49, steps.shape)
    np.rint(steps, out=steps).clip(-full_scale, full_scale - 1, out=steps)
    return np.stack(list(steps.astype(f"int{word}") << word - bits), axis=1)


def _write_with_sndfile(
    blocks: Iterable[Floats], source: Recording, target: Path, container: str, bit_rate: int
) -> None:
    subtype, compression = _subtype(source, container), None
    if container == "OGG":
        kilobits = bit_rate / 1000 / source.channels
        quality = np.interp(kilobits, VORBIS_KILOBITS, np.linspace(0, 1, len(VORBIS_KILOBITS)))
        subtype, compression = "VORBIS", 1 - float(quality)
        blocks = (block[VORBIS_ORDERS.get(source.channels, slice(None))] for block in blocks)
    if container == "WAV":
        container = _wav_flavour(source)
    with soundfile.SoundFile(
        target, "w", source.rate, source.channels, subtype, format=container, compression_level=compression
    ) as file:
        for name in SNDFILE_TAGS:
            if text := source.tags.get(name):
                setattr(file, name, text)
        for block in blocks:
            for start in range(0, block.shape[1], WRITE_SAMPLES):
                file.write(_quantised(block[:, start : start + WRITE_SAMPLES], INTEGER_BITS.get(subtype)))


def _wav_flavour(source: Recording) -> str:
    """RF64 where the source is, or where a plain WAV's sizes could overflow."""
    with source.file.open("rb") as stream:
        is_long = stream.read(4) in (b"RF64", b"BW64")
    seconds = source.stated_seconds or 8 * source.file.stat().st_size / (source.bit_rate or np.inf)
    sample_bytes = INTEGER_BITS.get(_subtype(source, "WAV"), source.sample_bits) // 8
    if is_long or seconds * source.rate * source.channels * sample_bytes > LARGEST_RIFF_BYTES:
        return "RF64"
    return "WAVEX" if source.channels > 2 else "WAV"


def _write_with_ffmpeg(
    blocks: Iterable[Floats], source: Recording, target: Path, encoding: Encoding, bit_rate: int
) -> None:
    codec = av.Codec(str(encoding.encoder), "w")
    rates = sorted(codec.audio_rates or [source.rate])
    rate = next((rate for rate in rates if rate >= source.rate), rates[-1])
    channels = min(source.channels, encoding.most_channels)
    layouts = LAYOUTS.get(codec.name, USUAL_LAYOUTS)
    bits = max(16, INTEGER_BITS[_subtype(source, "FLAC")]) if codec.name == "alac" else None
    sample_format = {None: "flt", 16: "s16", 24: "s32"}[bits]
    options = {"movie_timescale": str(rate)} if encoding.container == "mp4" else {}
    with target.open("wb") as file, av.open(file, "w", encoding.container, options) as container:
        container.metadata.update(source.tags)
        stream = container.add_stream(codec.name, rate, layout=layouts[channels - 1])
        assert isinstance(stream, av.AudioStream)
        if codec.name == "libopus" and channels > 2:
            stream.options = {"mapping_family": "1"}
        if bits:
            stream.format = av.AudioFormat(sample_format).planar
        else:
            stream.bit_rate = channels * int(
                np.clip(bit_rate / channels, LEAST_CHANNEL_BIT_RATE, MOST_CHANNEL_BIT_RATE)
            )
        position = 0
        for block in resampled(blocks, source.channels, source.rate, rate):
            if block.size:
                samples = _quantised(block, bits).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, sample_format, layouts[source.channels - 1])
                frame.sample_rate, frame.pts = rate, position
                position += frame.samples
                container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
