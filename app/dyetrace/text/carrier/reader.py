"""Loading a master and a leak, and reading the one against the other."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dyetrace.errors import TooLargeError
from dyetrace.interfaces.embedding import Alignment, EmbeddingParameters, Reading
from dyetrace.text.align.alignment import align
from dyetrace.text.align.walk import Passage
from dyetrace.text.carrier.choices import collapse_unfilled, read_choices
from dyetrace.text.carrier.copies import Copy, grouped
from dyetrace.text.carrier.symbols import Spelling
from dyetrace.text.common import plain
from dyetrace.text.common.folding import fold
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.common.template import Template, parse

MOST_MASTER_BYTES = 4 * 2**20  # more than War and Peace
MOST_LEAK_BYTES = 2 * MOST_MASTER_BYTES  # room for quoting, wider characters and other text
EXCLUDED_MARGIN_PIECES = 10  # about 100 letters: an alignment may stop short of an excerpt's edge


def read_letters(
    master: Path, parameters: EmbeddingParameters, leaked: str, excluding: Sequence[Alignment] = ()
) -> list[Reading]:
    """A reading for each copy in a leak's folded letters, the one with the most slots first."""
    template = template_of(master)
    letters = collapse_unfilled(template, leaked)
    lattice = Lattice.of(template)
    alignment = align(lattice, letters)
    if not alignment.placed and not alignment.ambiguous:
        return []
    copies = grouped(
        Copy([passage], dict(read_choices(lattice, letters, passage, alignment.disputed)))
        for passage in alignment.placed
    )
    spelling, excluded = Spelling(template), _excluded_slots(lattice, excluding)
    return [
        Reading(
            spelling.symbols(
                parameters.key, (pair for pair in copy.choices.items() if pair[0] not in excluded)
            ),
            {"lines": _line_ranges(lattice, copy.passages), "ambiguous_passages": alignment.ambiguous},
        )
        for copy in sorted(copies, key=lambda copy: -len(copy.choices))
    ]


def letters_of(leak: Path) -> str:
    return folded(plain.load(leak, MOST_LEAK_BYTES), MOST_LEAK_BYTES)


def template_of(master: Path) -> Template:
    return parse(plain.load(master, MOST_MASTER_BYTES))


def folded(text: str, most: int) -> str:
    letters = fold(text)
    if len(letters) > most:
        raise TooLargeError(f"With ligatures spelt out the text has over {most:,} letters. Send it in parts.")
    return letters


def _line_ranges(lattice: Lattice, passages: list[Passage]) -> list[list[int]]:
    """The first and last line of each stretch of the master that the passages cover, in its order."""
    ranges: list[list[int]] = []
    for first, last in sorted((lattice.lines[p.first], lattice.lines[p.pieces[-1]]) for p in passages):
        if ranges and first <= ranges[-1][1] + 1:
            ranges[-1][1] = max(ranges[-1][1], last)
        else:
            ranges.append([first, last])
    return ranges


def _excluded_slots(lattice: Lattice, excluding: Sequence[Alignment]) -> set[int]:
    """The slots on the lines that these alignments matched, or near them."""
    excluded = np.zeros(len(lattice.pieces), bool)
    for first, last in (lines for alignment in excluding for lines in alignment["lines"]):
        start, stop = bisect_left(lattice.lines, first), bisect_right(lattice.lines, last)
        excluded[max(0, start - EXCLUDED_MARGIN_PIECES) : stop + EXCLUDED_MARGIN_PIECES] = True
    return {slot for piece, slot in lattice.slots.items() if excluded[piece]}
