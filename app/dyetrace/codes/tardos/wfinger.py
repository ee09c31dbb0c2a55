"""WFinger: a Metropolis-Hastings sampler over coalitions, as in its paper.

A coalition C has the weight pCoal ** (|C| - 1) times a factor for each position (equations 1 and 2):
1/3 where its members differ; (1 - pu) q where they all hold the symbol read; and pu q where they all
hold the other one. q is the bias towards the symbol that they hold. An unreadable position gives every
coalition the same factor, and is left out. Recipients are ranked by how often the chain holds them.
"""

import numpy as np

from dyetrace.codes.tardos.scores import SymmetricScore
from dyetrace.core.arrays import Bytes, Floats
from dyetrace.core.kernels import compiled

CHANGE_CHANCE = 0.01  # the paper's pu, for which it gives no value
COOPERATION_CHANCE = 0.01  # its pCoal, likewise
BURN_IN_STEPS = 1000
SAMPLED_STEPS = 100_000
LARGEST_COALITION = 10
ADD, REMOVE, REPLACE = range(3)


class WFinger(SymmetricScore):
    """The sampler orders the leads. Its visits prove nothing, so the symmetric score makes the test."""

    def suspicion(self, codewords: Bytes, recipients: int) -> Floats:
        read_one = self.symbols.values > 0
        all_ones = self.biases * np.where(read_one, 1 - CHANGE_CHANCE, CHANGE_CHANCE)
        all_zeros = (1 - self.biases) * np.where(read_one, CHANGE_CHANCE, 1 - CHANGE_CHANCE)
        # Each factor is taken relative to the 1/3 of a position where the members differ.
        log_factors = np.log(3 * np.stack([all_zeros, all_ones])).astype(np.float32)
        return _visits(codewords, log_factors, SAMPLED_STEPS)


@compiled(nogil=True)
def _visits(codewords: Bytes, log_factors: Floats, steps: int) -> Floats:
    np.random.seed(0)
    order = np.random.permutation(len(codewords))  # the coalition is the first `size` of these
    size, counts, proposed = 1, codewords[order[0]].copy(), codewords[0].copy()
    current, nobody = _log_weight(counts, size, log_factors), np.zeros_like(counts)
    visits = np.zeros(len(codewords))
    for step in range(BURN_IN_STEPS + steps):
        move = np.random.randint(3)
        joins, leaves = move != REMOVE, move != ADD
        new_size = size + joins - leaves
        if 1 <= new_size <= LARGEST_COALITION and (size < len(order) or not joins):
            member = np.random.randint(size)
            outsider = np.random.randint(size, len(order)) if joins else size - 1
            joining = codewords[order[outsider]] if joins else nobody
            leaving = codewords[order[member]] if leaves else nobody
            for position in range(len(counts)):
                proposed[position] = counts[position] + joining[position] - leaving[position]
            weight = _log_weight(proposed, new_size, log_factors)
            if np.log(np.random.random()) <= weight - current:
                place = member if leaves else size
                order[place], order[outsider] = order[outsider], order[place]
                size, current, counts, proposed = new_size, weight, proposed, counts
        if step >= BURN_IN_STEPS:
            for held in order[:size]:
                visits[held] += 1
    return visits / steps


@compiled(fastmath=True)
def _log_weight(counts: Bytes, size: int, log_factors: Floats) -> float:
    total = np.float32(0)
    for position in range(len(counts)):
        total += log_factors[0, position] * np.float32(counts[position] == 0)
        total += log_factors[1, position] * np.float32(counts[position] == size)
    return float(total + (size - 1) * np.log(COOPERATION_CHANCE))
