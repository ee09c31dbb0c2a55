"""Bare codes, for distributors with a carrier of their own. Copies and leaks are words of 0, 1 and ?."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.words import BARE_CODE, spell
from dyetrace.core.arrays import Bits
from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.interfaces.carrier import Carrier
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
from dyetrace.interfaces.finder import Candidate, Content, Landmarks, LookUp
from dyetrace.text.common import plain

MOST_BYTES_PER_SYMBOL = 16  # room for any layout of spaces, commas and line ends
SEPARATORS = re.compile(r"[\s,;]+")
FOREIGN = re.compile(r"[^01?\s,;]")


@dataclass(frozen=True)
class Word:
    """A pirated word. It has no content by which its asset could be found."""

    file: Path

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        return []

    def resembles(self, fingerprint: bytes) -> Content:
        return Content.UNKNOWN


class WordFinder:
    medium = "text"
    version = 1
    fingerprint_version = 1

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        return iter(())

    def examine(self, leak: Path) -> AbstractContextManager[Word]:
        return nullcontext(Word(leak))


class BareCarrier(Carrier):
    name = BARE_CODE
    version = 1
    finder = WordFinder()
    formats: Mapping[str, Format] = plain.FORMATS
    trials: Sequence[Trial] = (Trial(strength=1, clarity=0),)

    def recognises(self, file: Path) -> bool:
        return False  # a bare code is asked for by its length, never uploaded

    def survey(self, master: Path) -> Survey:
        length = master.stat().st_size
        return Survey("txt", ["txt"], length, Extent(length, 1, "symbols", scattered=False), {})

    def render(
        self,
        master: Path,
        parameters: EmbeddingParameters,
        codeword: Bits,
        target: Path,
        format: str,
        covers: Covers | None = None,
    ) -> None:
        target.write_text(spell(codeword))

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        word = copy.read_bytes()
        target.write_bytes(word[: round(keep * len(word))].ljust(len(word), b"?"))

    def read(
        self,
        leak: Word,
        master: Path,
        parameters: EmbeddingParameters,
        hint: Any = None,
        excluding: Sequence[Alignment] = (),
    ) -> list[Reading]:
        length = parameters.code_length
        if leak.file.stat().st_size > MOST_BYTES_PER_SYMBOL * length + 1024:
            raise TooLargeError(f"The file is far too long to be a word of {length:,} symbols.")
        text = leak.file.read_text("utf-8-sig", errors="replace")
        if foreign := FOREIGN.search(text):
            line = 1 + plain.line_ends(text[: foreign.start()])
            raise UnusableInputError(
                f"Line {line} holds {foreign[0]!r}. A bare code's leak is UTF-8 text of 0, 1, and ? for a"
                " symbol that could not be read."
            )
        word = np.frombuffer(SEPARATORS.sub("", text).encode(), np.uint8)
        if len(word) != length:
            raise UnusableInputError(
                f"The word has {len(word):,} symbols and the code has {length:,}. Give one symbol for each"
                " position, with ? for each that is missing."
            )
        return [Reading(SoftSymbols.from_bits(word == ord("1"), word != ord("?")), {})]
