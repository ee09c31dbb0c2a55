"""A template as a word lattice: its folded text in short pieces, each with its possible wordings."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self

from dyetrace.text.common.folding import fold
from dyetrace.text.common.plain import LINE_END, line_ends
from dyetrace.text.common.template import Template

KMER_BITS = 40  # makes a k-mer rare in a book: about ten letters of English, or five of Chinese
KMER_LETTERS = range(4, 13)
PASSAGE_KMERS = 5  # about ten words, which unrelated texts seldom share


@dataclass(frozen=True)
class Lattice:
    """``pieces`` holds each piece's wordings: one for fixed text, or a slot's, in the template's order.

    ``lines`` has the line that each piece starts on, and ``slots`` the slot number of each piece that is a
    slot. ``kmer_letters`` is the length of fixed pieces, of seeds and of a slot's context.
    """

    pieces: list[tuple[str, ...]]
    lines: list[int]
    slots: dict[int, int]
    kmer_letters: int

    @classmethod
    def of(cls, template: Template) -> Self:
        lattice = cls([], [], {}, _kmer_letters(fold(template.fill([0] * len(template.slots)))))
        line = 1
        for number, slot in enumerate(template.slots):
            line = lattice._add_fixed(slot.before, line)
            lattice.slots[len(lattice.pieces)] = number
            lattice.pieces.append(tuple(map(fold, slot.alternatives)))
            lattice.lines.append(line)
            line += sum(map(line_ends, slot.alternatives))
        lattice._add_fixed(template.ending, line)
        return lattice

    @property
    def shortest_passage(self) -> int:
        """The letters that a part of a leak must share with the master to count as found."""
        return PASSAGE_KMERS * self.kmer_letters

    def _add_fixed(self, text: str, line: int) -> int:
        """Append text that starts on ``line``, and give the line that it ends on."""
        rows = LINE_END.split(text)
        for number, letters in enumerate(map(fold, rows), line):
            for start in range(0, len(letters), self.kmer_letters):
                self.pieces.append((letters[start : start + self.kmer_letters],))
                self.lines.append(number)
        return line + len(rows) - 1


def _kmer_letters(letters: str) -> int:
    shares = [count / len(letters) for count in Counter(letters).values()]
    bits_per_letter = -sum(share * math.log2(share) for share in shares)
    return next((n for n in KMER_LETTERS if n * bits_per_letter >= KMER_BITS), KMER_LETTERS[-1])
