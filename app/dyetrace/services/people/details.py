"""What the columns of a list say of a person."""

import re
from collections.abc import Mapping
from functools import lru_cache

from dyetrace.core.folding import folded
from dyetrace.store.tables import Link

NAME = re.compile("(full|contact|display)?(names?|nom|nombre|nome|naam)|имя")
FIRST_NAME = re.compile("(first|given|fore)name|prenom|vorname")
LAST_NAME = re.compile("(last|family|sur)name|nachname|apellidos?|фамилия")
OUTLET = re.compile(
    "(media)?outlet|publication|company|organi[sz]ation|station|magazine|medi(a|o|um)|издание"
)
HONORIFIC = re.compile("mrs?|ms|mx|miss|dr|prof|herr|frau|mme|sra?|jr|phd|iii?")

Details = Mapping[str, str]


@lru_cache(maxsize=1024)
def word(heading: str) -> str:
    """A heading without its case, accents, spaces and punctuation."""
    return re.sub(r"[\s_.:*#'\"-]", "", folded(heading))


def display_name(details: Details) -> str | None:
    first, whole, last = (_cell(details, pattern) for pattern in (FIRST_NAME, NAME, LAST_NAME))
    if first and last:
        return f"{first} {last}"
    parts = (first if first not in whole else "", whole, last if last not in whole else "")
    return " ".join(filter(None, parts)) or None  # beside "Vorname", "Name" is the family name


def first_name(name: str) -> str:
    """Of "Ana Silva", "Silva, Ana" or "Dr. Ana Silva, PhD". "Dr. Silva" has none."""
    words = [part.split() for part in name.split(",")]
    parts = [
        kept for part in words if (kept := [each for each in part if not HONORIFIC.fullmatch(word(each))])
    ]
    if not parts or (len(parts) == len(parts[0]) == 1 and len(words[0]) > 1):
        return ""
    return parts[:2][-1][0]


def outlet(details: Details) -> str | None:
    return _cell(details, OUTLET) or None


def merged(old: Details, new: Details) -> dict[str, str]:
    """A new cell replaces the old one of the same heading, however that was spelt."""
    replaced = {word(heading) for heading in new.keys() - old.keys()}
    kept = {heading: cell for heading, cell in old.items() if heading in new or word(heading) not in replaced}
    return kept | dict(new)


def corrected(old: Details, new: Details) -> dict[str, str]:
    """As `merged`, for a row of a later list. Another name replaces the old one under any heading."""
    before, after = (set(re.findall(r"\w+", folded(display_name(each) or ""))) for each in (old, new))
    if not (before <= after or after <= before):
        old = {heading: cell for heading, cell in old.items() if heading in new or not _is_of_name(heading)}
    return merged(old, new)


def of_link(link: Link) -> dict[str, str]:
    """The person's details, and over them the cells of their row in this campaign's list."""
    return corrected(link.recipient.details, link.details)


def _is_of_name(heading: str) -> bool:
    return any(pattern.fullmatch(word(heading)) for pattern in (FIRST_NAME, NAME, LAST_NAME))


def _cell(details: Details, pattern: re.Pattern[str]) -> str:
    return next((cell for heading, cell in details.items() if cell and pattern.fullmatch(word(heading))), "")
