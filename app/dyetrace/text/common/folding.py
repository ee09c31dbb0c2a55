"""Text reduced to its letters: what is left of it after any reflowing, re-casing or retyping."""

import functools
import unicodedata

BRACES = "{}"  # kept, so that a template is never taken for a copy
INVISIBLE_OR_QUOTES = ("VARIATION SELECTOR", "GRAPHEME JOINER", "APOSTROPHE", "FILLER")  # classed as letters


def fold(text: str) -> str:
    """The letters and digits of any script, without case, accents, spacing or punctuation.

    Each character is folded alone, so a text folds the same way whole or in parts.
    """
    return "".join(map(_fold_character, text))


@functools.lru_cache(maxsize=2**16)
def _fold_character(character: str) -> str:
    # Upper case first: only that joins the Turkish dotless i to its capital.
    return "".join(filter(_survives, unicodedata.normalize("NFKD", character))).upper().casefold()


def _survives(character: str) -> bool:
    return character in BRACES or (
        unicodedata.category(character)[0] in "LMN"
        and not unicodedata.combining(character)
        and not any(word in unicodedata.name(character, "") for word in INVISIBLE_OR_QUOTES)
    )
