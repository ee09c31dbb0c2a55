"""Bare codes, for distributors with a carrier of their own. Copies and leaks are words of 0, 1 and ?."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Bits
from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.interfaces.carrier import EmbeddingParameters, Extent, Format, Reading, Survey, Trial
from dyetrace.text.common import plain

LONGEST_CODE = 65_536
MOST_BYTES_PER_SYMBOL = 16  # room for any layout of spaces, commas and line ends
SEPARATORS = re.compile(r"[\s,;]+")
FOREIGN = re.compile(r"[^01?\s,;]")


def blank_word(code_length: int) -> bytes:
    """What stands in for a bare code's master: a word of its length with nothing in it."""
    return b"?" * code_length


def spell(codeword: Bits) -> str:
    return (codeword.astype(np.uint8) + ord("0")).tobytes().decode()


class BareCarrier:
    name = "code"
    version = 1
    formats: Mapping[str, Format] = plain.FORMATS
    trials: Sequence[Trial] = (Trial(strength=1, clarity=0),)

    def recognises(self, file: Path) -> bool:
        return False  # a bare code is asked for by its length, never uploaded

    def survey(self, master: Path) -> Survey:
        length = master.stat().st_size
        return Survey("txt", ["txt"], length, Extent(length, 1, "symbols", scattered=False), {})

    def render(
        self, master: Path, parameters: EmbeddingParameters, codeword: Bits, target: Path, format: str
    ) -> None:
        target.write_text(spell(codeword))

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        word = copy.read_bytes()
        target.write_bytes(word[: round(keep * len(word))].ljust(len(word), b"?"))

    def read(self, master: Path, parameters: EmbeddingParameters, leak: Path) -> Reading:
        length = parameters.code_length
        if leak.stat().st_size > MOST_BYTES_PER_SYMBOL * length + 1024:
            raise TooLargeError(f"The file is far too long to be a word of {length:,} symbols.")
        text = leak.read_text("utf-8-sig", errors="replace")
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
        return Reading(SoftSymbols.from_bits(word == ord("1"), word != ord("?")), {})
