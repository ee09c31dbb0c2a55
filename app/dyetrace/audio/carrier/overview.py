"""One pass over a master: how long it is, where it has sound, and whether that sound can carry a mark."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from dyetrace.audio.carrier import cells
from dyetrace.audio.common import refusals
from dyetrace.core.arrays import Floats, Integers
from dyetrace.formats.audio import decode, encode, formats
from dyetrace.interfaces.embedding import Sample

SPECTRUM_SECONDS = 0.08  # of each block is analysed: enough to tell bass from the lowest band
SAMPLE_PIECES = 6
PIECE_SECONDS = 15
LONGEST_UNSAMPLED_SECONDS = 120


@dataclass(frozen=True)
class Overview:
    """What one pass over a master found.

    ``sounding`` has the first sample and the length of each block that is not silent. ``usable_share`` is
    the share of the power that lies in the marked bands.
    """

    recording: decode.Recording
    samples: int
    sounding: Integers
    usable_share: float

    @property
    def seconds(self) -> float:
        return self.samples / self.recording.rate

    def sample(self) -> Sample | None:
        """Pieces from all over a long recording, which trials use in place of the whole."""
        if self.seconds <= LONGEST_UNSAMPLED_SECONDS:
            return None
        ends = np.cumsum(self.sounding[:, 1])
        piece = min(PIECE_SECONDS * self.recording.rate, -(-int(ends[-1]) // SAMPLE_PIECES))
        starts = np.linspace(0, ends[-1] - piece, 2 * SAMPLE_PIECES + 1)[1::2]
        if SAMPLE_PIECES * piece >= ends[-1]:
            starts = piece * np.arange(SAMPLE_PIECES)
        spans = [span for start in starts.astype(int) for span in self._spans(start, start + piece)]

        def write(target: Path) -> None:
            recording = self.recording
            blocks: Iterator[Floats] = (
                block for start, stop in spans for block in decode.blocks(recording, start=start, stop=stop)
            )
            encode.write(blocks, recording, target, formats.native_format(recording))

        return Sample(sum(stop - start for start, stop in spans) / int(ends[-1]), write)

    def _spans(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The spans of the recording for ``start`` to ``stop``, which count only samples that sound."""
        firsts, lengths = self.sounding.T
        before = np.cumsum(lengths) - lengths
        spans: list[tuple[int, int]] = []
        for block in np.flatnonzero((before < stop) & (before + lengths > start)):
            begin, end = (firsts[block] + np.clip((start, stop) - before[block], 0, lengths[block])).tolist()
            spans.append((spans.pop()[0] if spans and spans[-1][1] == begin else begin, end))
        return spans


def overview_of(recording: decode.Recording) -> Overview:
    size = fft.next_fast_len(round(SPECTRUM_SECONDS * recording.rate), real=True)
    window = (np.hanning(size) ** 2).astype(np.float32)
    hertz = fft.rfftfreq(size, 1 / recording.rate)
    samples, sounding, powers = 0, [], np.full(len(hertz), 1e-30)
    for block in decode.blocks(recording):
        if refusals.sounds(block):
            sounding.append((samples, block.shape[1]))
            if block.shape[1] >= size:
                powers += np.sum(np.abs(fft.rfft(block[:, :size] * window)) ** 2, axis=0)
        samples += block.shape[1]
    usable = (hertz > cells.LOWEST_HZ) & (hertz < cells.CENTRES_HZ[-1])
    return Overview(recording, samples, np.array(sounding), float(powers[usable].sum() / powers.sum()))
