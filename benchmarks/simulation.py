"""Simulated ledgers and coalitions, for tests and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from dyetrace.codes.soft import CERTAIN_VARIANCE, SoftSymbols
from dyetrace.codes.tardos.accuse import decode
from dyetrace.codes.tardos.code import draw_biases, draw_codewords
from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, Decoding
from dyetrace.core.arrays import Bytes, Floats, Integers

BATCH = 2048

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
class Ledger:
    biases: Floats
    codewords: Bytes


@dataclass(frozen=True)
class Case(Ledger):
    """A ledger, and the leak of a coalition out of it."""

    guilty: frozenset[int]
    symbols: SoftSymbols

    def decode(self, decoder: Decoder, bound: float = DEFAULT_BOUND) -> Decoding:
        batches = (self.codewords[start : start + BATCH] for start in range(0, len(self.codewords), BATCH))
        return decode(self.symbols, self.biases, batches, decoder=decoder, bound=bound)


def draw_ledger(rng: Generator, length: int, recipients: int) -> Ledger:
    def entropy(size: int) -> bytes:
        return rng.bit_generator.random_raw(-(-size // 8)).tobytes()[:size]

    biases = draw_biases(length, entropy)
    counts = np.diff([*range(0, recipients, BATCH), recipients])
    return Ledger(biases, np.concatenate([draw_codewords(biases, count, entropy) for count in counts]))


def collude(
    rng: Generator,
    ledger: Ledger,
    *,
    colluders: int,
    attack: str = "interleaving",
    erasures: float = 0,
    flips: float = 0,
    snr_db: float | None = None,
) -> Case:
    """``erasures`` and ``flips`` are shares of the code. Without ``snr_db``, symbols are read outright."""
    length = len(ledger.biases)
    guilty = rng.choice(len(ledger.codewords), colluders, replace=False)
    ones = np.unpackbits(ledger.codewords[guilty], axis=1, count=length).sum(axis=0, dtype=np.int64)
    values = ATTACKS[attack](ones, colluders, rng) * np.where(rng.random(length) < flips, -1, 1)
    variance = CERTAIN_VARIANCE if snr_db is None else 10 ** (-snr_db / 10)
    if snr_db is not None:
        values += rng.normal(0, np.sqrt(variance), length)
    read = rng.random(length) >= erasures
    symbols = SoftSymbols(np.where(read, values, 0), np.where(read, variance, np.inf))
    return Case(ledger.biases, ledger.codewords, frozenset(guilty.tolist()), symbols)


def simulate(rng: Generator, *, length: int, recipients: int, **leak: Any) -> Case:
    """A leak, as `collude` takes its options, from a ledger of its own."""
    return collude(rng, draw_ledger(rng, length, recipients), **leak)
