"""Preparing assembled copies: a recording as MP3 twice, with opposite marks, and where to switch.

The bit rate is constant and the bit reservoir is off, so frames are of equal sizes and lean on no others.
"""

import tempfile
from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dyetrace.arrays import Bits, Integers
from dyetrace.audio import cells
from dyetrace.audio.embedding import embed
from dyetrace.errors import DyetraceError
from dyetrace.media import assembly
from dyetrace.media.audio import bitrates, census, compress, decode, demuxing, mp3, plain
from dyetrace.media.audio.metadata import streams
from dyetrace.medium import Carrier

FORMAT = "mp3"


def prepare(master: Path, carrier: Carrier, target: Path) -> None:
    """Write the one file from which `Assembly` makes every copy. ``carrier`` must be ``assembled``."""
    if not carrier.assembled:
        raise DyetraceError("Only an assembled carrier has one symbol in each stretch of time.")
    recording = decode.probe(master)
    setting = bitrates.nominal(recording, FORMAT)
    setting = replace(setting, options={**setting.options, "abr": "0", "reservoir": "0"})
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        variants = [Path(scratch) / name for name in ("zero", "one")]
        for symbol, variant in enumerate(variants):
            codeword = np.full(carrier.code_length, bool(symbol))
            marked = embed(decode.blocks(recording), recording.rate, carrier, codeword)
            plain.write(marked, recording, variant, FORMAT, setting)
        (offsets, windows), (other_offsets, other_windows) = map(_frames, variants)
        if not np.array_equal(offsets, other_offsets):
            raise DyetraceError("The MP3 encoder gave the two variants frames of different sizes.")
        joins = _joins(windows == other_windows, compress.coded_rate(recording, FORMAT))
        head, tail = streams.surroundings(variants[0], recording, FORMAT)
        with variants[0].open("rb") as zero, variants[1].open("rb") as one, target.open("wb") as file:
            head += mp3.read_first_frame(zero, with_checksum=False)
            one.seek(offsets[0])
            assembly.write(file, FORMAT, head, (zero, one), offsets[joins] - offsets[0], tail)


def render(master: Path, carrier: Carrier, codeword: Bits, target: Path) -> None:
    """Write the very bytes that a download gives."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        prepare(master, carrier, stored := Path(scratch) / "assembly")
        with stored.open("rb") as pieces, target.open("wb") as file:
            file.writelines(assembly.Assembly(pieces).chunks(codeword))


def losses(recording: decode.Recording) -> Iterator[str]:
    """What assembled copies cannot keep, beyond what any MP3 file cannot."""
    if recording.codec == FORMAT and not census.taken(recording.file, recording.container).is_constant:
        yield "Assembled copies have a constant bit rate, near the average of the master's variable one."
    if (rate := compress.coded_rate(recording, FORMAT)) != recording.rate:
        yield f"MP3 has no sample rate of {recording.rate} Hz: assembled copies have {rate} Hz."


def _frames(file: Path) -> tuple[Integers, Integers]:
    """Where each frame of sound begins and the last one ends, and each one's opening windows."""
    offsets, windows = array("q"), array("q")
    with demuxing.opened(file, FORMAT) as opened:
        for packet in opened.demux(audio=0):
            if packet.size:
                offsets.append(packet.pos or 0)
                windows.append(mp3.opening_windows(bytes(packet)))
    return np.append(offsets, file.stat().st_size), np.asarray(windows)


def _joins(agreeing: Bits, rate: int) -> Integers:
    """The frame before which each column ends: the nearest at which both variants open the same windows.

    After the delays of encoder and decoder, the overlap before a frame lies one granule before its start.
    """
    column_frames = cells.COLUMN_SECONDS * rate / mp3.frame_samples(rate)
    edges = np.arange(1, len(agreeing) / column_frames) * column_frames
    edges += mp3.GRANULE_SAMPLES / mp3.frame_samples(rate)
    allowed = np.append(np.flatnonzero(agreeing), len(agreeing))
    return np.append(allowed[np.searchsorted((allowed[:-1] + allowed[1:]) / 2, edges)], len(agreeing))
