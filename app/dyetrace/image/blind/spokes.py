"""Finding the pilot's four spokes in a spectrum, whatever affine map the picture went through.

A spoke is named by its tip, the frequency of its outermost wave. One map scores every possible tip, and two
tips fix the affine map and with it the other two. A search in four dimensions thus costs one in two.

A lattice is a matrix from the canvas's frequencies to a plane's. The spokes give it up to a symmetry of the
square. Many lattices are kept as (2, 2, count), since numpy is slow over short rows.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import fft

from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.image.blind.pilot import FREQUENCIES, RADII, SPOKES, Phasors, waves
from dyetrace.image.blind.tile import TILE_PIXELS
from dyetrace.image.common.planes import floats

NOISE_BINS = 25  # the side of the square over which the spectrum's level is taken
HALF_POWER = 5.0  # a peak of this many times that level counts half as much as the highest could
TIP_RANGE = (0.08, 0.6)  # in cycles a pixel: from nearly three times the canvas's scale to a third of it
LEAST_TIP_SCORE = 1.5
TIPS = 1500  # the best, which are tried as part of a turned or stretched picture
PAIRED_TIPS = 100  # the best, which are also tried two by two
MOST_STRETCH = 2.2  # of one axis over the other
TIP_FREQUENCIES = SPOKES * RADII[-1] / TILE_PIXELS
FROM_TIPS = np.linalg.inv(TIP_FREQUENCIES[:2].T)
NUDGES = FROM_TIPS.T @ np.array(list(itertools.product((0, -1, 1), repeat=4))).T.reshape(2, 2, -1)
PAIRS = np.array(np.triu_indices(PAIRED_TIPS, 1))
NUDGE_BINS = (0.7, 0.5, 0.3, 0.15, 0.08)


@dataclass(frozen=True)
class Tips:
    """For each frequency of a half spectrum, how much the spoke that ends there stands out from noise.

    ``scores`` are in standard deviations, and ``bins`` is the number to a cycle a pixel, across and down.
    """

    scores: Floats
    bins: Integers

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """The tips of several planes of one size, taken together."""
        return cls(np.sum([part.scores for part in parts], axis=0) / len(parts) ** 0.5, parts[0].bins)

    def score(self, lattices: Floats) -> Floats:
        """The four spokes of each lattice together, in standard deviations."""
        spokes = _at(self.scores, TIP_FREQUENCIES, lattices, self.bins)
        return floats(spokes.sum(axis=0) / len(SPOKES) ** 0.5)

    def lattices(self) -> list[Floats]:
        """The best lattice of a picture that was turned, of one that was stretched, and of any other."""
        tips = self._best()
        across, down = tips
        first, second = PAIRS.compress(PAIRS[1] < len(across), axis=1)
        # Each family pairs tips with those of the spokes that were at right angles to them.
        families: list[tuple[Floats, Floats]] = [
            (tips, floats([-down, across])),
            (np.tile(tips, 2), np.hstack([[-across / 2, 2 * down], [-2 * across, down / 2]])),
            (tips[:, first], tips[:, second]),
        ]
        best = []
        for ones, others in families:
            pairs = np.stack([np.tile(ones, 2), np.hstack([others, -others])], axis=1)
            lattices = floats(FROM_TIPS.T) @ pairs
            if (lattices := lattices.compress(_is_plausible(lattices), axis=2)).size:
                best.append(lattices[..., self.score(lattices).argmax()].astype(float))
        return best

    def _best(self) -> Floats:
        """As (2, count)."""
        highest = cv2.dilate(self.scores, np.ones((3, 3), np.uint8))
        peaks = np.flatnonzero((self.scores >= highest) & (self.scores > LEAST_TIP_SCORE))
        rows, columns = np.divmod(peaks[np.argsort(-self.scores.take(peaks))], self.scores.shape[1])
        tips = floats([columns, rows - len(self.scores) // 2] / self.bins[:, None])
        return tips.compress(np.hypot(*tips) > TIP_RANGE[0], axis=1)[:, :TIPS]


class Spectrum:
    """The power of a whitened plane at each frequency, divided by the mean of its neighbours."""

    def __init__(self, plane: Floats, padding: float) -> None:
        self._plane = plane
        rows, columns = (2 * fft.next_fast_len(round(padding * side / 2), real=True) for side in plane.shape)
        self._bins = np.array([columns, rows])
        spectrum = fft.fft(fft.rfft(plane, columns), rows, axis=0, overwrite_x=True)
        self._power = fft.fftshift(np.abs(spectrum), axes=0)
        self._power *= self._power
        self._noise = floats(cv2.blur(self._power, (NOISE_BINS, NOISE_BINS)))
        self._noise += 1e-3 * cv2.mean(self._power)[0] + 1e-9
        self._power /= self._noise
        self.tips = self._tips()

    def refined(self, lattice: Floats) -> Floats:
        """The lattice nearby whose waves have the most amplitude."""
        for step in NUDGE_BINS:
            lattices = lattice[..., None] + step * NUDGES / self._bins[:, None, None]
            powers = _at(self._power, FREQUENCIES, lattices, self._bins, cv2.INTER_CUBIC)
            lattice = lattices[..., np.sqrt(1 + powers.clip(0)).sum(axis=0).argmax()]
        return lattice

    def phasors(self, lattice: Floats) -> Phasors:
        """The complex amplitudes of the lattice's waves at the plane's centre, relative to the noise."""
        frequencies = FREQUENCIES @ lattice.T
        down, across = (
            waves(floats(np.arange(side) - side // 2), -along)
            for side, along in zip(self._plane.shape, frequencies.T[::-1], strict=True)
        )
        sums = ((self._plane @ across.view(np.float32)).view(np.complex64) * down).sum(axis=0)
        noise = _at(self._noise, FREQUENCIES, lattice, self._bins)[:, 0]
        phasors: Phasors = np.divide(sums, np.sqrt(noise), out=np.zeros_like(sums), where=noise > 0)
        return phasors

    def _tips(self) -> Tips:
        peaks = self._power / (self._power + HALF_POWER)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(peaks))
        peaks -= mean
        peaks /= max(deviation, 1e-6) * len(RADII) ** 0.5
        width, middle = (int(bins * TIP_RANGE[1]) for bins in self._bins)
        scores = np.zeros((2 * middle, width), np.float32)
        for share in RADII / RADII[-1]:
            inward = np.array([[share, 0, 0], [0, share, len(peaks) // 2 - share * middle]])
            scores += cv2.warpAffine(
                peaks, inward, (width, 2 * middle), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
        return Tips(scores, self._bins)


def _at(
    half: Floats, frequencies: Floats, lattices: Floats, bins: Integers, interpolation: int = cv2.INTER_LINEAR
) -> Floats:
    """Sample a map of the right half of a spectrum, as (frequencies, lattices). It is 0 out of range."""
    across, down = floats(frequencies) @ floats(lattices.reshape(2, 2, -1) * floats(bins)[:, None, None])
    down *= np.copysign(np.float32(1), across)
    return floats(cv2.remap(half, np.abs(across), down + len(half) // 2, interpolation))


def _is_plausible(lattices: Floats) -> Bits:
    areas = np.abs(lattices[0, 0] * lattices[1, 1] - lattices[0, 1] * lattices[1, 0])
    plausible: Bits = (lattices**2).sum(axis=(0, 1)) < (MOST_STRETCH + 1 / MOST_STRETCH) * areas
    return plausible
