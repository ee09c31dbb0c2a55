"""Finding the pilot's four spokes in a spectrum, whatever affine map the picture went through.

A spoke is named by its tip, the frequency of its outermost wave. One map scores every possible tip, and two
tips fix the affine map and with it the other two. A search in four dimensions thus costs one in two.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from dyetrace.arrays import Floats
from dyetrace.image.marks.pilot import FREQUENCIES, RADII, SPOKES, Phasors, waves
from dyetrace.image.marks.tile import TILE_PIXELS
from dyetrace.image.planes import floats

PADDING = 1.5  # so that little of a peak falls between bins
NOISE_BINS = 25  # the side of the square over which the spectrum's level is taken
HALF_POWER = 5.0  # a peak of this many times that level counts half as much as the highest could
TIP_RANGE = (0.08, 0.6)  # in cycles a pixel: from three times the canvas's scale to just over a third of it
TIPS = 1500  # the best, which are tried as part of a turned or stretched picture
PAIRED_TIPS = 100  # the best, which are also tried two by two
MOST_STRETCH = 2.2  # of one axis over the other
TIP_CYCLES = SPOKES * RADII[-1] / TILE_PIXELS
FROM_TIPS = np.linalg.inv(TIP_CYCLES[:2].T)
NUDGES = np.array(list(itertools.product((0, -1, 1), repeat=4))).reshape(-1, 2, 2)
NUDGE_BINS = (0.5, 0.3, 0.15, 0.08)


@dataclass(frozen=True)
class Lattice:
    """A ``matrix`` from the canvas's frequencies to a plane's, right up to a symmetry of the square.

    Its ``score`` is in standard deviations of the score of noise.
    """

    matrix: Floats
    score: float


class Spectrum:
    """The power of a whitened plane at each frequency, over that of the frequencies around it."""

    def __init__(self, plane: Floats) -> None:
        self._plane = plane
        rows, columns = (2 * fft.next_fast_len(round(PADDING * side / 2), real=True) for side in plane.shape)
        self._bins = np.array([columns, rows])
        power = fft.fftshift(np.abs(fft.rfft2(plane, (rows, columns))) ** 2, axes=0)
        self._noise = cv2.blur(power, (NOISE_BINS, NOISE_BINS)) + np.float32(1e-3 * power.mean() + 1e-9)
        self._power = power / self._noise

    def lattices(self) -> list[Lattice]:
        """The best lattice of a picture that was turned, of one that was stretched, and of any other."""
        scores = self._tip_scores()
        tips = self._best_tips(scores)
        across, down = tips.T
        paired = tips[:PAIRED_TIPS]
        first, second = np.triu_indices(len(paired), 1)
        families = [
            (tips, np.c_[-down, across]),
            (np.r_[tips, tips], np.r_[np.c_[-across / 2, 2 * down], np.c_[-2 * across, down / 2]]),
            (paired[first], paired[second]),
        ]
        lattices = []
        for ones, others in families:
            matrices = np.stack([np.r_[ones, ones], np.r_[others, -others]], axis=2) @ FROM_TIPS
            matrices = matrices[_is_plausible(matrices)]
            if len(matrices):
                totals = self._at(scores, TIP_CYCLES @ matrices.mT).sum(axis=1) / len(SPOKES) ** 0.5
                lattices.append(Lattice(matrices[totals.argmax()], float(totals.max())))
        return lattices

    def refined(self, matrix: Floats) -> Floats:
        """The matrix nearby whose waves have the most amplitude."""
        for step in NUDGE_BINS:
            matrices = matrix + (step * NUDGES / self._bins[:, None]) @ FROM_TIPS
            powers = self._at(self._power, FREQUENCIES @ matrices.mT, cv2.INTER_CUBIC)
            matrix = matrices[np.sqrt(1 + powers.clip(0)).sum(axis=1).argmax()]
        return matrix

    def phasors(self, matrix: Floats) -> Phasors:
        """The lattice's waves at the middle of the plane, over the noise around each."""
        frequencies = FREQUENCIES @ matrix.T
        down, across = (
            waves(floats(np.arange(side) - side // 2), -along)
            for side, along in zip(self._plane.shape, frequencies.T[::-1], strict=True)
        )
        sums = ((self._plane @ across.view(np.float32)).view(np.complex64) * down).sum(axis=0)
        noise = self._at(self._noise, frequencies[None])[0]
        phasors: Phasors = np.divide(sums, np.sqrt(noise), out=np.zeros_like(sums), where=noise > 0)
        return phasors

    def _tip_scores(self) -> Floats:
        """For each frequency, how much the spoke that ends there stands out, in standard deviations."""
        peaks = self._power / (self._power + HALF_POWER)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(peaks))
        peaks = (peaks - mean) / np.float32(max(deviation, 1e-6) * len(RADII) ** 0.5)
        width, middle = (int(bins * TIP_RANGE[1]) for bins in self._bins)
        scores = np.zeros((2 * middle, width), np.float32)
        for share in RADII / RADII[-1]:
            inward = np.array([[share, 0, 0], [0, share, len(peaks) // 2 - share * middle]])
            scores += cv2.warpAffine(
                peaks, inward, (width, 2 * middle), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
        return scores

    def _best_tips(self, scores: Floats) -> Floats:
        is_peak = (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8))) & (scores > 1.5)
        rows, columns = np.divmod(np.flatnonzero(is_peak), scores.shape[1])
        tips = np.c_[columns, rows - len(scores) // 2] / self._bins
        order = np.argsort(-scores[rows, columns])
        best: Floats = tips[order[np.hypot(*tips[order].T) > TIP_RANGE[0]][:TIPS]]
        return best

    def _at(self, half: Floats, frequencies: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
        """Values of a map of the right half of the spectrum, at frequencies of (rows, columns, 2)."""
        places = frequencies * np.where(frequencies[..., :1] < 0, -self._bins, self._bins)
        places[..., 1] += len(half) // 2
        return floats(cv2.remap(half, floats(places), None, interpolation))  # type: ignore[call-overload]


def _is_plausible(matrices: Floats) -> Floats:
    areas = np.abs(matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0])
    plausible: Floats = (matrices**2).sum(axis=(1, 2)) < (MOST_STRETCH + 1 / MOST_STRETCH) * areas
    return plausible
