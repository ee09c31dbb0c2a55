"""Testing whether two parts of a leak come from the same copy, without any codeword.

A copy's symbols are the pilot m, which all copies share, plus a deviation of variance 1 - m² that is its own.
Two parts of one copy have the same deviations, and parts of two copies have unrelated ones. A blend of c
copies, such as their average, keeps 1/c of that variance.

Two copies that were damaged alike also share their noise, cell by cell. So the columns are divided into two
halves, and each half is only ever compared with the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.codes import pilot
from dyetrace.core.arrays import Floats, Integers
from dyetrace.interfaces.embedding import EmbeddingParameters

SAME_SHARE = 0.5  # of the correlation within one copy: midway between the same copy and another
TINY = 1e-12


@dataclass(frozen=True)
class Profile:
    """Some segments' weighted values and their weights, summed by position: (2, halves, code length)."""

    parameters: EmbeddingParameters
    sums: Floats

    @classmethod
    def of(cls, segments: Sequence[AlignedSegment], parameters: EmbeddingParameters) -> Self:
        sums = np.zeros((2, 2 * parameters.code_length))
        for segment in segments:
            slots, weights = _slots(segment, parameters).ravel(), segment.cell_values.weights.ravel()
            for row, terms in zip(sums, (weights * segment.cell_values.values.ravel(), weights), strict=True):
                row += np.bincount(slots, terms, len(row))
        return cls(parameters, sums.reshape(2, 2, -1))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.parameters, self.sums + other.sums)

    @cached_property
    def pilot_score(self) -> float:
        values, weights = self.sums.sum(axis=1)
        return pilot.score(pilot.from_biases(self.parameters.biases), values, 1 / (1 + weights))

    def likeness(self, other: Self, share: float = SAME_SHARE) -> float:
        """A z-score that is positive if the two correlate by more than ``share`` of what one copy would.

        It is near 0 if they are too short, too noisy or unmarked. A profile may be compared with itself.
        """
        terms = np.sum(self._pattern(share) * other._shrunk[0], axis=0)
        return float(terms.sum() / (np.linalg.norm(terms) + TINY))

    def column_likeness(self, segment: AlignedSegment) -> Floats:
        """For each column of the segment, an unscaled score with the sign of its `likeness`."""
        pattern = self._pattern(SAME_SHARE).take(_slots(segment, self.parameters))
        return np.asarray(np.vecdot(pattern, segment.cell_values.weights * segment.cell_values.values))

    @cached_property
    def _shrunk(self) -> Floats:
        """The sums, scaled so that no position weighs more than 1."""
        return np.asarray(self.sums / (1 + self.sums[1]))

    @cached_property
    def _parts(self) -> tuple[Floats, Floats]:
        """Its deviations, and the pilot scaled to correlate with the same copy as much as they do."""
        (values, weights), means = self._shrunk, pilot.from_biases(self.parameters.biases)
        pilot_power = np.sum(weights * means**2) + TINY
        shown = max(0, np.sum(values * means) / pilot_power) * weights * means
        return values - shown, shown * (weights.sum() / pilot_power - 1)

    def _pattern(self, share: float) -> Floats:
        """What each half of the other part is correlated with. The pilot's term cancels that part's gain."""
        deviations, scaled_pilot = self._parts
        return (deviations - share * scaled_pilot)[::-1]


def _slots(segment: AlignedSegment, parameters: EmbeddingParameters) -> Integers:
    """Each cell's position, plus the code length in the second half.

    Columns alternate between the halves. In an assembled copy a position recurs only after a whole code, so
    whole codes alternate.
    """
    length = parameters.code_length
    halves = np.array(segment.columns) // (length if parameters.assembled else 1) % 2
    return np.asarray(segment.cell_values.positions + length * halves[:, None])
