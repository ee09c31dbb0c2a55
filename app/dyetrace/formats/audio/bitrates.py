"""Choosing an encoder's setting so that a file comes out at the bit rate of its source."""

import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import aac, decode, demuxing, mp3, packet_statistics, plain
from dyetrace.formats.audio.compress import Setting
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.formats import LOSSY_CODECS

CHANNEL_BIT_RATE = 96_000  # for a lossy file of lossless sound
CONVERTED_CHANNEL_BIT_RATE = 64_000  # the least for sound from another lossy codec, whose faults add up
ADTS_HEADER_BITS = 56
TRIAL_PIECES = 5
PIECE_SEEK_POINTS = 2
MOST_TRIALS = 3
TOLERANCE = 0.05
MODULATION_HZ = 10
MODULATION_DEPTH = 0.05
MOST_CORRECTION = 1.6  # in one trial, since silence takes few bits whatever is asked


def nominal(source: Recording, codec: str) -> Setting:
    """The source's bit rate, constant or variable as it is there, or a generous one for another codec."""
    channels = min(source.channels, 2) if codec == "mp3" else source.channels
    if source.codec not in LOSSY_CODECS or codec not in LOSSY_CODECS:
        return Setting(codec, CHANNEL_BIT_RATE * channels)
    counted = packet_statistics.measure(source.file, source.container)
    if codec != source.codec:
        own = counted.bit_rate * channels // source.channels
        return Setting(codec, max(own, CONVERTED_CHANNEL_BIT_RATE * channels))
    if codec == "mp3":
        with demuxing.opened(source.file, source.container) as opened:
            is_joint = any(mp3.is_joint_stereo(bytes(packet)) for packet in islice(opened.demux(audio=0), 9))
        options = {"abr": str(int(not counted.is_constant)), "joint_stereo": str(int(is_joint))}
        return Setting(codec, round(counted.bit_rate, -3), options)
    if codec == "opus":
        return Setting(codec, counted.bit_rate, {"vbr": "off" if counted.is_constant else "constrained"})
    if codec == "vorbis":  # its header may state what its encoder was asked for
        stated = source.bit_rate or 0
        return Setting(codec, stated if 1 < stated / max(1, counted.bit_rate) < 2 else counted.bit_rate)
    framing = ADTS_HEADER_BITS * source.rate // aac.FRAME_SAMPLES if source.container == "aac" else 0
    return Setting(codec, (counted.bit_rate - framing) * (2 if source.is_high_efficiency else 1))


def calibrated(source: Recording, codec: str) -> Setting:
    """`nominal`, corrected by trial encodings of a few pieces, since a variable rate may miss by half."""
    setting = nominal(source, codec)
    if codec != source.codec or codec not in LOSSY_CODECS or source.is_high_efficiency:
        return setting
    if (counted := packet_statistics.measure(source.file, source.container)).is_constant:
        return setting
    spans, wanted = _pieces(counted)
    blocks = [block for start, stop in spans for block in decode.blocks(source, start=start, stop=stop)]
    blocks = [_modulated(block, source.rate) for block in blocks]
    container = {"mp3": "mp3", "aac": "aac" if source.container == "aac" else "mov"}.get(codec, "ogg")
    with tempfile.TemporaryDirectory() as scratch:
        for attempt in range(MOST_TRIALS if blocks else 0):
            plain.write(blocks, source, file := Path(scratch) / str(attempt), container, setting)
            correction = wanted / max(1, packet_statistics.measure(file, container).bit_rate)
            correction = float(np.clip(correction, 1 / MOST_CORRECTION, MOST_CORRECTION))
            setting = replace(setting, bit_rate=round(setting.bit_rate * correction))
            if abs(correction - 1) < TOLERANCE:
                break
    return setting


def _modulated(block: Floats, rate: int) -> Floats:
    """The block, changed about as much as by a mark. Unchanged, it would encode in too few bits."""
    phases = 2 * np.pi * MODULATION_HZ / rate * np.arange(block.shape[1], dtype=np.float32)
    modulated: Floats = block * (1 + MODULATION_DEPTH * np.sin(phases))
    return modulated


def _pieces(counted: packet_statistics.PacketStatistics) -> tuple[list[tuple[int, int]], float]:
    """Spans of samples from all over the source, and the bit rate that it has within them."""
    points = counted.seek_points[::PIECE_SEEK_POINTS]
    if len(points) <= TRIAL_PIECES:
        return [(0, counted.samples)], counted.bit_rate
    chosen = np.linspace(0, len(points) - 2, TRIAL_PIECES).round().astype(int)
    spans = [(points[index].position, points[index + 1].position) for index in chosen]
    size = sum(points[index + 1].bytes_before - points[index].bytes_before for index in chosen)
    usual = (points[-1].bytes_before - points[0].bytes_before) / (points[-1].position - points[0].position)
    return spans, counted.bit_rate * size / sum(stop - start for start, stop in spans) / usual
