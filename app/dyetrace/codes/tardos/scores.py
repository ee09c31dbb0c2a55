"""Decoders that score each recipient alone, and what all decoders have in common."""

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Bits, Bytes, Floats

MOST_NATS_PER_SQUARED_SCORE = 1.25  # a Gaussian tail gives 0.5, and a short code's lighter one up to 1


def symmetric_weights(symbols: SoftSymbols, biases: Floats) -> Floats:
    """`SymmetricScore`'s weights for a whole code, with 0 where nothing was read."""
    weights = np.zeros(len(biases))
    if (read := symbols.read).any():
        weights[read] = SymmetricScore(symbols.without_erasures(), biases[read]).single_weights()
    return weights


def symmetric_score(symbols: SoftSymbols, biases: Floats, codeword: Bits) -> float:
    """One codeword's score, in standard deviations of an innocent's."""
    weights = symmetric_weights(symbols, biases)
    return float(weights @ (codeword - biases) / (np.sqrt(weights**2 @ (biases * (1 - biases))) or 1))


class SymmetricScore:
    """The symmetric score of Skoric, Katzenbeisser and Celik, on soft symbols.

    A recipient scores sum e (x - p) / sqrt(p (1 - p)), where e is the expected sign of the symbol that
    the pirates emitted. Every decoder is given only the positions that were read.
    """

    def __init__(self, symbols: SoftSymbols, biases: Floats) -> None:
        self.symbols, self.biases = symbols, biases

    def single_weights(self) -> Floats:
        """Weights for a first pass over the ledger. They depend on no codeword."""
        weights: Floats = self.symbols.expected_signs() / np.sqrt(self.biases * (1 - self.biases))
        return weights

    def suspicion(self, codewords: Bytes, recipients: int) -> Floats:
        """What ranks the shortlisted codewords. Their single scores break ties."""
        return np.zeros(len(codewords))

    def worth_testing(self, suspicion: Floats, scores: Floats, needed_nats: float) -> Bits:
        """Who might pass a test that needs a tail of exp(-needed_nats). The others are spared it."""
        hopeful: Bits = scores >= np.sqrt(needed_nats / MOST_NATS_PER_SQUARED_SCORE)
        return hopeful

    def test_weights(self, others: Bytes, recipients: int) -> Floats:
        """Weights for the sound test of one codeword, which is not among ``others``."""
        return self.single_weights()


class TardosScore(SymmetricScore):
    """Tardos's original score, which counts only the positions where the pirates emitted 1."""

    def single_weights(self) -> Floats:
        return super().single_weights().clip(min=0)
