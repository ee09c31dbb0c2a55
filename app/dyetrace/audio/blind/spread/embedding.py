"""Shaping the noise and the ripples, frame by frame, to each channel's masking threshold."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import gcd

import numpy as np
from scipy import fft

from dyetrace.audio.blind.spread import carrier, frames, ripples
from dyetrace.audio.blind.spread.masking import Masking
from dyetrace.audio.common import fourier, halving
from dyetrace.audio.common.batches import BlockBuffer
from dyetrace.audio.common.channels import OPPOSED_CORRELATION
from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled
from dyetrace.interfaces.marker import Mark

HOP_SECONDS = 0.016  # a longer hop would smear the noise around drums and consonants
PERIOD_BATCHES = 3  # at the usual rates each is whole hops, so the carriers' frames can be reused
SPARE_HOPS = 4  # added to a batch, for the frames' overlap, the previous frame and resampling
HIGHEST_MASKER_HZ = 7600


class Shaper:
    """Makes a mark that a sound masks. It works at the sound's sample rate divided by ``factor``."""

    def __init__(self, rate: int, strength: float = 1) -> None:
        self.factor = gcd(halving.factor_for(rate), carrier.PERIOD_SECONDS * rate)
        self.hop = fft.next_fast_len(round(HOP_SECONDS * rate / self.factor), real=True)
        hertz = fft.rfftfreq(2 * self.hop, self.factor / rate)
        self.hertz = hertz[hertz <= HIGHEST_MASKER_HZ]
        self._masking = Masking(self.hertz, strength)
        self._window = frames.sine_window(self.hop)
        hann = self._window**2
        self._scale = np.sqrt(self.hop * hann @ hann)  # makes the bins' powers add up to the mean square
        self._analysis = hann / self._scale

    def white(self, noise: Floats) -> np.ndarray:
        """The spectra of white noise at the lower rate, without the first frame, with power 1 in each bin."""
        spectra = frames.spectra(noise[self.hop :], self._window * (self.hop**0.5 / self._scale))
        return np.ascontiguousarray(spectra[:, : len(self.hertz)])

    def shaped(self, samples: Floats, white: np.ndarray, gains: Floats) -> Floats:
        """`white` noise shaped to what ``samples`` mask, plus their own spectrum times ``gains``.

        ``samples`` span whole hops. The result lacks their first two hops and their last, and ``gains`` has
        a row for each of their frames but the first.
        """
        hops = samples.reshape(len(samples), -1, self.hop * self.factor)
        energies = np.vecdot(hops, hops)
        totals = (energies[:, :-1] + energies[:, 1:]) / (2 * hops.shape[2])
        lowered = halving.lowered(samples, self.factor)
        spectra = frames.spectra(lowered, self._analysis)
        powers = fourier.powers(spectra, len(self.hertz))
        hidden = self._masking.hidden(powers, totals)
        depths = self._masking.depths(np.vecdot(powers[:, 1:], gains**2), totals[:, 1:])
        for channel, polarity in enumerate(_polarities(lowered)):
            parts = spectra[channel, 1:].view(np.float32)
            _replace(parts, gains, depths[channel], white.view(np.float32), hidden[channel], polarity)
        return halving.raised(frames.overlapped(spectra, self._window * self._scale, first=1), self.factor)


def signal(blocks: Iterable[Floats], rate: int, mark: Mark) -> Iterator[tuple[Floats, Floats]]:
    """The samples and the mark to add to them. Neither depends on the sizes of the blocks."""
    shaper, buffer = Shaper(rate, mark.strength), BlockBuffer(blocks)
    hop, factor, length = shaper.hop, shaper.factor, carrier.PERIOD_SECONDS * rate // shaper.factor
    period, hops = carrier.period(mark.key, mark.symbols, length), length // hop // PERIOD_BATCHES
    gains = ripples.cells(mark.key).carrying(mark.symbols).T @ ripples.shapes(shaper.hertz).T
    lead, size = 2 * hop + hop // 2, (hops + SPARE_HOPS) * hop

    @lru_cache(PERIOD_BATCHES)
    def carriers(first: int) -> tuple[np.ndarray, Floats]:
        seconds = (first + hop * np.arange(2, hops + SPARE_HOPS)) * factor / rate
        noise = np.concatenate([period[first : first + size], period[: max(0, first + size - length)]])
        return shaper.white(noise), gains[ripples.columns(seconds)]

    first, origin = -lead, carrier.start(mark.key, mark.symbols, length)
    while True:
        samples = buffer.span(first * factor, (first + size) * factor)
        if (count := min(hops * hop * factor, buffer.reached - (first + lead) * factor)) <= 0:
            return
        shaped = shaper.shaped(samples, *carriers((origin + first) % length))
        yield samples[:, lead * factor :][:, :count], shaped[:, (lead - 2 * hop) * factor :][:, :count]
        first += hops * hop


def _polarities(samples: Floats) -> Floats:
    """The sign of each channel's noise.

    A channel that opposes the first loud one gets inverted noise. Otherwise the sum of the channels would
    cancel the sound and leave the mark alone.
    """
    powers = np.vecdot(samples, samples)
    leader = np.argmax(powers >= powers.max() / 4)  # not the loudest, which would change from batch to batch
    opposed = np.vecdot(samples, samples[leader]) < OPPOSED_CORRELATION * (powers + powers[leader]) / 2
    return np.where(opposed, np.float32(-1), np.float32(1))


@compiled(nogil=True, fastmath=True)
def _replace(
    parts: Floats, gains: Floats, depths: Floats, white: Floats, hidden: Floats, polarity: float
) -> None:
    """Turn a channel's spectra into its mark's. ``parts`` and ``white`` alternate real and imaginary."""
    for frame in range(len(parts)):
        own, noise, depth = parts[frame], white[frame], depths[frame]
        for index in range(gains.shape[1]):
            gain, level = gains[frame, index] * depth, np.sqrt(hidden[frame, index]) * polarity
            own[2 * index] = own[2 * index] * gain + noise[2 * index] * level
            own[2 * index + 1] = own[2 * index + 1] * gain + noise[2 * index + 1] * level
        above = own[2 * gains.shape[1] :]
        for index in range(len(above)):
            above[index] = 0
