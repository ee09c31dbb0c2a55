"""The rows of a list of recipients, and which of them is its header."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from dyetrace.core import addresses
from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.services.people.details import word
from dyetrace.services.people.members import LONGEST_NAME

MOST_BYTES = 2**23
MOST_ROWS = 2**20  # as many as a spreadsheet has
MOST_COLUMNS = 2**14  # likewise
LONGEST_CELL = 5000
DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"
HEADER_SEARCH_ROWS = 20  # titles and notes may stand above the header
ADDRESS_HEADING = re.compile(
    r"(work|contact|primary|adresse)?(e?mails?|courriel|correo)(address|adress?e|electronico)?(es)?"
)
NAME_HEADING = re.compile("(full)?names?")
HEADINGS = (re.compile("recipients?"), ADDRESS_HEADING, NAME_HEADING)  # the surest first


class Row(NamedTuple):
    """``number`` is as a spreadsheet counts, and ``text`` as it stands in the file."""

    number: int
    cells: Sequence[str]
    text: str


@dataclass(frozen=True)
class Header:
    """The recipients are in the ``column`` whose heading fits the ``pattern``."""

    delimiter: str
    row: Row
    column: int
    holds_addresses: bool
    pattern: re.Pattern[str]


def decoded(content: bytes, encoding: str | None) -> str:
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


def rows(text: str, delimiter: str) -> Iterator[Row]:
    source, start = io.StringIO(text, newline=""), 0
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number > MOST_ROWS or len(cells) > MOST_COLUMNS:
                raise TooLargeError(f"The list has more than {MOST_ROWS:,} rows or {MOST_COLUMNS:,} columns.")
            yield Row(
                number, [cell and clean(cell) for cell in cells], text[start : (start := source.tell())]
            )
    except csv.Error as error:
        raise UnusableInputError(f"Line {reader.line_num} cannot be read: {error}.") from None


def has_open_quote(row: Row, delimiter: str) -> bool:
    """Whether a cell has swallowed the rows after it. A note of several lines has its quotes in order."""
    if not any("\n" in cell or "\r" in cell for cell in row.cells):
        return False
    try:
        next(csv.reader([row.text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def header(text: str, column: str | None) -> Header | None:
    """By the heading that is given as ``column``, or else by one that we know."""
    patterns = [re.compile(re.escape(word(column)))] if column else HEADINGS
    found = [each for delimiter in NO_DELIMITER + DELIMITERS for each in _headers(text, delimiter, patterns)]
    if not found:
        if column:
            raise UnusableInputError(f"No column is headed {column!r}.")
        return None
    best = max(found, key=_likeness_to_a_header)
    if sum(bool(best.pattern.fullmatch(word(cell))) for cell in best.row.cells) > 1:
        raise UnusableInputError(f"Row {best.row.number} heads two columns alike. Rename one.")
    if best.pattern is NAME_HEADING and not best.holds_addresses and "@" in text:
        raise unclear()
    return best


def unclear() -> UnusableInputError:
    return UnusableInputError(
        "It is not clear which column holds the recipients. Head it `email` or `recipient`, or give its"
        " heading as `column`."
    )


def likeliest_delimiter(text: str) -> str:
    """Of a list without a header: the one that sets most addresses apart."""

    def addresses_apart(delimiter: str) -> tuple[int, bool]:
        top = [row.cells for row in islice(rows(text, delimiter), HEADER_SEARCH_ROWS) if len(row.cells) > 1]
        return sum(any(map(addresses.parse, cells)) for cells in top), delimiter == "\t"

    return max(DELIMITERS, key=addresses_apart)


def distinct_headings(cells: Sequence[str]) -> list[str]:
    """A repeated heading gets its column's number, and an empty one is only that."""
    headings, taken = [], set[str]()
    for number, cell in enumerate(cells, 1):
        heading = " ".join(cell[:LONGEST_NAME].split()) or f"column {number}"
        while word(heading) in taken:
            heading = f"{heading} {number}"
        taken.add(word(heading))
        headings.append(heading)
    return headings


def clean(cell: str) -> str:
    """Text that is too long for a cell keeps its form, since sorting its accents takes quadratic time."""
    cell = unicodedata.normalize("NFC", cell) if len(cell) <= LONGEST_CELL else cell
    return addresses.INVISIBLE.sub("", cell).replace("\xa0", " ").replace("\r\n", "\n").strip()


def _headers(text: str, delimiter: str, patterns: Sequence[re.Pattern[str]]) -> Iterator[Header]:
    """Each row above the first address that could be the header, with its surest column."""
    top = list(islice(rows(text, delimiter), HEADER_SEARCH_ROWS))
    for row in top:
        if any(map(addresses.parse, row.cells)) or (delimiter == NO_DELIMITER and "@" in row.text):
            return
        known = (
            (pattern, place)
            for pattern in patterns
            for place, cell in enumerate(row.cells)
            if pattern.fullmatch(word(cell[:LONGEST_NAME]))
        )
        for pattern, place in islice(known, all(row.cells != above.cells for above in top[: row.number - 1])):
            below = [cell for each in top[row.number :] for cell in each.cells[place : place + 1] if cell]
            mostly_addresses = 2 * sum("@" in cell[1:] for cell in below) > len(below)
            yield Header(delimiter, row, place, pattern is ADDRESS_HEADING or mostly_addresses, pattern)


def _likeness_to_a_header(header: Header) -> tuple[int, int, int]:
    """A title fills fewer cells than the header below it. Above a single column, it comes first."""
    filled, number = sum(map(bool, header.row.cells)), header.row.number
    return filled, number if filled == 1 else -number, len(header.row.cells)
