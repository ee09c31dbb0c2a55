"""What is quantised, and to which values. Marks already sent out depend on everything here.

A *contrast* is how much more one band's level falls than its partner's, from the first half of a frame to
the second. An equaliser moves both halves alike and a compressor both bands, so neither changes it.
With one quantiser step as a full circle, and less a keyed dither, it is an angle. The mark moves that angle
to ±`SYMBOL_ANGLE`. Its cosine is then a pilot that shows where the mark lies, and its sine is the symbol.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from dyetrace.audio.blind.wavelet.packets import BANDS
from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers

PAIRS = BANDS // 2
GROUP_BANDS = 4  # partners are this near each other, so that noise tends to hit both or neither
PERIOD_FRAMES = SYMBOLS  # the dither repeats after 131 s
STEP_NEPERS = (1.0, 1.4)  # the key picks each pair's quantiser step from this range
SYMBOL_ANGLE = np.radians(62)  # leaves just enough pilot to find the faintest mark that can be decoded
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Lattice:
    """One key's ``partners`` (2, PAIRS), ``steps`` (PAIRS, 1) and ``dither`` (PAIRS, PERIOD_FRAMES)."""

    partners: Integers
    steps: Floats
    dither: Floats

    @classmethod
    @lru_cache(maxsize=8)
    def of(cls, key: bytes) -> "Lattice":
        order = keyed.permutation(key, "wavelet/1/partners", BANDS)
        partners = order[np.argsort(order // GROUP_BANDS, kind="stable")].reshape(PAIRS, 2).T
        steps = np.linspace(*STEP_NEPERS, PAIRS, dtype=np.float32)
        dither = np.frombuffer(keyed.stream(key, "wavelet/1/dither", PAIRS * PERIOD_FRAMES), np.uint8)
        return cls(
            partners,
            steps[keyed.permutation(key, "wavelet/1/steps", PAIRS), None],
            dither.reshape(PAIRS, -1) * np.float32(2 * np.pi / 256),
        )

    @cached_property
    def dither_spectra(self) -> np.ndarray:
        """The spectra of the dither as phasors, which a search correlates with."""
        return np.asarray(fft.fft(np.exp(1j * self.dither)))

    def angles(self, early: Floats, late: Floats) -> Floats:
        """The contrasts in radians, (PAIRS, frames), from the energies (BANDS, frames) of the two halves."""
        falls = np.log(early / late) / 2
        angles: Floats = (falls[self.partners[0]] - falls[self.partners[1]]) * (2 * np.pi / self.steps)
        return angles

    def dither_at(self, frames: Integers) -> Floats:
        return self.dither[:, frames % PERIOD_FRAMES]


def positions(frames: Integers) -> Integers:
    """Which symbol each contrast holds, (PAIRS, frames). Any few neighbouring pairs cover the code evenly."""
    starts = (np.arange(PAIRS) * GOLDEN_RATIO * SYMBOLS).astype(np.int64)
    return (starts[:, None] + frames) % SYMBOLS
