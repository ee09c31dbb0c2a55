"""The picture in a report that shows a leaked recording beside an accused's copy.

Each has a spectrogram of one stretch, above a bar that shows everything that matched.

Only the seconds that are shown are decoded, however long the recording.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from dyetrace.audio.carrier import cells, columns
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, packet_statistics
from dyetrace.formats.audio.decode import Recording
from dyetrace.interfaces.comparison import MATCHED, UNMATCHED, WIDTH_PIXELS, Issued, Pair, bar

SHOWN_SECONDS = 15.0  # single notes and words can still be told apart
FRAMES = WIDTH_PIXELS // 2
ROW_EDGES_HZ = np.geomspace(4000, 120, 121)  # from the top down; even a telephone keeps most of this band
HEIGHT_PIXELS = 240
FUNNEL_PIXELS = 36
RANGE_DECIBELS = 45
LEAST_CHANGE = 0.002  # a smaller change of speed or pitch is not mentioned


@dataclass(frozen=True)
class _Span:
    start: float
    seconds: float

    @property
    def stop(self) -> float:
        return self.start + self.seconds


def exhibit(leak: Path, copy: Issued | None, alignment: Mapping[str, Any]) -> Pair:
    stretches = sorted(alignment["stretches"], key=lambda stretch: -stretch["seconds"])
    in_copy = [_Span(each["master_start"], each["seconds"]) for each in stretches]
    in_leak = [_Span(each["leak_start"], each["seconds"] / each["speed"]) for each in stretches]
    share = min(1, SHOWN_SECONDS / in_copy[0].seconds)
    of_copy, of_leak = (_Span(spans[0].start, share * spans[0].seconds) for spans in (in_copy, in_leak))
    return Pair(
        _drawn(decode.probe(leak), None, of_leak, in_leak),
        _drawn(decode.probe(copy.master), copy, of_copy, in_copy) if copy else None,
        _caption(alignment, of_leak, of_copy),
    )


def _drawn(recording: Recording, copy: Issued | None, shown: _Span, matched: Sequence[_Span]) -> Image.Image:
    seconds = recording.stated_seconds or (
        packet_statistics.measure(recording.file, recording.container).samples / recording.rate
    )
    whole = max(seconds, *(span.stop for span in matched))
    below = bar([(span.start, span.stop) for span in matched], whole, _clock(0), _clock(whole))
    image = Image.new("RGB", (WIDTH_PIXELS, HEIGHT_PIXELS + FUNNEL_PIXELS + below.height), "white")
    decibels = 10 * np.log10(_powers(recording, copy, shown) + 1e-12)
    levels = (1 + (decibels - np.quantile(decibels, 0.998)) / RANGE_DECIBELS).clip(0, 1)
    grey = Image.fromarray((255 * levels).astype(np.uint8)).resize((WIDTH_PIXELS, HEIGHT_PIXELS))
    image.paste(ImageOps.colorize(grey, "#10122b", "#fff3bf", MATCHED, midpoint=150))
    top, bottom = HEIGHT_PIXELS, HEIGHT_PIXELS + FUNNEL_PIXELS
    left, right = (WIDTH_PIXELS * time / whole for time in (shown.start, shown.stop))
    ImageDraw.Draw(image).polygon([(0, top), (WIDTH_PIXELS, top), (right, bottom), (left, bottom)], UNMATCHED)
    image.paste(below, (0, bottom))
    return image


def _powers(recording: Recording, copy: Issued | None, shown: _Span) -> Floats:
    """A spectrogram, shaped (rows, frames).

    With ``copy``, the recording is that copy's master, and the copy's marks are added to it.
    """
    transform = columns.Columns(recording.rate)
    times = np.linspace(shown.start, max(shown.start, shown.stop - transform.length / recording.rate), FRAMES)
    starts = (times * recording.rate).astype(np.int64)
    first, stop = int(starts[0]), int(starts[-1]) + transform.length
    samples, filled = np.zeros((1, stop - first), np.float32), 0
    for block in decode.blocks(recording, start=first, stop=stop, salvage=True):
        samples[:, filled : filled + block.shape[1]] = block.mean(axis=0)
        filled += block.shape[1]
    spectra = transform.spectra(samples, starts - first)
    if copy:
        nearest = np.rint((starts + transform.lead) / recording.rate / cells.COLUMN_SECONDS).astype(int)
        positions, signs = cells.layout(copy.parameters, int(nearest[0]), int(np.ptp(nearest)) + 1)
        marks = copy.parameters.strength * signs * np.where(copy.codeword[positions], 1, -1)
        spectra += transform.changes(columns.analysed(spectra), marks[nearest - nearest[0]])
    summed = np.cumsum(columns.powers(spectra), axis=1, dtype=float)
    bins = ROW_EDGES_HZ / cells.BIN_HZ
    at_edges = [np.interp(bins, np.arange(len(frame)), frame) for frame in summed]
    return np.abs(np.diff(at_edges)).T


def _caption(alignment: Mapping[str, Any], of_leak: _Span, of_copy: _Span) -> str:
    changes = [
        f" Its {name} is {alignment[name]:.1%} of the copy's."
        for name in ("speed", "pitch")
        if abs(alignment[name] - 1) > LEAST_CHANGE
    ]
    sampled = " That was enough, so the rest of it was not read." * alignment["sampled"]
    return (
        f"The leak matches {_length(alignment['matched_seconds'])} of the recording, coloured on the bars."
        f"{sampled}{''.join(changes)} Above each bar are {_length(of_copy.seconds)} of the sound, from"
        f" {_clock(of_leak.start)} in the leak and {_clock(of_copy.start)} in the copy: time runs to the"
        " right, high notes are at the top, and loud ones are bright."
    )


def _length(seconds: float) -> str:
    return f"{seconds:.1f} seconds" if seconds < 120 else f"{seconds / 60:,.0f} minutes"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
