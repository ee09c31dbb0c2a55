"""The sound test: the exact chance that an innocent's codeword scores as high as a given one.

An innocent holds 1 at position i with probability p_i, independently of the leak and of every other
codeword. So for any weights w that were chosen without looking at the codeword x, the tail

    P(sum w_i B_i >= sum w_i x_i),  B_i ~ Bernoulli(p_i)

is at most t with probability at most t, whatever the attack and however poor the weights.
"""

import numpy as np

from dyetrace.codes.tardos.decoding import SAFETY_FACTOR
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.core.kernels import compiled

STEPS_PER_SYMBOL = 4  # rounding the weights this finely costs under 1% of a score
SPARE_STEPS = 8192  # short codes can afford finer rounding
ROUNDING_MARGIN = 1 + 1e-9  # the sums have positive terms only, so their relative error is far below this
UNDERFLOW_MARGIN = 1e-280  # more than all the probability that can be lost to underflow


def bound_for(weights: Floats, biases: Floats, codeword: Bits, chances: int) -> float:
    """The chance that an innocent would do as well in any of ``chances`` tests: one for each recipient."""
    used = weights != 0
    return SAFETY_FACTOR * chances * tail(weights[used], biases[used], codeword[used])


def tail(weights: Floats, biases: Floats, codeword: Bits) -> float:
    """The tail above, by exact convolution, for the weights scaled and rounded to integers."""
    sizes = np.abs(weights)
    if not 0 < sizes.sum() < np.inf:
        return 1.0
    costs = np.round(sizes * (STEPS_PER_SYMBOL * len(sizes) + SPARE_STEPS) / sizes.sum()).astype(np.int64)
    # A codeword falls short of the top score by the cost of each position where it holds the other symbol.
    favoured = weights > 0
    shortfall = costs[codeword != favoured].sum()
    chance = _chance_of_at_most(shortfall, costs, np.where(favoured, 1 - biases, biases))
    return min(1.0, float(chance) * ROUNDING_MARGIN + UNDERFLOW_MARGIN)


@compiled(nogil=True)
def _chance_of_at_most(limit: int, costs: Integers, chances: Floats) -> float:
    """P(sum costs_i B_i <= limit), for independent B_i ~ Bernoulli(chances_i)."""
    before, after = np.zeros(limit + 1), np.zeros(limit + 1)
    before[0] = 1.0
    for position, cost in enumerate(costs):
        chance = chances[position]
        for total in range(limit + 1):
            after[total] = before[total] * (1 - chance)
        raised = after[cost:]
        for total in range(len(raised)):
            raised[total] += before[total] * chance
        before, after = after, before
    return float(before.sum())
