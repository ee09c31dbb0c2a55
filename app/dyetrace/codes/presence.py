"""Whether a leak is free of any mark. This needs no codeword: all copies lean the way of the biases."""

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats

SURE_DEVIATIONS = 20.0  # how far an intact mark must have stood out, before its absence means anything
TRACE_DEVIATIONS = 3.5  # anything beyond this may be what is left of a mark
SUREST_SHARE = 0.1
TRACE_GAIN = 0.15  # less spare power than a mark this faint would give is put down to ill-judged noise


def is_unmarked(symbols: SoftSymbols, biases: Floats) -> bool:
    """Whether a mark would surely show in these symbols, and none does.

    A coalition can cancel the lean, by siding with its minority. It then leaves more power in the values
    than noise would, so that is looked for too.
    """
    if not symbols.read.any():
        return False
    symbols, biases = symbols.without_erasures(), biases[symbols.read]
    # A few positions that claim to be nearly free of noise must not settle this alone.
    variances = np.maximum(symbols.variances, np.quantile(symbols.variances, SUREST_SHARE))
    leaning = 2 * biases - 1
    standardised = symbols.values / np.sqrt(variances)
    expected = leaning / np.sqrt(variances)
    intact = np.linalg.norm(expected)
    if intact < SURE_DEVIATIONS:
        return False
    power = np.mean(standardised**2)
    leans = abs(expected @ standardised) / intact > TRACE_DEVIATIONS * np.sqrt(power)
    allowance = max(TRACE_DEVIATIONS * np.sqrt(2 / len(biases)), TRACE_GAIN**2 * np.mean(1 / variances))
    has_excess = power - 1 > allowance
    return not (leans or has_excess)
