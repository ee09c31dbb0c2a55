"""Shaping the keyed noise, frame by frame, to what each channel of a recording hides."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import fft

from dyetrace.arrays import Floats
from dyetrace.audio.spread import carrier, frames
from dyetrace.audio.spread.masking import Masking
from dyetrace.audio.track import OPPOSED_CORRELATION
from dyetrace.marker import Mark

HOP_SECONDS = 0.016  # twice as long, and the noise is smeared around drums and consonants
BATCH_HOPS = 64  # small enough to stay in the processor's cache
HIGHEST_MASKER_HZ = 7600


class Shaper:
    """Gives white noise the spectrum that a sound hides, at one sample rate."""

    def __init__(self, rate: int, strength: float = 1) -> None:
        self.hop = fft.next_fast_len(round(HOP_SECONDS * rate), real=True)
        hertz = fft.rfftfreq(2 * self.hop, 1 / rate)
        self._bins = int(np.sum(hertz <= HIGHEST_MASKER_HZ))
        self._masking = Masking(hertz[: self._bins], strength)
        self._window = frames.sine_window(self.hop)
        hann = self._window**2
        self._analysis = hann / np.sqrt(self.hop * hann @ hann)  # so that the bins add up to the mean square

    def shaped(self, samples: Floats, noise: Floats) -> Floats:
        """Both span whole hops. The result lacks their first two hops and their last."""
        spectra = frames.spectra(samples, self._analysis)
        parts = spectra.view(np.float32)
        hidden = self._masking.hidden(frames.powers(spectra[..., : self._bins]), np.vecdot(parts, parts))
        white = frames.spectra(noise[self.hop :], self._window)[:, : self._bins]
        return frames.overlapped(white * np.sqrt(hidden * self.hop), self._window)


def signal(blocks: Iterable[Floats], rate: int, mark: Mark) -> Iterator[tuple[Floats, Floats]]:
    """The samples and what to add to them, the same however the input was cut into blocks."""
    shaper, period = Shaper(rate, mark.strength), carrier.period(mark.key, mark.symbols, rate)
    lead, step = 2 * shaper.hop, BATCH_HOPS * shaper.hop
    noise = np.tile(period, 2)
    for index, (samples, count) in enumerate(_batches(blocks, lead, step, shaper.hop)):
        start = (index * step - lead) % len(period)
        shaped = shaper.shaped(samples, noise[start : start + samples.shape[1]])
        yield samples[:, lead : lead + count], shaped[:, :count] * _polarities(samples)


def _polarities(samples: Floats) -> Floats:
    """A channel that opposes the first gets the opposite mark, or a plain sum would lay the mark bare."""
    powers = np.vecdot(samples, samples)
    opposed = samples @ samples[0] < OPPOSED_CORRELATION * (powers + powers[0]) / 2
    return np.where(opposed, np.float32(-1), np.float32(1))[:, None]


def _batches(blocks: Iterable[Floats], lead: int, step: int, tail: int) -> Iterator[tuple[Floats, int]]:
    """Each ``step`` samples between their neighbours or silence, and how many of them the recording has."""
    held, size = None, lead + step + tail
    for block in blocks:
        held = np.pad(block, ((0, 0), (lead, 0))) if held is None else np.concatenate([held, block], axis=1)
        while held.shape[1] >= size:
            yield held[:, :size], step
            held = held[:, step:]
    while held is not None and held.shape[1] > lead:
        yield np.pad(held, ((0, 0), (0, size - held.shape[1]))), min(step, held.shape[1] - lead)
        held = held[:, step:]
