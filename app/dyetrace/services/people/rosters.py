"""Lists of recipients, as people type them and spreadsheets save them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from dyetrace.errors import FaultyRowsError, TooLargeError, UnusableInputError
from dyetrace.services.people.recipients import LONGEST_NAME

MOST_BYTES = 2**23
MOST_ROWS = 2**20  # as many as a spreadsheet has
MOST_FAULTS = 10_000
DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"
HEADER_SEARCH_ROWS = 20  # titles and notes may stand above the header
ADDRESS = re.compile(r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+")
NAMED_ADDRESS = re.compile(r"[^<>@]*<(.*)>|mailto:(.*)", re.IGNORECASE)
INVISIBLE = re.compile("[\0-\b\x1b\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
ADDRESS_HEADING = re.compile(
    r"(work|contact|primary|adresse)?(e?mails?|courriel|correo)(address|adress?e|electronico)?(es)?"
)
NAME_HEADING = re.compile("(full)?names?")
HEADINGS = (re.compile("recipients?"), ADDRESS_HEADING, NAME_HEADING)  # the surest first
SAY_WHICH = "Head it `email` or `recipient`, or give its heading as `column`."

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Member:
    """A recipient, with the other cells of their row by heading."""

    name: str
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header_rows: int
    headings: Sequence[str]
    column: int
    holds_addresses: bool
    pattern: re.Pattern[str] | None = None


def distinct(members: Iterable[Member], known: Iterable[str] = ()) -> list[Member]:
    """Each member once, as first listed, without those whose names are known."""
    first: dict[str, Member | None] = dict.fromkeys(map(_identity, known))
    for member in members:
        first.setdefault(_identity(member.name), member)
    return [member for member in first.values() if member]


def read(content: bytes, *, column: str | None = None, encoding: str | None = None) -> list[Member]:
    """Every recipient of a CSV file, duplicates included. If any row is faulty, such rows are named."""
    text = _decoded(content, encoding)
    layout, members, faults = _layout(text, column), [], list[tuple[int, str]]()
    firsts: dict[str, tuple[int, Sequence[str]]] = {}
    for number, cells in enumerate(_rows(text, layout.delimiter), 1):
        if number <= layout.header_rows or not any(cells) or cells == layout.headings:
            continue
        if len(faults) >= MOST_FAULTS:
            break
        name = _address(cells[layout.column]) if layout.column < len(cells) else ""
        earlier, alike = firsts.setdefault(name, (number, cells))
        if fault := _fault(name, cells, layout):
            faults.append((number, fault))
        elif alike != cells and not ADDRESS.fullmatch(name):
            fault = (
                f"Row {earlier} has the same recipient and other details. If they are two, tell them apart."
            )
            faults.append((number, fault))
        others = enumerate(zip(layout.headings, cells, strict=False))
        members.append(
            Member(name, {head: cell for place, (head, cell) in others if head and place != layout.column})
        )
    if faults:
        raise FaultyRowsError(faults)
    if not members:
        raise UnusableInputError("The file lists no recipients.")
    return members


def _decoded(content: bytes, encoding: str | None) -> str:
    if len(content) > MOST_BYTES:
        raise TooLargeError(f"The list is larger than {MOST_BYTES // 2**20} MiB. Send it in parts.")
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise UnusableInputError('The file is a workbook. Save it as "CSV UTF-8".')
    try:
        return content.decode(encoding or json.detect_encoding(content))
    except LookupError:
        raise UnusableInputError(f"There is no encoding {encoding!r}. Try windows-1252.") from None
    except ValueError as error:
        line = 1 + content.count(b"\n", 0, getattr(error, "start", 0))
        raise UnusableInputError(
            f'Line {line} is not in {encoding or "UTF-8"}. Save the list as "CSV UTF-8", or give its'
            " `encoding`, such as windows-1252."
        ) from None


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            if number > MOST_ROWS:
                raise TooLargeError(f"The list has more than {MOST_ROWS:,} rows. Send it in parts.")
            yield [cell and _clean(cell) for cell in row]
    except csv.Error as error:
        raise UnusableInputError(f"Line {reader.line_num} cannot be read: {error}.") from None


def _layout(text: str, column: str | None) -> _Layout:
    """By a heading that we know or, in a list without a header, by the one column of addresses."""
    tops = {
        delimiter: list(islice(_rows(text, delimiter), HEADER_SEARCH_ROWS))
        for delimiter in NO_DELIMITER + DELIMITERS
    }
    patterns = [re.compile(re.escape(_word(column)))] if column else HEADINGS
    if found := [layout for delimiter, rows in tops.items() for layout in _headed(delimiter, rows, patterns)]:
        layout = max(found, key=_likeness_to_a_header)
        if (
            sum(bool(layout.pattern and layout.pattern.fullmatch(_word(each))) for each in layout.headings)
            > 1
        ):
            raise UnusableInputError(f"Row {layout.header_rows} heads two columns alike. Rename one.")
        if layout.pattern is not NAME_HEADING or layout.holds_addresses or "@" not in text:
            return layout
    if column:
        raise UnusableInputError(f"No column is headed {column!r}.")
    for delimiter, rows in tops.items():
        first = next((row for row in rows if any(row)), [])
        places = [place for place, cell in enumerate(first) if ADDRESS.fullmatch(_address(cell))]
        if len(places) == 1:
            return _Layout(delimiter, 0, [], places[0], holds_addresses=True)
    raise UnusableInputError(f"It is not clear which column holds the recipients. {SAY_WHICH}")


def _headed(delimiter: str, rows: Rows, patterns: Sequence[re.Pattern[str]]) -> Iterator[_Layout]:
    """Each row above the first address that could be the header, with its surest column."""
    for number, cells in enumerate(rows, 1):
        if any(ADDRESS.fullmatch(_address(cell)) for cell in cells):
            return
        known = (
            (pattern, place)
            for pattern in patterns
            for place, cell in enumerate(cells)
            if pattern.fullmatch(_word(cell))
        )
        for pattern, place in islice(known, cells not in rows[: number - 1]):
            below = [row[place] for row in rows[number:] if place < len(row) and row[place]]
            mostly_addresses = 2 * sum("@" in each[1:] for each in below) > len(below)
            yield _Layout(
                delimiter, number, cells, place, pattern is ADDRESS_HEADING or mostly_addresses, pattern
            )


def _likeness_to_a_header(layout: _Layout) -> tuple[int, int]:
    """A title fills fewer cells than the header below it. Above a single column, it comes first."""
    filled = sum(map(bool, layout.headings))
    return filled, layout.header_rows if filled == 1 else -layout.header_rows


def _fault(name: str, cells: Sequence[str], layout: _Layout) -> str | None:
    if layout.headings and any(cells[len(layout.headings) :]):
        return "It has more cells than the header. Put quotes around a cell that holds the separator."
    if not layout.holds_addresses and any(
        cell and not head for head, cell in zip(layout.headings, cells, strict=False)
    ):
        return f"It has a cell under no heading. Is row {layout.header_rows} the header?"
    if not name:
        return "It names no recipient."
    if any(len(cell) > LONGEST_NAME for cell in cells) or not name.isprintable():
        return f"A cell is over {LONGEST_NAME} characters or the recipient spans lines. Is a quote left open?"
    if any("\n" in cell and layout.delimiter in cell and "@" in cell for cell in cells):
        return "A cell seems to hold the rows after it. Is a quote left open?"
    if layout.holds_addresses and not ADDRESS.fullmatch(name):
        return f"{name!r} is not one mail address."
    return None


def _identity(name: str) -> str:
    """What two spellings of one recipient have in common. Case counts, except in a mail address."""
    name = _clean(name)
    return name.casefold() if ADDRESS.fullmatch(name) else name


def _clean(cell: str) -> str:
    return INVISIBLE.sub("", _normalised("NFC", cell)).replace("\xa0", " ").strip()


def _normalised(form: Literal["NFC", "NFD"], text: str) -> str:
    """Text that is too long for a cell stays as it is, since sorting its accents takes quadratic time."""
    return unicodedata.normalize(form, text) if len(text) <= 2 * LONGEST_NAME else text


def _address(cell: str) -> str:
    """The address alone, from the forms in which mail programs copy one."""
    named = NAMED_ADDRESS.fullmatch(cell)
    return inner if named and ADDRESS.fullmatch(inner := named[1] or named[2] or "") else cell


def _word(heading: str) -> str:
    return re.sub(r"[\s_.:*#'\"-]|[\u0300-\u036f]", "", _normalised("NFD", heading)).casefold()
