"""Choosing the format of a marked file or a copy."""

from collections.abc import Sequence

from dyetrace.errors import UnusableInputError

SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "aif": "aiff", "heif": "heic"}


def spelt(format: str) -> str:
    """A format's canonical name: "jpeg" for ".JPG"."""
    name = format.strip().lstrip(".").lower()
    return SPELLINGS.get(name, name)


def chosen(asked: str | None, own: str, offered: Sequence[str]) -> str:
    """The format that was asked for, or else the master's own."""
    if (format := spelt(asked or own)) not in offered:
        raise UnusableInputError(f"This file cannot be written as {format!r}. Ask for {', '.join(offered)}.")
    return format
