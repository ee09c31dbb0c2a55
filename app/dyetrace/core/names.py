"""The names of files in a leak. They are their senders', and may hold anything."""

import re

MOST_CHARACTERS = 300
# Control characters, lone surrogates, and the marks that would reorder the text around a name.
UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def showable(name: str) -> str:
    """The name, made safe to store and to show: of bounded length, and on one line."""
    if len(name) > MOST_CHARACTERS:
        name = f"{name[: MOST_CHARACTERS // 2]}…{name[-MOST_CHARACTERS // 2 :]}"
    return UNSHOWABLE.sub("\ufffd", name)


def base_name(name: str | None) -> str | None:
    """An upload's name without its folders, made `showable`."""
    return showable(re.split(r"[/\\]", name or "")[-1]).strip() or None
