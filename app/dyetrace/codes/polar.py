"""A polar code with list decoding (Arikan 2009; Tal and Vardy 2015). Marks already sent out depend on it."""

from functools import cache

import numpy as np
from numba import njit

from dyetrace.arrays import Bits, Floats, Integers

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
    words = _likeliest(SUREST * np.tanh(log_ratios.astype(np.float64) / 2), carrying, list_size)
    return _transformed(words)[:, carrying]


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


@njit(cache=True, nogil=True, error_model="numpy")
def _likeliest(heard: Floats, carrying: Bits, most: int) -> Bits:
    """Successive cancellation with a list, on *beliefs* P(0) - P(1), which need no logarithms.

    A path's values for the part of ``size`` bits that it is in lie at [size : 2 size] of a row: its beliefs,
    and the word of the finished part before it. A fork copies no rows, but notes for each stage whose to use.
    """
    beliefs, words = np.empty((most, 2 * LENGTH)), np.empty((most, 2 * LENGTH), np.bool_)
    belief_rows, word_rows = np.zeros((STAGES + 1, most), np.int64), np.zeros((STAGES + 1, most), np.int64)
    chances, choices, kept, paths = np.empty(most), np.empty(2 * most), np.empty(most, np.int64), 1
    chances[0] = 1
    for index in range(LENGTH):
        beliefs[0, LENGTH + index] = heard[index]
    for position in range(LENGTH):
        _descend(beliefs, words, belief_rows, position, paths)
        count = 2 * paths if carrying[position] else paths
        for path in range(paths):
            choices[path] = chances[path] * (1 + beliefs[path, 1])
            choices[paths + path] = chances[path] * (1 - beliefs[path, 1])
            kept[path] = path
        if carrying[position]:
            _rank(choices[:count], kept)
            _fork(belief_rows, kept[:count], paths)
            _fork(word_rows, kept[:count], paths)
        _ascend(words, word_rows, position, kept[:count], paths)
        paths, best = min(count, most), 0.0
        for path in range(paths):
            best = max(best, choices[kept[path]])
        for path in range(paths):
            chances[path] = choices[kept[path]] / best
    return words[:paths, LENGTH:]


@njit(cache=True, nogil=True, error_model="numpy")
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


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _rank(choices: Floats, kept: Integers) -> None:
    """Fill ``kept`` with the likeliest choices, in order."""
    for own in range(len(choices)):
        rank = 0
        for other in range(len(choices)):
            rank += (choices[other] > choices[own]) | (choices[other] == choices[own]) & (other < own)
        if rank < len(kept):
            kept[rank] = own


@njit(cache=True, nogil=True)
def _fork(rows: Integers, kept: Integers, paths: int) -> None:
    before = rows.copy()
    for path in range(len(kept)):
        parent = kept[path] % paths
        for stage in range(len(rows)):
            rows[stage, path] = before[stage, parent]
