"""Which alternatives spell which symbols. Copies already sent out depend on every rule here.

A slot of n alternatives takes the next w = ceil(log2 n) positions of the code, lowest bit first, and
their value is a rank in a keyed order of the alternatives. A value of n or more drops its highest bit.
So every alternative is used, and one that two values share tells nothing of that bit.
"""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.code import LONGEST_LENGTH
from dyetrace.core import keyed
from dyetrace.core.arrays import Bits
from dyetrace.text.common.template import Template


class Spelling:
    """A template's slots, laid over the positions of its code."""

    def __init__(self, template: Template) -> None:
        self._sizes = [len(slot.alternatives) for slot in template.slots]
        self._starts = list(accumulate(((size - 1).bit_length() for size in self._sizes), initial=0))
        self.code_length = min(self._starts[-1], LONGEST_LENGTH)

    def choices(self, key: bytes, codeword: Bits) -> list[int]:
        """The alternative that each slot shows in the copy that carries ``codeword``."""
        choices = []
        for slot, size in enumerate(self._sizes):
            positions = self._positions(slot)
            value = sum(int(codeword[position]) << bit for bit, position in enumerate(positions))
            rank = value if value < size else value - 2 ** (len(positions) - 1)
            choices.append(self._order(key, slot)[rank])
        return choices

    def symbols(self, key: bytes, seen: Iterable[tuple[int, int]]) -> SoftSymbols:
        """The symbols that pairs of slot and choice stand for. A conflict between them is an erasure."""
        said = np.zeros((2, self.code_length), bool)
        for slot, choice in seen:
            positions, rank = self._positions(slot), self._order(key, slot).index(choice)
            shared = self._sizes[slot] <= rank + 2 ** (len(positions) - 1) < 2 ** len(positions)
            for bit, position in enumerate(positions[:-1] if shared else positions):
                said[rank >> bit & 1, position] = True
        return SoftSymbols.from_bits(said[1], said[0] ^ said[1])

    def _positions(self, slot: int) -> list[int]:
        return [place % self.code_length for place in range(self._starts[slot], self._starts[slot + 1])]

    def _order(self, key: bytes, slot: int) -> list[int]:
        return [int(choice) for choice in keyed.permutation(key, f"text/slot/{slot}", self._sizes[slot])]
