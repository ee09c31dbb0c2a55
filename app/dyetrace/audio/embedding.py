"""Writing a codeword into a recording: each cell of the short-time spectrum is scaled by 1 ± its depth."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import fft

from dyetrace.arrays import Bits, Floats, Integers
from dyetrace.audio import cells, masking
from dyetrace.audio.mixing import added
from dyetrace.medium import Carrier

FADE_SECONDS = 0.064  # from one column to the next
CROSSOVER_HZ = 35.0  # from one band to the next; a sharper edge would ring through the frame
BATCH_COLUMNS = 16  # small enough to stay in the processor's cache


class Columns:
    """The transform that has one frame for each column of cells, at one sample rate."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        fade = round(FADE_SECONDS * rate)
        self.lead = fade // 2
        self.length = round(cells.COLUMN_SECONDS * rate) + fade
        self.size = fft.next_fast_len(self.length, real=True)
        rise = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade)
        self.window = np.concatenate([rise, np.ones(self.length - 2 * fade), rise[::-1]]).astype(np.float32)
        hertz = fft.rfftfreq(self.size, 1 / rate)
        hertz = hertz[hertz < cells.CENTRES_HZ[-1] + cells.BAND_HZ]
        inside = (cells.BAND_HZ / 2 - np.abs(hertz - cells.CENTRES_HZ[:, None])) / CROSSOVER_HZ
        self.bands = (0.5 + np.sin(np.pi * inside.clip(-0.5, 0.5)) / 2).astype(np.float32)

    def starts(self, first: int, columns: int) -> Integers:
        """The sample at which each column's frame begins. The very first begins before the recording."""
        edges = np.arange(first, first + columns) * (cells.COLUMN_SECONDS * self.rate)
        return np.floor(edges + 0.5).astype(np.int64) - self.lead

    def spectra(self, samples: Floats, starts: Integers) -> np.ndarray:
        """Shaped (channels, columns, bins), up to the highest band."""
        frames = np.zeros((len(samples), len(starts), self.size), np.float32)
        for column, start in enumerate(starts):
            np.multiply(
                samples[:, start : start + self.length], self.window, frames[:, column, : self.length]
            )
        return np.asarray(fft.rfft(frames)[..., : self.bands.shape[1]])

    def depths(self, spectra: np.ndarray) -> Floats:
        powers = np.sum(spectra.real**2 + spectra.imag**2, axis=0)
        return masking.depths(powers, self.bands)

    def frames(self, spectra: np.ndarray) -> Floats:
        """The inverse of `spectra`, to be overlapped and added."""
        frames: Floats = fft.irfft(spectra, self.size)[..., : self.length] * self.window
        return frames


def embed(blocks: Iterable[Floats], rate: int, carrier: Carrier, codeword: Bits) -> Iterator[Floats]:
    """The marked samples, as many as came in, and the same however the input was cut into blocks."""
    columns = Columns(rate)
    symbols = np.where(codeword, np.float32(carrier.strength), np.float32(-carrier.strength))
    overlap = np.zeros((1, 0), np.float32)
    for first, samples, wanted in _batches(blocks, columns):
        starts = columns.starts(first, BATCH_COLUMNS + 1)
        starts -= starts[0]
        spectra = columns.spectra(samples, starts[:-1])
        positions, signs = cells.layout(carrier, first, BATCH_COLUMNS)
        gains = (columns.depths(spectra) * signs * symbols[positions]) @ columns.bands
        frames = columns.frames(spectra * gains)
        mark = np.zeros_like(samples)
        mark[:, : overlap.shape[1]] = overlap
        for column, start in enumerate(starts[:-1]):
            mark[:, start : start + columns.length] += frames[:, column]
        overlap = mark[:, starts[-1] :]
        yield added(samples[:, wanted], mark[:, wanted])


def _batches(blocks: Iterable[Floats], columns: Columns) -> Iterator[tuple[int, Floats, slice]]:
    """Each batch's first column, the samples under its frames, and those that no later batch touches."""
    source = iter(blocks)
    if (held := next(source, None)) is None:
        return
    held = np.pad(held, ((0, 0), (columns.lead, 0)))
    first = 0
    while held.shape[1]:
        starts = columns.starts(first, BATCH_COLUMNS + 1)
        step, needed = starts[-1] - starts[0], starts[-2] - starts[0] + columns.length
        while held.shape[1] < needed and (block := next(source, None)) is not None:
            held = np.concatenate([held, block], axis=1)
        missing = needed - held.shape[1]
        samples = np.pad(held, ((0, 0), (0, missing))) if missing > 0 else held[:, :needed]
        yield first, samples, slice(max(0, -starts[0]), min(step, held.shape[1]))
        held, first = held[:, step:], first + BATCH_COLUMNS
