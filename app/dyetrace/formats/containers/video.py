"""The picture track of a video, as one frame for each shot."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from dyetrace.formats.audio import demuxing
from dyetrace.formats.containers import shots
from dyetrace.formats.containers.contents import DAMAGED, Contents, Member, Omitted, PixelBudget, Request, png

PIXELS_PER_BYTE = 10**6  # more than a 4K screen on which nothing moves
USUAL_RATE = 25  # frames a second, if the file does not say
JOIN_SECONDS = 1
WIDEST_PIXEL = 4  # a stated pixel shape beyond this is ignored


class Track:
    """``place`` tells the track from the file's other picture tracks, if it has any."""

    def __init__(self, file: Path, container: str, index: int, place: str, request: Request) -> None:
        self._file, self._container, self._index = file, container, index
        self._place, self._request = place, request
        self._is_damaged = False

    def contents(self) -> Contents:
        with demuxing.opened(self._file, self._container) as source:
            stream: Any = source.streams[self._index]
            if stream.width * stream.height > shots.MOST_FRAME_PIXELS:
                yield Omitted(self._place, "Its frames are too large. Scale the video down, and send that.")
                return
            selection = shots.Selection(self._frames(source, stream))
            for frame in selection:
                write = partial(_write, frame.picture, stream.sample_aspect_ratio)
                yield Member(f"{self._place}, at {_clock(frame.seconds)}", write, "image")
        if self._is_damaged:
            yield Omitted(self._place, DAMAGED)
        if selection.dropped:
            yield Omitted(self._place, shots.thinned(selection.dropped))

    def _frames(self, source: Any, stream: Any) -> Iterator[shots.Frame[av.VideoFrame]]:
        stream.codec_context.options = {"max_pixels": str(shots.MOST_FRAME_PIXELS)}
        stream.codec_context.thread_count = 1
        scaler, size = VideoReformatter(), self._file.stat().st_size
        budget = PixelBudget(size, PIXELS_PER_BYTE)
        interval = float(1 / (stream.guessed_rate or USUAL_RATE))
        start, seconds, share = (source.start_time or 0) / av.time_base, 0.0, 0.0
        for packet in self._packets(source, stream):
            share = max(share, (packet.pos or 0) / size if packet else 1)
            self._request.report(share)
            try:
                decoded = stream.decode(packet)
            except av.FFmpegError:
                self._is_damaged = True
                continue
            for frame in decoded:
                budget.spend(frame.width * frame.height)
                stated = (
                    seconds + interval if frame.pts is None else float(frame.pts * stream.time_base) - start
                )
                if stated < seconds - JOIN_SECONDS:  # another recording is joined on here
                    start, stated = start + stated - seconds - interval, seconds + interval
                seconds = max(seconds, stated)
                small = scaler.reformat(frame, *shots.THUMBNAIL_SIZE, "gray", interpolation="AREA", threads=1)
                yield shots.Frame(frame, seconds, share, np.asarray(small.to_ndarray(), np.uint8))

    def _packets(self, source: Any, stream: Any) -> Iterator[Any]:
        """They end with None, which drains the decoder."""
        count = 0
        try:
            for packet in source.demux(stream):
                self._is_damaged |= packet.is_corrupt
                count += bool(packet.size)
                yield from [packet] if packet.size else []
        except av.FFmpegError:
            self._is_damaged = True
        self._is_damaged |= count < len(stream.index_entries) and self._container == "mov"
        yield None


def _write(frame: av.VideoFrame, pixel_shape: Fraction | None, target: BinaryIO) -> None:
    """As a player shows it: with square pixels, and upright."""
    shape = pixel_shape if pixel_shape and 1 / WIDEST_PIXEL <= pixel_shape <= WIDEST_PIXEL else 1
    image = frame.to_image(width=round(frame.width * shape), interpolation="BICUBIC", threads=1)  # type: ignore[no-untyped-call]
    target.write(png(image.rotate(frame.rotation, expand=True)))


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{hundredths / 100:05.2f}"
