"""Lists of recipients, as people type them and spreadsheets save them."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice

from dyetrace.core import addresses
from dyetrace.errors import FaultyRowsError, TooLargeError, UnusableInputError
from dyetrace.services.people import sheets
from dyetrace.services.people.members import LONGEST_NAME, Member, addressees, is_a_list, member
from dyetrace.services.people.sheets import DELIMITERS, LONGEST_CELL, Header, Row

MOST_MEMBERS = 100_000
MOST_FAULTS = 10_000
ALMOST_AN_ADDRESS = re.compile(r"[^\s@/]++@[^\s/]++")
# An address with a slip in it, unlike a handle or "Ana @ Radio Norte".
MISTYPED = re.compile(r"(?<![\w@.+-])[\w.+-]++[@\uff20] ?\w|^[\w.+-]++ @[\w-]++\.\w")


class _FaultyRowError(Exception):
    """Says what is wrong with one row."""


def read(content: bytes, *, column: str | None = None, encoding: str | None = None) -> list[Member]:
    """Every recipient of a CSV file, duplicates included. If any row is faulty, such rows are named."""
    text = sheets.decoded(content, encoding)
    if header := sheets.header(text, column):
        return _under(header, text)
    first = next((row for row in sheets.rows(text, ",") if any(row.cells)), None)
    if not first or not _has_address(first):
        raise sheets.unclear()
    return _without_header(text, takes_names=False)


def typed(text: str) -> list[Member]:
    """Likewise of what was typed or pasted, where a line without an address is a recipient's name."""
    header = sheets.header(text, None)
    if header and (len(header.row.cells) > 1 or text.lstrip().startswith(header.row.text.lstrip())):
        return _under(header, text)
    return _without_header(text, takes_names=True)


def named(names: Iterable[str]) -> list[Member]:
    """Each name as it is, unless it is itself a list."""
    return [each for name in names for each in (typed(name) if is_a_list(name) else [member(name)])]


def _under(header: Header, text: str) -> list[Member]:
    headings, firsts = sheets.distinct_headings(header.row.cells), dict[str, Row]()

    def members_of(row: Row) -> list[Member]:
        if row.number < header.row.number or row.cells == header.row.cells:
            return []
        _check_quotes(row, header.delimiter)
        name = _name(row, header)
        others = enumerate(zip(headings, header.row.cells, row.cells, strict=False))
        found = member(
            name,
            {
                head: cell
                for place, (head, given, cell) in others
                if place != header.column and (given or cell)
            },
        )
        if not found.address and (earlier := firsts.setdefault(name, row)).cells != row.cells:
            raise _FaultyRowError(
                f"Row {earlier.number} has the same recipient and other details. If they are two, tell"
                " them apart."
            )
        return [found]

    return _gathered(sheets.rows(text, header.delimiter), members_of)


def _name(row: Row, header: Header) -> str:
    if any(row.cells[len(header.row.cells) :]):
        raise _FaultyRowError(
            "It has more cells than the header. Put quotes around a cell that holds the separator."
        )
    if not header.holds_addresses and any(
        "@" in cell or sum(map(bool, header.row.cells)) == 1
        for heading, cell in zip(header.row.cells, row.cells, strict=False)
        if cell and not heading
    ):
        raise _FaultyRowError(f"It has a cell under no heading. Is row {header.row.number} the header?")
    name = _checked(row.cells[header.column] if header.column < len(row.cells) else "")
    if (header.holds_addresses and not addresses.parse(name)) or is_a_list(name):
        raise _FaultyRowError(f"{name!r} is not one mail address.")
    return name


def _without_header(text: str, *, takes_names: bool) -> list[Member]:
    delimiter = sheets.likeliest_delimiter(text)
    top = islice(sheets.rows(text, delimiter), sheets.HEADER_SEARCH_ROWS)
    is_table = any(len(row.cells) > 1 and _has_address(row) and not addressees(row.text) for row in top)

    def members_of(row: Row) -> list[Member]:
        _check_quotes(row, delimiter)
        filled, line = [cell for cell in row.cells if cell], sheets.clean(row.text)
        if found := addressees(line) or _each_an_address(filled):
            return found
        if _has_address(row):
            return [_among_others(row, delimiter)]
        is_row = len(filled) > 1 and (is_table or "\t" in line)
        if not takes_names or is_row or ALMOST_AN_ADDRESS.fullmatch(line) or MISTYPED.search(line):
            raise _FaultyRowError("It holds no mail address.")
        return [member(_checked(filled[0] if len(filled) == 1 else line))]

    return _gathered(sheets.rows(text, delimiter), members_of)


def _among_others(row: Row, delimiter: str) -> Member:
    """One address, among other cells or else among the words of a name."""
    for each in (delimiter, *DELIMITERS, " "):
        cells = {
            f"column {number}": cell
            for number, cell in enumerate(next(sheets.rows(row.text, each)).cells, 1)
            if cell
        }
        likely = [head for head, cell in cells.items() if _is_like_an_address(cell)]
        if len(likely) == 1 and addresses.parse(name := cells.pop(likely[0])):
            return member(name, _as_a_name(cells.values()) if each == " " else cells)
        if len(likely) > 1:
            break
    raise _FaultyRowError(
        "It is not clear which address is the recipient's. Mend it, or add a header with `email`."
    )


def _has_address(row: Row) -> bool:
    return bool(addresses.mentioned(sheets.clean(row.text))) or any(map(addresses.parse, row.cells))


def _is_like_an_address(cell: str) -> bool:
    return bool(ALMOST_AN_ADDRESS.fullmatch(cell) or addresses.parse(cell) or addresses.mentioned(cell))


def _as_a_name(words: Iterable[str]) -> dict[str, str]:
    """A list's bullet or number is no part of it."""
    name = " ".join(word for word in words if any(map(str.isalpha, word))).rstrip(":")
    return {"name": name} if name else {}


def _each_an_address(cells: Sequence[str]) -> list[Member]:
    """Everyone in cells that hold nothing but addresses."""
    found = list(map(addressees, cells))
    return list(chain(*found)) if all(found) else []


def _check_quotes(row: Row, delimiter: str) -> None:
    if sheets.has_open_quote(row, delimiter):
        raise _FaultyRowError("A cell seems to hold the rows after it. Is a quote left open?")


def _checked(name: str) -> str:
    if not name:
        raise _FaultyRowError("It names no recipient.")
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise _FaultyRowError(f"The recipient is over {LONGEST_NAME} characters, or spans lines.")
    return name


def _gathered(rows: Iterable[Row], members_of: Callable[[Row], list[Member]]) -> list[Member]:
    members, faults = list[Member](), list[tuple[int, str]]()
    for row in rows:
        try:
            found = members_of(row) if any(row.cells) else []
            if any(len(cell) > LONGEST_CELL for each in found for cell in each.details.values()):
                raise _FaultyRowError(f"A cell is over {LONGEST_CELL:,} characters.")
            members += found
        except _FaultyRowError as fault:
            faults.append((row.number, str(fault)))
        if len(members) > MOST_MEMBERS:
            raise TooLargeError(f"The list has more than {MOST_MEMBERS:,} recipients. Send it in parts.")
        if len(faults) >= MOST_FAULTS:
            break
    if faults:
        raise FaultyRowsError(faults)
    if not members:
        raise UnusableInputError("The list has no recipients.")
    return members
