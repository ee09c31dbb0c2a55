"""A picture that is being examined."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.image.align.alignment import alignments
from dyetrace.image.carrier.layout import Layout
from dyetrace.image.carrier.reader import read_symbols, shows_pilot
from dyetrace.image.carrier.residual import compare
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.views import Views
from dyetrace.image.identify import likeness
from dyetrace.image.identify.candidates import candidates
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading
from dyetrace.interfaces.finder import Candidate, Content, LookUp

MOST_ALIGNMENTS = 10  # enough for the eight symmetries of a square


@dataclass(frozen=True)
class ImageLeak:
    views: Views

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        return candidates(self.views, look_up)

    def resembles(self, fingerprint: bytes) -> Content:
        return likeness.judge(self.views, fingerprint) if fingerprint else Content.UNKNOWN

    def read(self, master: Path, parameters: EmbeddingParameters, hint: Any = None) -> Reading | None:
        """By the first page and alignment that shows a mark, or else the first that is sure without one."""
        chosen = None
        for number, page in enumerate(read_master(master).pages):
            layout = Layout.of(canvas := Canvas.of(page), parameters, number)
            for alignment in islice(alignments(canvas, self.views, hint), MOST_ALIGNMENTS):
                residual = compare(canvas, alignment)
                marked = shows_pilot(residual, layout, parameters.biases)
                if marked or (chosen is None and not alignment.needs_mark):
                    symbols = read_symbols(residual, layout, parameters.biases, marked=marked)
                    chosen = Reading(symbols, {**alignment.report, "page": number + 1})
                if marked:
                    return chosen
        return chosen


@contextmanager
def examine(leak: Path) -> Iterator[ImageLeak]:
    yield ImageLeak(Views.of(read_leak(leak)))
