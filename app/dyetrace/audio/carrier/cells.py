"""The copy carrier's layout: a grid of cells in time and frequency, and the symbol that each one holds.

Copies already sent out depend on everything here.
"""

import math
from functools import lru_cache

import numpy as np

from dyetrace.codes.tardos import code
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.interfaces.embedding import EmbeddingParameters

COLUMN_SECONDS = 0.096  # outlasts a room's early echoes
BAND_HZ = 62.5
LOWEST_HZ = 117.1875  # puts every band's edges midway between two of the reader's bins
BANDS = 118  # up to 7.5 kHz, which survives resampling to 16 kHz
CENTRES_HZ = LOWEST_HZ + BAND_HZ * (np.arange(BANDS) + 0.5)
CROSSOVER_HZ = 35.0  # the fade from one band to the next; a sharper edge would ring through the frame

BAND_BINS = 10
BIN_HZ = BAND_HZ / BAND_BINS
FIRST_BIN = math.ceil((CENTRES_HZ[0] - BAND_HZ) / BIN_HZ)
BINS = FIRST_BIN + (BANDS + 1) * BAND_BINS
_PAST_EDGE = (BIN_HZ * (FIRST_BIN + np.arange(BAND_BINS)) - LOWEST_HZ) / CROSSOVER_HZ
RISE = (0.5 + np.sin(np.pi * _PAST_EDGE.clip(-0.5, 0.5)) / 2).astype(np.float32)
"""For each bin between two bands' centres, the share that belongs to the upper band."""
_SHARES = np.stack([RISE, 1 - RISE], axis=1) / BAND_BINS


def count(seconds: float, rate: int) -> int:
    """How many cells a recording has."""
    return int(seconds / COLUMN_SECONDS) * int(np.sum(rate / 2 > CENTRES_HZ))


def code_length(seconds: float, rate: int, assembled: bool) -> int:
    columns = int(seconds / COLUMN_SECONDS)
    return code.suitable_length(columns * code.CELLS_PER_SYMBOL if assembled else count(seconds, rate))


def band_means(values: Floats) -> Floats:
    """The mean of each band's bins: from (columns, BINS) to (columns, BANDS)."""
    sums = (values[:, FIRST_BIN:].reshape(-1, BAND_BINS) @ _SHARES).reshape(len(values), -1, 2)
    means: Floats = sums[:, :-1, 0] + sums[:, 1:, 1]
    return means


def layout(parameters: EmbeddingParameters, first: int, columns: int) -> tuple[Integers, Floats]:
    """Each cell's position in the code and its sign, both shaped (columns, BANDS).

    Cells are numbered band by band within a column. Each run of one code length is a *round*, which holds
    every position once, in an order and with signs of its own.

    An assembled carrier has the same signs, but all cells of a column hold one position: the columns spell
    the code in order, again and again.
    """
    length = parameters.code_length
    start, stop = first * BANDS, (first + columns) * BANDS
    rounds = [_round(parameters.key, length, index) for index in range(start // length, stop // length + 1)]
    wanted = slice(start % length, start % length + stop - start)
    positions, signs = (
        np.concatenate(parts)[wanted].reshape(-1, BANDS) for parts in zip(*rounds, strict=True)
    )
    if parameters.assembled:
        positions = (np.arange(first, first + columns) % length).repeat(BANDS).reshape(-1, BANDS)
    return positions, signs


@lru_cache(maxsize=64)
def _round(key: bytes, length: int, index: int) -> tuple[Integers, Floats]:
    return (
        keyed.permutation(key, f"audio/1/order/{index}", length),
        keyed.signs(key, f"audio/1/signs/{index}", length),
    )
