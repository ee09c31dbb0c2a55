"""Finding the speed at which a mark plays, to a few parts in a million.

A change of speed slides the lines along a logarithmic axis, so one correlation of the power spectrum with
their places weighs every speed, whatever the payload and the delay. The pilot then tests the best few.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from dyetrace.audio.blind.spread import carrier, pilot
from dyetrace.audio.blind.spread.estimate import PERIOD
from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.common.fourier import powers
from dyetrace.audio.common.waveform import RATE
from dyetrace.core.arrays import Floats

SLOWEST, FASTEST = 0.79, 1.27
MOST_DRIFT = 1.1e-3  # the difference between two clocks, or between film and NTSC video
DRIFT_ROUNDS = 8  # the lower half of the band needs half as many speeds, each at half the cost
LOWEST_COMB_HZ = 900  # lower lines are few, and would make the logarithmic axis twice as long
LEVEL_HZ = 20
MOST_LEVELS = 6  # a bin with more than so many times the local level is a steady tone of the host
CANDIDATES = 32
CLIP_CANDIDATES = 128  # for a short clip, whose lines are fainter and which cannot be tried in parts
LEAST_POWER = 19  # of the pilot's peak; noise reaches it in one search of five


def find(estimate: Floats, layout: carrier.Layout) -> Iterator[float]:
    """Speeds at which the pilot shows: in the whole estimate, and then in each period's length of it."""
    whole = Spectrum(estimate, layout)
    yield from whole.confirmed(whole.likely_speeds(CANDIDATES))
    # The pilot alone finds a mark that is too faint for the power spectrum, but only near a known speed.
    steps = int(MOST_DRIFT / (step := whole.step * carrier.ROUNDS / DRIFT_ROUNDS))
    yield from whole.confirmed(1 + step * np.arange(-steps, steps + 1), DRIFT_ROUNDS)
    if (count := round(len(estimate) / PERIOD)) > 1:
        for part in (Spectrum(samples, layout) for samples in np.array_split(estimate, count)):
            yield from part.confirmed(part.likely_speeds(CANDIDATES))
    else:
        yield from whole.confirmed(whole.likely_speeds(CLIP_CANDIDATES))


class Spectrum:
    """One fine spectrum of an estimate, in which the lines can be looked up at any speed."""

    def __init__(self, estimate: Floats, layout: carrier.Layout) -> None:
        size = fft.next_fast_len(2 * len(estimate), real=True)
        # With time counted from the middle, the phase changes little from one bin to the next.
        self._values = fft.rfft(np.roll(np.pad(estimate, (0, size - len(estimate))), -(len(estimate) // 2)))
        self._values[-1] = 0  # stands for the lines that a high speed has pushed out of the band
        self._bins_to_a_line = size / PERIOD
        self._layout = layout
        self.step = RATE / len(estimate) / carrier.HIGHEST_HZ
        """The change of speed that shifts the highest line's phase by one cycle over the estimate."""

    def likely_speeds(self, count: int) -> Floats:
        """The ``count`` speeds at which the mark's lines coincide with the most power."""
        step, lowest = self.step / 2, LOWEST_COMB_HZ * carrier.PERIOD_SECONDS
        numbers = np.append(self._layout.symbols.numbers, self._layout.pilot.numbers)
        places = np.rint(np.log(numbers[numbers >= lowest] / lowest) / step).astype(int)
        comb = np.bincount(places).astype(np.float32)
        speeds = np.exp(np.arange(np.log(SLOWEST), np.log(FASTEST), step))
        axis = lowest * SLOWEST * np.exp(step * np.arange(len(comb) + len(speeds) - 1))
        excess = self._excess().take((axis * self._bins_to_a_line + 0.5).astype(int), mode="clip")
        size = fft.next_fast_len(len(excess), real=True)
        scores = fft.irfft(fft.rfft(excess, size) * fft.rfft(comb, size).conj(), size)[: len(speeds)]
        return np.asarray(speeds[np.argpartition(-scores, min(count, len(scores) - 1))[:count]])

    def confirmed(self, speeds: Floats, rounds: int = carrier.ROUNDS) -> Iterator[float]:
        """The best of ``speeds``, measured closely, if the pilot shows at it."""
        peaks = self._peaks(speeds, rounds)
        if peaks.max() >= LEAST_POWER:
            around = speeds[peaks.argmax()] * (1 + self.step * np.linspace(-1, 1, 17))
            yield float(around[self._peaks(around, carrier.ROUNDS).argmax()])

    def _excess(self) -> Floats:
        """Each bin's power over the level around it, less the mean of that."""
        width = round(LEVEL_HZ * carrier.PERIOD_SECONDS * self._bins_to_a_line)
        bands = np.pad(powers(self._values), (0, width - len(self._values) % width)).reshape(-1, width)
        bands = np.minimum(bands / (bands.mean(axis=1, keepdims=True) + FAINTEST), MOST_LEVELS)
        excess: Floats = bands - bands.mean(axis=1, keepdims=True)
        excess[-1] = 0
        return excess.ravel()

    def _peaks(self, speeds: Floats, rounds: int) -> Floats:
        lines = self._layout.pilot
        bins = self._bins_to_a_line * lines.numbers[:rounds]
        received = (self._values.take((speed * bins + 0.5).astype(int), mode="clip") for speed in speeds)
        return np.array([powers(pilot.response(values, lines)).max() for values in received])
