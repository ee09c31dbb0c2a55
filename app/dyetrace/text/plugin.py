"""Text copies by phrase substitution: each copy has its own choice of the master's alternatives."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dyetrace.core.arrays import Bits
from dyetrace.errors import TooLargeError
from dyetrace.interfaces.carrier import EmbeddingParameters, Extent, Format, Reading, Survey, Trial
from dyetrace.text.align.alignment import align
from dyetrace.text.align.walk import Passage
from dyetrace.text.carrier.channel import degraded
from dyetrace.text.carrier.choices import collapse_unfilled, read_choices
from dyetrace.text.carrier.symbols import Spelling
from dyetrace.text.common import plain
from dyetrace.text.common.folding import fold
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.common.template import Template, parse

MOST_MASTER_BYTES = 4 * 2**20  # more than War and Peace
MOST_LEAK_BYTES = 2 * MOST_MASTER_BYTES  # room for quoting, wider characters and other text


class TextCarrier:
    name = "text"
    version = 1
    formats: Mapping[str, Format] = plain.FORMATS
    trials: Sequence[Trial] = (Trial(strength=1, clarity=0),)

    def recognises(self, file: Path) -> bool:
        return plain.is_text(file)

    def survey(self, master: Path) -> Survey:
        template = template_of(master)
        sample = template.fill([0] * len(template.slots))
        letters = len(_letters(sample, MOST_MASTER_BYTES))
        share = min(1, Lattice.of(template).shortest_passage / max(1, letters))
        extent = Extent(len(sample), round(share * len(sample)), "characters", scattered=False)
        return Survey("txt", ["txt"], Spelling(template).code_length, extent, {"slots": len(template.slots)})

    def render(
        self, master: Path, parameters: EmbeddingParameters, codeword: Bits, target: Path, format: str
    ) -> None:
        template = template_of(master)
        target.write_bytes(template.fill(Spelling(template).choices(parameters.key, codeword)).encode())

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        target.write_bytes(degraded(plain.load(copy, MOST_LEAK_BYTES), keep).encode())

    def read(self, master: Path, parameters: EmbeddingParameters, leak: Path) -> Reading | None:
        return read_letters(master, parameters, letters_of(leak))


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
    return _letters(plain.load(leak, MOST_LEAK_BYTES), MOST_LEAK_BYTES)


def template_of(master: Path) -> Template:
    return parse(plain.load(master, MOST_MASTER_BYTES))


def _letters(text: str, most: int) -> str:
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
