"""Writing CSV files in which users' text stays text."""

import csv
import io
from collections.abc import Iterable

FORMULA_STARTS = tuple("=+-@＝＋－＠")  # noqa: RUF001 - spreadsheets take the wide forms too


def as_csv(rows: Iterable[Iterable[str]]) -> bytes:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel takes a file without the mark for a local code page


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. An apostrophe makes it text."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r")) else cell
