"""Soft symbols: what a carrier reads from a leak, and all that a decoder gets to see of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.core.arrays import Bits, Floats

CERTAIN_VARIANCE = 0.01  # for symbols that are read outright, such as a bare code's
# No reader means anything beyond these, and within them no decoder's arithmetic overflows.
LEAST_VARIANCE, LARGEST_VARIANCE, LARGEST_VALUE = 1e-6, 1e6, 1e3


@dataclass(frozen=True)
class SoftSymbols:
    """One value and one noise variance for each position of the code.

    An intact mark reads +1 where the codeword holds 1 and -1 where it holds 0; a weakened one reads
    nearer to 0. A position that could not be read has the value 0 and an infinite variance.
    """

    values: Floats
    variances: Floats

    @classmethod
    def from_sums(cls, correlations: Floats, precisions: Floats) -> Self:
        """From the sums, over each position's cells, of pattern * residual / noise and pattern**2 / noise."""
        read = precisions > 0
        variances = np.divide(1, precisions, out=np.full(len(read), np.inf), where=read)
        return cls(correlations * np.where(read, variances, 0), variances)

    @classmethod
    def from_bits(cls, bits: Bits, read: Bits) -> Self:
        """From symbols that were either read outright or not at all."""
        return cls(np.where(read, 2.0 * bits - 1, 0), np.where(read, CERTAIN_VARIANCE, np.inf))

    @classmethod
    def unread(cls, code_length: int) -> Self:
        return cls(np.zeros(code_length), np.full(code_length, np.inf))

    @property
    def read(self) -> Bits:
        """The positions that count. One that a reader left without a usable number is an erasure too."""
        usable: Bits = np.isfinite(self.values) & (self.variances > 0) & (self.variances < LARGEST_VARIANCE)
        return usable

    def bounded(self) -> Self:
        """With every erasure in its usual form, and every other number within what the decoders take."""
        read = self.read
        return type(self)(
            np.where(read, self.values, 0).astype(float).clip(-LARGEST_VALUE, LARGEST_VALUE),
            np.where(read, self.variances, np.inf).astype(float).clip(LEAST_VARIANCE),
        )

    def without_erasures(self) -> Self:
        """The positions that were read, `bounded`."""
        bounded, read = self.bounded(), self.read
        return type(self)(bounded.values[read], bounded.variances[read])

    def placed(self, start: int, code_length: int) -> Self:
        """As the block from ``start`` on of a longer code, of which nothing else was read."""
        margins = start, code_length - start - len(self.values)
        return type(self)(
            np.pad(self.values, margins), np.pad(self.variances, margins, constant_values=np.inf)
        )

    def gain(self) -> float:
        """The size of the symbols that the pirates emitted, from the power that noise does not explain.

        A mark too faint to measure is taken to be as large as the measurement's error. This and
        `expected_signs` are for symbols `without_erasures`.
        """
        precisions = 1 / self.variances
        excess = np.sum(self.values**2 * precisions - 1) / precisions.sum()
        return float(np.sqrt(max(excess, np.sqrt(2 * len(precisions)) / precisions.sum())))

    def expected_signs(self) -> Floats:
        """For each position, the chance that the pirates emitted 1, less the chance that they emitted 0."""
        signs: Floats = np.tanh(self.gain() * self.values / self.variances)
        return signs

    def clarity(self, codeword: Bits) -> float:
        """How far a known codeword stands out of the noise, in standard deviations.

        The noise is what the codeword leaves unexplained, and never less than the variances say. Naming
        one recipient of 1,000 at a bound of 1e-6 takes a clarity of about 10.
        """
        if not self.read.any():
            return 0.0
        precisions = 1 / self.variances[self.read]
        agreement = (self.values * (2.0 * codeword - 1))[self.read]
        gain = np.average(agreement, weights=precisions)
        misfit = max(1.0, np.mean((agreement - gain) ** 2 * precisions))
        return max(0.0, float(gain * np.sqrt(precisions.sum() / misfit)))
