"""The test for a pilot: a pattern that all of a track's copies share, so that it shows with no codeword.

Readers use it to choose among alignments, and the verdict to tell an unmarked file from a damaged copy.
"""

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats

PRESENT_DEVIATIONS = 3.5  # a pilot with a higher score is taken to be there
EXPECTED_DEVIATIONS = 20.0  # how far an intact mark must have stood out, before its absence means anything
LEAST_VARIANCE_QUANTILE = 0.1
FAINTEST_GAIN = 0.15  # less excess power than a mark this faint would give is put down to ill-judged noise


def from_biases(biases: Floats) -> Floats:
    """The pilot of a Tardos code, which is its mean symbol: 2p - 1 at a position with the bias p."""
    return 2 * biases - 1


def score(pilot: Floats, values: Floats, weights: Floats) -> float:
    """The weighted correlation of ``values`` with ``pilot``, as a z-score. The three have one shape.

    The sum is divided by the root of its squared terms, so it needs no estimate of the noise.
    """
    terms = pilot * values * weights
    return float(terms.sum() / (np.sqrt(np.sum(terms**2)) + 1e-12))


def symbol_score(symbols: SoftSymbols, biases: Floats) -> float:
    """The `score` of a whole reading. Each symbol varies by 1 from copy to copy, besides its noise."""
    heard = symbols.without_erasures()
    return score(from_biases(biases[symbols.read]), heard.values, 1 / (1 + heard.variances))


def is_unmarked(symbols: SoftSymbols, biases: Floats) -> bool:
    """Whether a mark would surely show in these symbols, and none does.

    A coalition can cancel the pilot, by siding with its minority. It then leaves more power in the values
    than noise would, so that is looked for too.
    """
    if not symbols.read.any():
        return False
    symbols, pilot = symbols.without_erasures(), from_biases(biases[symbols.read])
    # A few positions that claim to be nearly free of noise must not settle this alone.
    precisions = 1 / np.maximum(symbols.variances, np.quantile(symbols.variances, LEAST_VARIANCE_QUANTILE))
    if pilot**2 @ precisions < EXPECTED_DEVIATIONS**2:
        return False
    excess_power = np.mean(symbols.values**2 * precisions) - 1
    allowance = max(PRESENT_DEVIATIONS * np.sqrt(2 / len(pilot)), FAINTEST_GAIN**2 * np.mean(precisions))
    return bool(
        abs(score(pilot, symbols.values, precisions)) <= PRESENT_DEVIATIONS and excess_power <= allowance
    )
