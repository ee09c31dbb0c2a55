"""Preparing assembled copies: a recording encoded twice, with opposite marks, and where to switch.

A frame of one variant can replace the other's if it has the same size, uses no other frame's bytes, and
overlaps its neighbours with the same windows. MP3 frames do so at a constant bit rate without the bit
reservoir. In AAC, the shorter of the two frames is padded.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import cast

import av
import numpy as np

from dyetrace.audio.carrier import cells, embedding
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.errors import DyetraceError
from dyetrace.formats import assembly
from dyetrace.formats.audio import aac, bitrates, compress, demuxing, mp3, packet_statistics, plain
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.demuxing import Packet
from dyetrace.formats.audio.formats import ENCODINGS, native_format
from dyetrace.formats.audio.metadata import mp4, streams
from dyetrace.interfaces.embedding import EmbeddingParameters

Pairs = Iterator[tuple[Packet, Packet]]
Marked = Callable[[int], Iterator[Floats]]
"""Gives the recording with one symbol throughout."""


def format_for(recording: Recording) -> str:
    """AAC in MP4 stays what it is. Anything else becomes MP3."""
    return own if (own := native_format(recording)) in ("m4a", "m4b") else "mp3"


def prepare(recording: Recording, parameters: EmbeddingParameters, target: Path) -> None:
    """Write the one file from which `Assembly` makes every copy. ``parameters`` must be ``assembled``."""
    if not parameters.assembled:
        raise DyetraceError("Only an assembled carrier has one symbol in each stretch of time.")
    format = format_for(recording)

    def marked(symbol: int) -> Iterator[Floats]:
        return embedding.marked(recording, parameters, np.full(parameters.code_length, symbol))

    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        variants = [Path(scratch) / name for name in ("zero", "one")]
        edges = (_write_mp3 if format == "mp3" else _write_mp4)(marked, recording, variants)
        offsets, other_offsets = (_offsets(variant, ENCODINGS[format].container) for variant in variants)
        if not np.array_equal(offsets, other_offsets):
            raise DyetraceError("The encoder gave the two variants frames of different sizes.")
        with variants[0].open("rb") as zero, variants[1].open("rb") as one, target.open("wb") as file:
            head = zero.read(one.seek(offsets[0]))
            ends = np.append(offsets[edges], variants[0].stat().st_size) - offsets[0]
            assembly.write(file, format, head, (zero, one), ends)


def render(recording: Recording, parameters: EmbeddingParameters, codeword: Bits, target: Path) -> None:
    """Write the same bytes that a download gives."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        prepare(recording, parameters, stored := Path(scratch) / "assembly")
        with stored.open("rb") as pieces, target.open("wb") as file:
            file.writelines(assembly.Assembly(pieces).chunks(codeword))


def losses(recording: Recording) -> Iterator[str]:
    """Notes on what assembled copies lose of the master, beyond what any file of their format does."""
    if (
        recording.codec == "mp3"
        and not packet_statistics.measure(recording.file, recording.container).is_constant
    ):
        yield "Assembled copies have a constant bit rate, near the average of the master's variable one."
    if format_for(recording) == "mp3" and (rate := compress.coded_rate(recording, "mp3")) != recording.rate:
        yield f"MP3 has no sample rate of {recording.rate} Hz: assembled copies have {rate} Hz."


def _write_mp3(marked: Marked, recording: Recording, variants: Sequence[Path]) -> Integers:
    """Write both variants, and return the frame at which each column ends."""
    setting = bitrates.nominal(recording, "mp3")
    setting = replace(setting, options={**setting.options, "abr": "0", "reservoir": "0"})
    for symbol, variant in enumerate(variants):
        plain.write(marked(symbol), recording, sound := variant.with_name("sound"), "mp3", setting)
        streams.write_tagged(sound, recording, variant, "mp3", with_checksum=False)
    with _paired(variants, "mp3") as (stream, pairs):
        agreeing = (
            mp3.opening_windows(bytes(zero)) == mp3.opening_windows(bytes(one)) for zero, one in pairs
        )
        return _joins(agreeing, stream.rate, mp3.frame_samples(stream.rate), mp3.GRANULE_SAMPLES)


def _write_mp4(marked: Marked, recording: Recording, variants: Sequence[Path]) -> Integers:
    """Write both variants, and return the frame at which each column ends."""
    setting = bitrates.calibrated(recording, "aac")
    uneven = [variant.with_suffix(".uneven") for variant in variants]
    for symbol, file in enumerate(uneven):
        plain.write(marked(symbol), recording, file, "mov", setting)
    for variant, files in zip(variants, (uneven, uneven[::-1]), strict=True):
        with _paired(files, "mov") as (stream, pairs):
            plain.remux(
                starmap(_evened, pairs), stream, recording, sound := variant.with_name("sound"), "mov"
            )
        mp4.write_tagged(sound, recording, variant, format_for(recording))
    with _paired(uneven, "mov") as (stream, pairs):
        frames = ((bytes(zero), bytes(one)) for zero, one in pairs)
        agreeing = aac.joinable(frames, stream.codec_context.extradata or b"")
        return _joins(agreeing, stream.rate, aac.FRAME_SAMPLES, aac.FRAME_SAMPLES // 2)


def _evened(packet: Packet, other: Packet) -> Packet:
    padded = cast(Packet, av.Packet(aac.evened(bytes(packet), bytes(other))))
    padded.pts, padded.dts, padded.duration = packet.pts, packet.dts, packet.duration
    padded.time_base = packet.time_base
    return padded


def _offsets(file: Path, container: str) -> Integers:
    with demuxing.opened(file, container) as opened:
        return np.fromiter((packet.pos for packet in demuxing.packets(opened)), np.int64)


@contextmanager
def _paired(files: Sequence[Path], container: str) -> Iterator[tuple[av.AudioStream, Pairs]]:
    """The first file's stream, and the packets of both files side by side."""
    with demuxing.opened(files[0], container) as own, demuxing.opened(files[1], container) as other:
        yield own.streams.audio[0], zip(demuxing.packets(own), demuxing.packets(other), strict=True)


def _joins(agreeing: Iterable[bool], rate: int, frame_samples: int, lead_samples: int) -> Integers:
    """For the end of each column, the nearest frame at which the variants' windows agree.

    After the delays of encoder and decoder, frame k takes over at sample k frame_samples - lead_samples.
    """
    is_allowed, column_samples = np.fromiter(agreeing, bool), cells.COLUMN_SECONDS * rate
    is_allowed[0] = True
    ends = np.arange(column_samples + lead_samples, len(is_allowed) * frame_samples, column_samples)
    allowed = np.flatnonzero(is_allowed)
    return allowed[np.searchsorted((allowed[:-1] + allowed[1:]) / 2, ends / frame_samples)]
