"""Shaping the noise and the ripples, frame by frame, to what each channel of a recording hides."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import fft

from dyetrace.arrays import Floats
from dyetrace.audio.spread import carrier, frames, ripples
from dyetrace.audio.spread.masking import Masking
from dyetrace.audio.track import OPPOSED_CORRELATION
from dyetrace.marker import Mark

HOP_SECONDS = 0.016  # twice as long, and the noise is smeared around drums and consonants
BATCH_HOPS = 128  # small enough to stay in the processor's cache
HIGHEST_MASKER_HZ = 7600


class Shaper:
    """Makes a mark that a sound hides, at one sample rate."""

    def __init__(self, rate: int, strength: float = 1) -> None:
        self.hop = fft.next_fast_len(round(HOP_SECONDS * rate), real=True)
        hertz = fft.rfftfreq(2 * self.hop, 1 / rate)
        self.hertz = hertz[hertz <= HIGHEST_MASKER_HZ]
        self._masking = Masking(self.hertz, strength)
        self._window = frames.sine_window(self.hop)
        hann = self._window**2
        self._scale = np.sqrt(self.hop * hann @ hann)  # makes the bins' powers add up to the mean square
        self._analysis = hann / self._scale

    def shaped(self, samples: Floats, noise: Floats, gains: Floats) -> Floats:
        """White ``noise`` given the spectrum that ``samples`` hide, plus their own spectrum times ``gains``.

        Both span whole hops. The result lacks their first two hops and their last, and ``gains`` has a row
        for each of their frames but the first.
        """
        spectra = frames.spectra(samples, self._analysis)
        parts, spectra = spectra.view(np.float32), spectra[..., : len(self.hertz)]
        powers, totals = frames.powers(spectra), np.vecdot(parts, parts)
        white = frames.spectra(noise[self.hop :], self._window)[:, : len(self.hertz)]
        mark = white * (np.sqrt(self._masking.hidden(powers, totals) * self.hop) * _polarities(samples))
        depths = self._masking.depths(np.vecdot(powers[:, 1:], gains**2), totals[:, 1:])
        mark += spectra[:, 1:] * (gains * (depths * self._scale)[..., None])
        return frames.overlapped(mark, self._window)


def signal(blocks: Iterable[Floats], rate: int, mark: Mark) -> Iterator[tuple[Floats, Floats]]:
    """The samples and what to add to them, the same however the input was cut into blocks."""
    shaper, period = Shaper(rate, mark.strength), carrier.period(mark.key, mark.symbols, rate)
    gains = ripples.cells(mark.key).carrying(mark.symbols).T @ ripples.shapes(shaper.hertz).T
    lead, step, noise = 2 * shaper.hop, BATCH_HOPS * shaper.hop, np.tile(period, 2)
    position = carrier.start(mark.key, mark.symbols, rate)
    for samples, count in _batches(blocks, lead, step, shaper.hop):
        white = noise[(position - lead) % len(period) :][: samples.shape[1]]
        columns = ripples.columns((position + shaper.hop * np.arange(BATCH_HOPS + 1)) / rate)
        shaped = shaper.shaped(samples, white, gains[columns])
        yield samples[:, lead : lead + count], shaped[:, :count]
        position += step


def _polarities(samples: Floats) -> Floats:
    """A channel that opposes the first loud one gets the opposite noise, or their sum would lay it bare."""
    powers = np.vecdot(samples, samples)
    leader = np.argmax(powers >= powers.max() / 4)  # not the loudest, which would change from batch to batch
    opposed = samples @ samples[leader] < OPPOSED_CORRELATION * (powers + powers[leader]) / 2
    return np.where(opposed, np.float32(-1), np.float32(1))[:, None, None]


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
