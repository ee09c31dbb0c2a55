"""A recording as the reader sees it: at 16 kHz, on disk, and cut into frames."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dyetrace.arrays import Floats
from dyetrace.media.audio import decode, encode

RATE = 16_000
FRAME = 1024  # four bins to a band
HOP = 512  # three frames to a column
HOP_SECONDS = HOP / RATE
BIN_HZ = RATE / FRAME
WINDOW = (np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME) ** 2).astype(np.float32)
HELD_BYTES = 2**25  # a track that is longer goes to a temporary file
OPPOSED_CORRELATION = -0.5  # channels more opposed than this would cancel in a plain sum


@dataclass(frozen=True)
class Track:
    """Samples that can be read from anywhere, and the weights that mix their channels to one."""

    spool: IO[bytes]
    length: int
    mix: Floats

    @property
    def frames(self) -> int:
        return self.length // HOP

    def samples(self, start: int, stop: int) -> Floats:
        """Shaped (channels, stop - start), with zeros beyond either end."""
        samples = np.zeros((stop - start, len(self.mix)), np.float32)
        first, last = max(start, 0), min(stop, self.length)
        if first < last:
            self.spool.seek(first * samples[0].nbytes)
            stored = self.spool.read((last - first) * samples[0].nbytes)
            samples[first - start : last - start] = np.frombuffer(stored, np.float32).reshape(
                last - first, -1
            )
        return samples.T

    def mono(self, start: int, stop: int) -> Floats:
        return self.mix @ self.samples(start, stop)

    def magnitudes(self, first: int, stop: int) -> Floats:
        """The spectra of frames ``first`` to ``stop``. Frame k is centred on sample (k + 1/2) HOP."""
        samples = self.mono(first * HOP - FRAME, stop * HOP + FRAME)
        return magnitudes(samples, FRAME + (np.arange(stop - first) + 0.5) * HOP)


@contextmanager
def spooled(recording: decode.Recording, *, salvage: bool = False) -> Iterator[Track]:
    blocks = decode.blocks(recording, salvage=salvage)
    with tempfile.SpooledTemporaryFile(HELD_BYTES) as spool:
        length, products = 0, np.zeros((recording.channels, recording.channels))
        for block in encode.resampled(blocks, recording.channels, recording.rate, RATE):
            spool.write(block.T.tobytes())
            length += block.shape[1]
            products += block @ block.T
        powers = products.diagonal()
        loudest = powers.argmax()
        opposed = products[loudest] < OPPOSED_CORRELATION * (powers + powers[loudest]) / 2
        yield Track(spool, length, np.where(opposed, -1, 1).astype(np.float32) / recording.channels)


def magnitudes(samples: Floats, centres: Floats) -> Floats:
    """One spectrum for each centre, shaped (frames, bins). Beyond its ends the signal counts as silent."""
    starts = np.rint(centres + FRAME / 2).astype(np.int64).clip(0, len(samples) + FRAME)
    frames = sliding_window_view(np.pad(samples, FRAME), FRAME)[starts]
    frames *= WINDOW
    spectra: Floats = np.abs(fft.rfft(frames))
    return spectra
