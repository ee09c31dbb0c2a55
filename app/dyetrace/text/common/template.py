"""The template syntax: text with slots such as ``{big|large}``."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.text.common.folding import fold
from dyetrace.text.common.plain import line_ends

MOST_SLOTS = 100_000  # twelve times the longest code
MOST_ALTERNATIVES = 16  # a reader tries every one
LONGEST_ALTERNATIVE_CHARACTERS = 1000  # comparing one takes time as the cube of its length
SIGN = re.compile(r"(?<!\\)(\\*+)([{|}])")
LITERAL_BRACES = r"write \{ and \} for literal braces"


@dataclass(frozen=True)
class Slot:
    """A place where copies differ. ``before`` is the fixed text since the previous slot."""

    before: str
    alternatives: tuple[str, ...]


@dataclass(frozen=True)
class Template:
    slots: tuple[Slot, ...]
    ending: str

    def fill(self, choices: Sequence[int]) -> str:
        """The text with the chosen alternative in each slot."""
        chosen = zip(self.slots, choices, strict=True)
        return "".join(slot.before + slot.alternatives[choice] for slot, choice in chosen) + self.ending


def parse(text: str) -> Template:
    slots: list[Slot] = []
    alternatives: list[str] = []
    before, opened, ending = "", 0, ""  # ``opened`` is the line of the open brace, or 0 outside a slot
    for literal, sign, line in _tokens(text):
        if opened and sign in ("{", ""):
            where = f"before the {{ on line {line}, and slots do not nest" if sign else "before the text ends"
            raise UnusableInputError(
                f"Line {opened}: a {{ is not closed {where}. Close it with }}, or {LITERAL_BRACES}."
            )
        if opened:
            alternatives.append(literal)
            if sign == "}":
                _check(alternatives, opened)
                slots.append(Slot(before, tuple(alternatives)))
                alternatives, opened = [], 0
        elif sign == "{":
            before, opened = literal, line
        elif sign == "}":
            raise UnusableInputError(f"Line {line}: a }} closes nothing. Add its {{, or {LITERAL_BRACES}.")
        else:
            ending = literal
        if len(slots) > MOST_SLOTS:
            raise TooLargeError(f"The text has more than {MOST_SLOTS:,} slots. Register it in parts.")
    if not slots:
        raise UnusableInputError(
            "The text has no alternatives, so all its copies would be the same. Write some as {big|large}."
        )
    return Template(tuple(slots), ending)


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Each stretch of unescaped text, the sign that ends it ("" for the last one), and that sign's line."""
    parts: list[str] = []
    done, line, inside = 0, 1, False
    for found in SIGN.finditer(text):
        plain, sign = text[done : found.start()], found[2]
        pairs, escaped = divmod(len(found[1]), 2)
        parts += plain, "\\" * pairs
        done, line = found.end(), line + line_ends(plain)
        if escaped or (sign == "|" and not inside):
            parts.append(sign)
        else:
            yield "".join(parts), sign, line
            parts, inside = [], sign != "}"
    yield "".join(parts) + text[done:], "", line


def _check(alternatives: list[str], line: int) -> None:
    def refusal(fault: str) -> UnusableInputError:
        return UnusableInputError(f"Line {line}: {reprlib.repr('{' + '|'.join(alternatives) + '}')} {fault}.")

    if len(alternatives) == 1:
        raise refusal(f"has only one alternative. Add another after a |, or {LITERAL_BRACES}")
    if len(alternatives) > MOST_ALTERNATIVES:
        raise refusal(f"has {len(alternatives):,} alternatives. Keep at most {MOST_ALTERNATIVES}")
    if max(map(len, alternatives)) > LONGEST_ALTERNATIVE_CHARACTERS:
        raise refusal(
            f"has an alternative of more than {LONGEST_ALTERNATIVE_CHARACTERS:,} characters. Split it into"
            " several slots"
        )
    if len(set(alternatives)) < len(alternatives):
        raise refusal("has the same alternative twice. Reword or remove one")
    if len(set(map(fold, alternatives))) < len(alternatives):
        raise refusal(
            "has alternatives that differ only in case, accents, spacing or punctuation, which retyping"
            " destroys. Make them differ in a letter, or keep just one"
        )
