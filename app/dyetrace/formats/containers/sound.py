"""One sound track of a file, as a file of its own."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av

from dyetrace.formats.audio import demuxing

EXACT = {"fflags": "+bitexact"}  # no random identifiers, so the same track always gives the same bytes


def write(file: Path, container: str, index: int, target: BinaryIO) -> None:
    """Its packets are copied into Matroska. If that cannot hold the codec, it is decoded to WAV."""
    with demuxing.opened(file, container) as source:
        stream: Any = source.streams[index]
        packets = (packet for packet in source.demux(stream) if packet.size)
        if (first := next(packets, None)) is None:
            raise EOFError("the file ends before the track begins")
        (_copy if _fits_matroska(stream) else _decode)(stream, chain([first], packets), target)


def _fits_matroska(stream: av.AudioStream) -> bool:
    try:
        with av.open(io.BytesIO(), "w", "matroska") as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _copy(stream: av.AudioStream, packets: Iterator[Any], target: BinaryIO) -> None:
    with av.open(target, "w", "matroska", container_options=EXACT) as output:
        copy = output.add_stream_from_template(stream, opaque=True)
        position = 0
        for packet, ticks in _timed(packets):
            packet.pts = packet.dts = position
            packet.stream, position = copy, position + ticks
            output.mux(packet)


def _timed(packets: Iterator[Any]) -> Iterator[tuple[Any, int]]:
    """Each packet, and the ticks until the next. Jumps, as where broadcasts are joined, are closed."""
    packet = next(packets, None)
    while packet is not None:
        following, ticks = next(packets, None), packet.duration or 0
        if following is not None and None not in (packet.pts, following.pts):
            step = following.pts - packet.pts
            ticks = step if 0 <= step * packet.time_base < 1 else ticks
        yield packet, ticks
        packet = following


def _decode(stream: av.AudioStream, packets: Iterator[Any], target: BinaryIO) -> None:
    with av.open(target, "w", "wav", container_options=EXACT | {"rf64": "auto"}) as output:
        samples = output.add_stream("pcm_f32le", stream.rate, layout=stream.layout.name)
        for packet in packets:
            for frame in stream.decode(packet):
                frame.pts = None
                output.mux(samples.encode(frame))
        output.mux(samples.encode(None))
