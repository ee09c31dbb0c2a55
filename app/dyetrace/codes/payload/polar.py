"""A polar code with list decoding (Arikan 2009; Tal and Vardy 2015). Marks already sent out depend on it."""

from functools import cache

import numpy as np

from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.core.kernels import compiled

LENGTH = 1024
# A position's reliability is the sum of these over the set bits of its index: 1000 * 1.16**bit, rounded.
BIT_WEIGHTS = (1000, 1160, 1346, 1561, 1811, 2100, 2436, 2826, 3278, 3803)
STAGES = len(BIT_WEIGHTS)
SUREST = 1 - 1e-12  # a belief stays short of certainty, so that two can disagree


def encode(message: Bits) -> Bits:
    word = np.zeros(LENGTH, bool)
    word[_carrying(len(message))] = message
    return _transformed(word)


def decode(log_ratios: Floats, message_bits: int, list_size: int) -> Bits:
    """The likeliest messages, best first, one to a row. ``log_ratios`` are log P(0) / P(1) for each bit."""
    carrying = _carrying(message_bits)
    beliefs, words = np.empty((list_size, 2 * LENGTH)), np.empty((list_size, 2 * LENGTH), bool)
    beliefs[0, LENGTH:] = SUREST * np.tanh(log_ratios.astype(np.float64) / 2)
    paths = _follow(beliefs, words, np.zeros((2 * (STAGES + 1), list_size), np.int64), carrying)
    return _transformed(words[:paths, LENGTH:])[:, carrying]


@cache
def _carrying(message_bits: int) -> Bits:
    """The most reliable positions, which hold the message. The others hold 0."""
    bits = np.arange(LENGTH)[:, None] >> np.arange(STAGES) & 1
    return np.isin(np.arange(LENGTH), np.argsort(bits @ BIT_WEIGHTS, kind="stable")[-message_bits:])


def _transformed(words: Bits) -> Bits:
    """The polar transform along the last axis. It is its own inverse."""
    result = words.copy()
    for stage in range(STAGES):
        pairs = result.reshape(-1, 2, 2**stage)
        pairs[:, 0] ^= pairs[:, 1]
    return result


@compiled(nogil=True, error_model="numpy")
def _follow(beliefs: Floats, words: Bits, rows: Integers, carrying: Bits) -> int:
    """Successive cancellation with a list, on *beliefs* P(0) - P(1), which need no logarithms.

    A path's values for the part of ``size`` bits that it is in lie at [size : 2 size] of a row: its beliefs,
    and the word of the finished part before it. A fork copies neither, but ``rows`` notes for each stage
    whose to use. Gives the number of paths at the end.
    """
    belief_rows, word_rows, most = rows[: STAGES + 1], rows[STAGES + 1 :], len(beliefs)
    chances, choices, kept = np.empty(most), np.empty(2 * most), np.empty(most, np.int64)
    chances[0], paths = 1, int(np.int64(1))  # a literal 1 would have every step compiled twice
    for position in range(LENGTH):
        _descend(beliefs, words, belief_rows, position, paths)
        count = 2 * paths if carrying[position] else paths
        for path in range(paths):
            choices[path] = chances[path] * (1 + beliefs[path, 1])
            choices[paths + path] = chances[path] * (1 - beliefs[path, 1])
            kept[path] = path
        if carrying[position]:
            _rank(choices[:count], kept)
            _fork(rows, kept[:count], paths)
        _ascend(words, word_rows, position, kept[:count], paths)
        paths, best = min(count, most), 0.0
        for path in range(paths):
            best = max(best, choices[kept[path]])
        for path in range(paths):
            chances[path] = choices[kept[path]] / best
    return paths


@compiled(nogil=True, error_model="numpy")
def _descend(beliefs: Floats, words: Bits, rows: Integers, position: int, paths: int) -> None:
    """Work out the beliefs of each part that begins at ``position``, down to that bit's own."""
    for stage in range(STAGES - 1, -1, -1):
        size = 1 << stage
        for path in range(0 if position % size else paths):
            row, rows[stage, path] = rows[stage + 1, path], path
            for index in range(size, 2 * size):
                first, second = beliefs[row, size + index], beliefs[row, 2 * size + index]
                if position & size:
                    first *= 1 - 2 * words[path, index]
                    beliefs[path, index] = SUREST * (first + second) / (1 + first * second)
                else:
                    beliefs[path, index] = first * second


@compiled(nogil=True)
def _ascend(words: Bits, rows: Integers, position: int, kept: Integers, paths: int) -> None:
    """Encode the largest part that ends at ``position``, for each choice that was kept."""
    top = 0
    while position >> top & 1:
        top += 1
    end = 2 << top
    for path in range(len(kept)):
        words[path, end - 1], rows[top, path] = kept[path] >= paths, path
        for stage in range(top):
            size, row = 1 << stage, rows[stage, path]
            for at in range(size):
                words[path, end - 2 * size + at] = words[row, size + at] ^ words[path, end - size + at]


@compiled(nogil=True)
def _rank(choices: Floats, kept: Integers) -> None:
    """Fill ``kept`` with the likeliest choices, in order."""
    for own in range(len(choices)):
        rank = 0
        for other in range(len(choices)):
            rank += (choices[other] > choices[own]) | (choices[other] == choices[own]) & (other < own)
        if rank < len(kept):
            kept[rank] = own


@compiled(nogil=True)
def _fork(rows: Integers, kept: Integers, paths: int) -> None:
    before = np.empty(paths, np.int64)
    for stage in range(len(rows)):
        for path in range(paths):
            before[path] = rows[stage, path]
        for path in range(len(kept)):
            rows[stage, path] = before[kept[path] - paths * (kept[path] >= paths)]
