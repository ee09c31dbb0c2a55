"""Text copies by phrase substitution: each copy has its own choice of the master's alternatives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dyetrace.core.arrays import Bits
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.comparison import Issued, Pair
from dyetrace.interfaces.embedding import (
    Alignment,
    Covers,
    EmbeddingParameters,
    Extent,
    Format,
    Reading,
    Survey,
    Trial,
)
from dyetrace.text.carrier.channel import degraded
from dyetrace.text.carrier.reader import MOST_LEAK_BYTES, MOST_MASTER_BYTES, folded, read_letters, template_of
from dyetrace.text.carrier.symbols import Spelling
from dyetrace.text.common import plain
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.comparison import render_comparison
from dyetrace.text.identify.finder import TextFinder, TextLeak


class TextCarrier(Carrier):
    name = "text"
    version = 1
    finder = TextFinder()
    formats: Mapping[str, Format] = plain.FORMATS
    trials: Sequence[Trial] = (Trial(strength=1, clarity=0),)

    def recognises(self, file: Path) -> bool:
        return plain.is_text(file)

    def survey(self, master: Path) -> Survey:
        template = template_of(master)
        sample = template.fill([0] * len(template.slots))
        letters = len(folded(sample, MOST_MASTER_BYTES))
        share = min(1, Lattice.of(template).shortest_passage / max(1, letters))
        extent = Extent(len(sample), round(share * len(sample)), "characters", scattered=False)
        return Survey("txt", ["txt"], Spelling(template).code_length, extent, {"slots": len(template.slots)})

    def render(
        self,
        master: Path,
        parameters: EmbeddingParameters,
        codeword: Bits,
        target: Path,
        format: str,
        covers: Covers | None = None,
    ) -> None:
        template = template_of(master)
        target.write_bytes(template.fill(Spelling(template).choices(parameters.key, codeword)).encode())

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        target.write_bytes(degraded(plain.load(copy, MOST_LEAK_BYTES), keep).encode())

    def read(
        self,
        leak: TextLeak,
        master: Path,
        parameters: EmbeddingParameters,
        hint: Any = None,
        excluding: Sequence[Alignment] = (),
    ) -> list[Reading]:
        return read_letters(master, parameters, leak.letters, excluding)

    def compare(self, leak: Path, copy: Issued | None, alignment: Alignment) -> Pair:
        return render_comparison(leak, copy, alignment)
