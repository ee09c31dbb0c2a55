"""The keyed noise: thousands of steady spectral lines, each holding one symbol or a part of the pilot.

Marks already sent out depend on everything here.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers

PERIOD_SECONDS = 12  # line n is at n / 12 Hz; whole seconds are whole samples at any rate
LOWEST_LINE = 150 * PERIOD_SECONDS
PILOTS = 320  # in each round: enough to place two seconds of sound
ROUND_LINES = 4 * (SYMBOLS + PILOTS)  # three in four stay empty, so that the spectrum shows the speed
ROUNDS = 16  # up to 7.3 kHz, which survives resampling to 16 kHz
HIGHEST_LINE = LOWEST_LINE + ROUNDS * ROUND_LINES
LOWEST_HZ, HIGHEST_HZ = LOWEST_LINE / PERIOD_SECONDS, HIGHEST_LINE / PERIOD_SECONDS


@dataclass(frozen=True)
class Lines:
    """The numbers of some spectral lines, and their phases as complex numbers.

    Each row is a *round*: a band of 448 Hz.
    """

    numbers: Integers
    phases: np.ndarray


@dataclass(frozen=True)
class Layout:
    """Each round holds every symbol once, so any band of sound holds the whole payload."""

    symbols: Lines
    pilot: Lines


@lru_cache(maxsize=8)
def layout(key: bytes) -> Layout:
    orders = [keyed.permutation(key, f"spread/1/lines/{index}", ROUND_LINES) for index in range(ROUNDS)]
    numbers = np.stack(orders)[:, : SYMBOLS + PILOTS] + LOWEST_LINE + ROUND_LINES * np.arange(ROUNDS)[:, None]
    turns = np.frombuffer(keyed.stream(key, "spread/1/phases", numbers.size), np.uint8) / 256
    phases = np.exp(2j * np.pi * turns).astype(np.complex64).reshape(numbers.shape)
    return Layout(
        Lines(numbers[:, :SYMBOLS], phases[:, :SYMBOLS]), Lines(numbers[:, SYMBOLS:], phases[:, SYMBOLS:])
    )


def period(key: bytes, symbols: Floats, length: int) -> Floats:
    """One period of the noise, ``length`` samples long, with the spectral density of unit white noise."""
    lines, spectrum = layout(key), np.zeros(max(HIGHEST_LINE, length // 2 + 1), np.complex64)
    level = np.float32(np.sqrt(length * ROUND_LINES / (SYMBOLS + PILOTS)))
    spectrum[lines.symbols.numbers] = lines.symbols.phases * symbols * level
    spectrum[lines.pilot.numbers] = lines.pilot.phases * level
    return np.asarray(fft.irfft(spectrum, length))


def start(key: bytes, symbols: Floats, length: int) -> int:
    """The sample of the period at which a file begins. Two marks in one file then have separate pilots."""
    label = f"spread/1/start/{np.packbits(symbols > 0).tobytes().hex()}"
    return int.from_bytes(keyed.stream(key, label, 4)) * length >> 32
