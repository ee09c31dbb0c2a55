"""A polar code with list decoding (Arikan 2009; Tal and Vardy 2015). Marks already sent out depend on it."""

from functools import cache

import numpy as np

from dyetrace.arrays import Bits, Floats, Integers

LENGTH = 1024
# A position's reliability is the sum of these over the set bits of its index: 1000 * 1.16**bit, rounded.
BIT_WEIGHTS = (1000, 1160, 1346, 1561, 1811, 2100, 2436, 2826, 3278, 3803)
SUREST_SIGN = np.float32(1 - 1e-6)  # keeps the inverse of tanh finite


def encode(message: Bits) -> Bits:
    word = np.zeros(LENGTH, bool)
    word[_carrying(len(message))] = message
    return _transformed(word)


def decode(log_ratios: Floats, message_bits: int, list_size: int) -> Bits:
    """The likeliest messages, best first, one to a row. ``log_ratios`` are log P(0) / P(1) for each bit."""
    carrying = _carrying(message_bits)
    words, _, costs = _paths(log_ratios[None].astype(np.float32), carrying, np.zeros(1), list_size)
    return _transformed(words[np.argsort(costs)])[:, carrying]


@cache
def _carrying(message_bits: int) -> Bits:
    """The most reliable positions, which hold the message. The others hold 0."""
    bits = np.arange(LENGTH)[:, None] >> np.arange(len(BIT_WEIGHTS)) & 1
    return np.isin(np.arange(LENGTH), np.argsort(bits @ BIT_WEIGHTS, kind="stable")[-message_bits:])


def _transformed(words: Bits) -> Bits:
    """The polar transform along the last axis. It is its own inverse."""
    result = words.copy()
    for stage in range(len(BIT_WEIGHTS)):
        pairs = result.reshape(-1, 2, 2**stage)
        pairs[:, 0] ^= pairs[:, 1]
    return result


def _paths(ratios: Floats, carrying: Bits, costs: Floats, most: int) -> tuple[Bits, Integers, Floats]:
    """Extend each path, a row of ``ratios``, over a part of the code.

    Gives the survivors' words, the rows that they grew from, and their costs.
    """
    paths, length = ratios.shape
    if not carrying[:-1].any():  # the word is all zeros or, if its last position carries a bit, all ones
        as_zeros = costs + np.logaddexp(0, -ratios).sum(axis=1)
        choices = np.concatenate([as_zeros, as_zeros + ratios.sum(axis=1)]) if carrying[-1] else as_zeros
        kept = np.argsort(choices)[:most]
        return np.repeat(kept[:, None] >= paths, length, axis=1), kept % paths, choices[kept]
    half = length // 2
    signs = np.tanh(ratios / 2)
    parities = 2 * np.arctanh(signs[:, :half] * signs[:, half:] * SUREST_SIGN)
    left, origins, costs = _paths(parities, carrying[:half], costs, most)
    first, second = ratios[origins, :half], ratios[origins, half:]
    right, parents, costs = _paths(second + np.where(left, -first, first), carrying[half:], costs, most)
    return np.concatenate([left[parents] ^ right, right], axis=1), origins[parents], costs
