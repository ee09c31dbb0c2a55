"""The second carrier: fine ripples in the sound's own upper spectrum, which hold the same symbols.

A change of tempo or pitch scrambles the phases of the noise, but leaves magnitudes. Marks already sent out
depend on everything here.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dyetrace.audio.blind.spread.carrier import PERIOD_SECONDS
from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers

COLUMNS = 150  # 80 ms each, which is longer than the splices that a change of tempo makes
COLUMN_SECONDS = PERIOD_SECONDS / COLUMNS
BAND_HZ = 125  # one half is raised and the other lowered, which cancels within each critical band
LOWEST_HZ = 1625
ROUND_BANDS = 9  # their cells hold every symbol once, and the quarter that is left is the pilot
ROUNDS = 5
BANDS = ROUNDS * ROUND_BANDS
HIGHEST_HZ = LOWEST_HZ + BANDS * BAND_HZ
DEPTHS = {1400: 0.055, 2800: 0.128, 5600: 0.18}  # by frequency; the frames smooth about half of it away


@dataclass(frozen=True)
class Cells:
    """Each cell's symbol, or `SYMBOLS` for the pilot, and its sign. Both are shaped (BANDS, COLUMNS)."""

    positions: Integers
    signs: Floats

    def carrying(self, symbols: Floats) -> Floats:
        values: Floats = np.append(symbols, np.float32(1))[self.positions] * self.signs
        return values


@lru_cache(maxsize=8)
def cells(key: bytes) -> Cells:
    count = ROUND_BANDS * COLUMNS
    orders = [keyed.permutation(key, f"spread/1/cells/{index}", count) for index in range(ROUNDS)]
    signs = keyed.signs(key, "spread/1/signs", ROUNDS * count)
    return Cells(np.minimum(orders, SYMBOLS).reshape(BANDS, COLUMNS), signs.reshape(BANDS, COLUMNS))


def shapes(hertz: Floats) -> Floats:
    """The gain of each band's ripple, less 1, shaped (bins, BANDS)."""
    places = (hertz - LOWEST_HZ) / BAND_HZ
    waves = np.sin(2 * np.pi * places) * np.interp(hertz, list(DEPTHS), list(DEPTHS.values()))
    return np.asarray(waves[:, None] * (np.floor(places)[:, None] == np.arange(BANDS)), np.float32)


def columns(seconds: Floats) -> Integers:
    """The column at each time since the start of a period."""
    return np.asarray(seconds // COLUMN_SECONDS % COLUMNS, np.int64)
