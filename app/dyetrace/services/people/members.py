"""A recipient as someone lists them, and lines that list several."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dyetrace.core import addresses
from dyetrace.services.people.details import Details, display_name, merged

LONGEST_NAME = 500  # in characters; at four bytes each, that still fits a row of PostgreSQL's index
BARE = r"[^\s,;|<>@]++@[^\s,;|<>]++(?: *+\([^()@]*+\))?"
NAMED = r'(?:"[^"\n]*+"|[^<>@"\t\n])*+<[^<>]*+>'
LISTED_ADDRESS = re.compile(rf"({BARE}|{NAMED})[\s,;|]*+")
LINE_START = re.compile(r"(?:(?:to|cc|bcc):)?[\s,;|]*+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Member:
    """``details`` are the other cells of their row, by heading."""

    name: str
    identity: str
    address: str | None
    details: Details


def member(name: str, details: Details | None = None) -> Member:
    """From `Name <address>`, the address is the name, and the rest a detail."""
    details = details or {}
    if not (address := addresses.parse(name)):
        return Member(name, name, None, details)
    if address.display_name and not display_name(details):
        details = merged(details, {"name": address.display_name})
    return Member(address.typed, address.identity, address.mailbox, details)


def distinct(members: Iterable[Member]) -> list[Member]:
    """Each person once, as first listed. Their later rows fill in what the first leaves blank."""
    first: dict[str, Member] = {}
    for each in members:
        if (earlier := first.setdefault(each.identity, each)) is not each and each.details:
            filled = {heading: cell for heading, cell in earlier.details.items() if cell}
            details = merged(merged(earlier.details, each.details), filled)
            first[each.identity] = Member(earlier.name, earlier.identity, earlier.address, details)
    return list(first.values())


def addressees(line: str) -> list[Member]:
    """Everyone in a line like a mail's `To`, or nobody if it holds anything else."""
    line, found, place = LINE_START.sub("", line.strip(), count=1), [], 0
    while place < len(line):
        if not (match := LISTED_ADDRESS.match(line, place)) or not (each := member(match[1])).address:
            return []
        found.append(each)
        place = match.end()
    return found


def is_a_list(name: str) -> bool:
    """Whether what is given as one recipient is rather several addresses, or a row of a spreadsheet."""
    if addresses.parse(name):
        return False
    return len(addresses.mentioned(name)) > (0 if re.search("[\t\r\n]", name) else 1)
