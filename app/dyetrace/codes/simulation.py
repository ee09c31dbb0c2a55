"""Simulated ledgers and coalitions, for tests and benchmarks. Nothing secret may come from here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from dyetrace.arrays import Bytes, Floats, Integers
from dyetrace.codes.accuse import decode
from dyetrace.codes.decoding import DEFAULT_BOUND, Decoder, Decoding
from dyetrace.codes.soft import CERTAIN_VARIANCE, SoftSymbols
from dyetrace.codes.tardos import draw_biases, draw_codewords

Attack = Callable[[Integers, int, Generator], Floats]
"""From how many members hold 1 at each position, and their number, to the level emitted: -1 to 1."""


def _vote(chance_of_one: Callable[[Integers, int], Floats]) -> Attack:
    def attack(ones: Integers, size: int, rng: Generator) -> Floats:
        chances = np.select([ones == 0, ones == size], [0, 1], chance_of_one(ones, size))
        return np.where(rng.random(len(ones)) < chances, 1.0, -1.0)

    return attack


ATTACKS: dict[str, Attack] = {
    "interleaving": _vote(lambda ones, size: ones / size),
    "random": _vote(lambda ones, size: np.full(len(ones), 0.5)),
    "majority": _vote(lambda ones, size: (1 + np.sign(2 * ones - size)) / 2),
    "minority": _vote(lambda ones, size: (1 - np.sign(2 * ones - size)) / 2),
    "parity": _vote(lambda ones, size: ones % 2 * 1.0),
    "average": lambda ones, size, rng: 2 * ones / size - 1,
}


@dataclass(frozen=True)
class Case:
    """A ledger, and the leak of a coalition out of it."""

    biases: Floats
    codewords: Bytes
    guilty: frozenset[int]
    symbols: SoftSymbols

    def decode(self, decoder: Decoder, bound: float = DEFAULT_BOUND) -> Decoding:
        return decode(self.symbols, self.biases, [self.codewords], decoder=decoder, bound=bound)


def simulate(
    rng: Generator,
    *,
    length: int,
    recipients: int,
    colluders: int,
    attack: str = "interleaving",
    erasures: float = 0,
    flips: float = 0,
    snr_db: float | None = None,
) -> Case:
    """``erasures`` and ``flips`` are shares of the code. Without ``snr_db``, symbols are read outright."""
    biases = draw_biases(length, rng.bytes)
    counts = np.diff([*range(0, recipients, 1000), recipients])
    codewords = np.concatenate([draw_codewords(biases, count, rng.bytes) for count in counts])
    guilty = rng.choice(recipients, colluders, replace=False)
    ones = np.unpackbits(codewords[guilty], axis=1, count=length).sum(axis=0, dtype=np.int64)
    values = ATTACKS[attack](ones, colluders, rng) * np.where(rng.random(length) < flips, -1, 1)
    variance = CERTAIN_VARIANCE if snr_db is None else 10 ** (-snr_db / 10)
    if snr_db is not None:
        values += rng.normal(0, np.sqrt(variance), length)
    read = rng.random(length) >= erasures
    symbols = SoftSymbols(np.where(read, values, 0), np.where(read, variance, np.inf))
    return Case(biases, codewords, frozenset(guilty.tolist()), symbols)
