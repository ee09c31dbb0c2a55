"""From cells to symbols: averaging the cells that hold each position, and calibrating their noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.codes import pilot
from dyetrace.core.arrays import Bits, Floats, Integers

SURE_PILOT = 4.0  # a z-score that only a marked copy, rightly aligned, reaches
NOISE_CLASSES = 8
PRIOR_CELLS = 20.0  # the weight of a class's stated precision, in cells, against its measured scatter
RESCALINGS = 3  # it is repeated, since each rescaling changes the means that scatter is measured from
MOST_PROMOTION = 1.5  # the largest factor in one rescaling, so that an exact match keeps a finite precision
OUTLIER_DEVIATIONS = 2.5  # values are clipped this far beyond an intact mark's


@dataclass(frozen=True)
class CellValues:
    """For each cell that was read: its position in the code, the symbol it shows, and how precisely."""

    positions: Integers
    values: Floats
    precisions: Floats

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.precisions for part in parts]),
        )

    def only(self, kept: Bits | slice) -> Self:
        return type(self)(self.positions[kept], self.values[kept], self.precisions[kept])

    @property
    def weights(self) -> Floats:
        """The precisions, given that a symbol also varies by 1 from copy to copy."""
        return self.precisions / (1 + self.precisions)

    def pilot(self, biases: Floats) -> float:
        """The z-score of the pilot in these cells."""
        return pilot.score(pilot.from_biases(biases[self.positions]), self.values, self.weights)

    def sums(self, length: int) -> Floats:
        """The two rows of `SoftSymbols.from_sums`, after calibrating the precisions.

        The cells of one position hold the same value, whatever a coalition made of it, so their scatter
        is noise. Cells are classed by stated precision, and each class is rescaled to its scatter.
        """
        limit = 1 + OUTLIER_DEVIATIONS / np.sqrt(self.precisions)
        values, precisions = self.values.clip(-limit, limit), self.precisions.astype(float)
        order = np.argsort(precisions)
        mass = np.cumsum(np.sqrt(precisions[order]))
        classes = np.empty(len(order), int)
        classes[order] = np.minimum(NOISE_CLASSES * mass / mass[-1], NOISE_CLASSES - 1)
        for _ in range(RESCALINGS):
            totals = np.bincount(self.positions, precisions)[self.positions]
            means = np.bincount(self.positions, precisions * values)[self.positions] / totals
            scatter = np.bincount(classes, precisions * (values - means) ** 2)
            freedom = np.bincount(classes, 1 - precisions / totals)
            precisions *= ((freedom + PRIOR_CELLS) / (scatter + PRIOR_CELLS)).clip(max=MOST_PROMOTION)[
                classes
            ]
        return np.array(
            [np.bincount(self.positions, row, length) for row in (precisions * values, precisions)]
        )
