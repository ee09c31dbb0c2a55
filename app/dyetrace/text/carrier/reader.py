"""Loading a master and a leak, and reading the one against the other."""

from pathlib import Path

from dyetrace.errors import TooLargeError
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading
from dyetrace.text.align.alignment import align
from dyetrace.text.align.walk import Passage
from dyetrace.text.carrier.choices import collapse_unfilled, read_choices
from dyetrace.text.carrier.symbols import Spelling
from dyetrace.text.common import plain
from dyetrace.text.common.folding import fold
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.common.template import Template, parse

MOST_MASTER_BYTES = 4 * 2**20  # more than War and Peace
MOST_LEAK_BYTES = 2 * MOST_MASTER_BYTES  # room for quoting, wider characters and other text


def read_letters(master: Path, parameters: EmbeddingParameters, leaked: str) -> Reading | None:
    template = template_of(master)
    letters = collapse_unfilled(template, leaked)
    lattice = Lattice.of(template)
    alignment = align(lattice, letters)
    if not alignment.placed and not alignment.ambiguous:
        return None
    seen = {
        pair
        for passage in alignment.placed
        for pair in read_choices(lattice, letters, passage, alignment.disputed)
    }
    return Reading(
        Spelling(template).symbols(parameters.key, seen),
        {"lines": _line_ranges(lattice, alignment.placed), "ambiguous_passages": alignment.ambiguous},
    )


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
