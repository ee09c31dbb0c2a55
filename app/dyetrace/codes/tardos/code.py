"""The Tardos code (Tardos, "Optimal probabilistic fingerprint codes", 2003).

Each position has a bias p, drawn from the arcsine law, and each recipient holds 1 there with probability
p, independently of everyone else. That independence is what the bound on false accusations rests on.
"""

import os
from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from dyetrace.core.arrays import Bits, Bytes, Floats

CUTOFF = 0.01  # keeps biases off 0 and 1; on short codes it beats the classic 1 / (300 c)
BIAS_STEPS = 2**16  # biases are multiples of one step, so a 16-bit draw meets them exactly
SHORTEST_LENGTH = 1024
LONGEST_LENGTH = 8192  # enough for coalitions of more than ten, at 1 kB a recipient
CELLS_PER_SYMBOL = 6

Entropy = Callable[[int], bytes]
"""Gives that many random bytes. Simulations pass a seeded generator's."""


def system_entropy(size: int) -> bytes:
    """Fresh secret bytes: ChaCha20 under a key from the system's generator, which is slower on its own."""
    return Cipher(algorithms.ChaCha20(os.urandom(32), bytes(16)), None).encryptor().update(bytes(size))


def suitable_length(cells: int) -> int:
    """The code length for a carrier with this many cells: a power of two, with several cells a symbol."""
    length: int = 2 ** (max(1, cells // CELLS_PER_SYMBOL).bit_length() - 1)
    return min(max(length, SHORTEST_LENGTH), LONGEST_LENGTH)


def draw_biases(length: int, entropy: Entropy = system_entropy) -> Floats:
    """For each position, the chance that a codeword holds 1 there."""
    return biases_at(np.frombuffer(entropy(4 * length), "<u4") / 2**32)


def biases_at(quantiles: Floats) -> Floats:
    """The arcsine law's inverse distribution, within the cutoff."""
    margin = np.arcsin(np.sqrt(CUTOFF))
    biases: Floats = np.sin(margin + quantiles * (np.pi / 2 - 2 * margin)) ** 2
    return np.round(biases * BIAS_STEPS) / BIAS_STEPS


def draw_codewords(biases: Floats, count: int, entropy: Entropy = system_entropy) -> Bytes:
    """``count`` codewords, one to a row, packed eight symbols to a byte."""
    draws = np.frombuffer(entropy(2 * count * len(biases)), "<u2").reshape(count, len(biases))
    return np.packbits(draws < (biases * BIAS_STEPS).astype(np.uint16), axis=1)


def pack_biases(biases: Floats) -> bytes:
    return (biases * BIAS_STEPS).astype("<u2").tobytes()


def unpack_biases(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<u2").astype(np.float64) / BIAS_STEPS


def unpack_codeword(packed: bytes, code_length: int) -> Bits:
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=code_length).astype(bool)
