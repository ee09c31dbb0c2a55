"""Text as a search compares it. SQLite's own comparison ignores case only in ASCII."""

import re
import unicodedata

# Accents, Hebrew and Arabic vowel signs, and characters that take no room.
IGNORED = re.compile("[\0\xad\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u200b-\u200f\u2060\ufeff]")
ALIKE = str.maketrans("ıøłđ’‘", "iold''")  # noqa: RUF001


def folded(*texts: str | None) -> str:
    """The texts, one to a line, without letter case or accents."""
    text = "\n".join(filter(None, texts))
    if not text.isascii():
        # One character at a time, since sorting a run of accents takes quadratic time.
        text = "".join(unicodedata.normalize("NFKD", character) for character in text)
    return IGNORED.sub("", text.casefold()).translate(ALIKE)
