"""The likelihood of a leak, for a coalition of which some members are named and the rest are ghosts.

``counts[i]`` is how many of the named hold 1 at position i. Ghosts' symbols are summed out.
"""

import numpy as np

from dyetrace.codes.tardos.strategies import Hypotheses
from dyetrace.core.arrays import Bytes, Floats
from dyetrace.core.kernels import compiled

FACTORS_PER_LOGARITHM = 16  # this many likelihoods can be multiplied without leaving a float's range


@compiled(fastmath=True)
def log_likelihood(model: Hypotheses, hypothesis: int, named: int, counts: Bytes) -> float:
    total = 0.0
    for start in range(0, len(counts), FACTORS_PER_LOGARITHM):
        product = 1.0
        for position in range(start, min(start + FACTORS_PER_LOGARITHM, len(counts))):
            product *= float(_at(model, hypothesis, named, position, counts[position]))
        total += np.log(product)
    return total


@compiled(fastmath=True)
def naming_ratios(model: Hypotheses, hypothesis: int, named: int, counts: Bytes) -> Floats:
    """By what factor each position's likelihood grows if one ghost turns out to hold 0 (row 0) or 1."""
    ratios = np.empty((2, len(counts)), np.float32)
    for position in range(len(counts)):
        zero = _at(model, hypothesis, named + 1, position, counts[position])
        one = _at(model, hypothesis, named + 1, position, counts[position] + 1)
        either = model.ghosts[1, position, 0] * zero + model.ghosts[1, position, 1] * one
        ratios[0, position], ratios[1, position] = zero / either, one / either
    return ratios


@compiled(fastmath=True)
def log_naming_gains(ratios: Floats, codewords: Bytes) -> Floats:
    """For each codeword, the log of the factor by which the likelihood grows if it replaces that ghost."""
    for_zeros, weights = np.log(ratios[0]).sum(), np.log(ratios[1] / ratios[0])
    gains = np.empty(len(codewords))
    for row in range(len(codewords)):
        total = np.float32(0)
        for position in range(len(weights)):
            total += weights[position] * np.float32(codewords[row, position])
        gains[row] = for_zeros + total
    return gains


@compiled(fastmath=True, inline="always")
def _at(model: Hypotheses, hypothesis: int, named: int, position: int, count: int) -> np.float32:
    ghosts = model.sizes[hypothesis] - named
    total = np.float32(0)
    for ones in range(ghosts + 1):
        total += model.ghosts[ghosts, position, ones] * model.likelihoods[hypothesis, position, count + ones]
    return total
