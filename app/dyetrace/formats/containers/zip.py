"""ZIP archives, and the documents that are ZIP archives: DOCX, PPTX, XLSX, OpenDocument and EPUB."""

import re
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.containers import markup, zip_entries
from dyetrace.formats.containers.contents import DAMAGED, Contents, Member, Omitted, Request, texts
from dyetrace.formats.containers.streams import HeadersTooLargeError
from dyetrace.formats.containers.zip_entries import Entry

DOCUMENT_ENTRIES = {"[Content_Types].xml", "mimetype"}
PLUMBING = re.compile(r"(.*/)?(layout-cache|printerSettings\d*\.bin|[^/]+\.(odttf|fntdata))")
MOST_TYPE_BYTES = 100
SPANNING_MARKER_BYTES = 4  # all that may stand before the first member
BAD_DIRECTORY = (zipfile.BadZipFile, NotImplementedError, OSError, ValueError)


def contents(file: Path, request: Request) -> Contents:
    try:
        entries = zip_entries.listed(file)
        if min((entry.offset for entry in entries), default=0) > SPANNING_MARKER_BYTES:
            raise zipfile.BadZipFile("the file's end is lost, and this is the directory of a member")
    except BAD_DIRECTORY as error:
        if not isinstance(error, HeadersTooLargeError):
            yield Omitted("", DAMAGED)
        yield from _members(file, zip_entries.scanned(file), request)
        return
    is_document = any(entry.name in DOCUMENT_ENTRIES for entry in entries)
    yield from (_document if is_document else _members)(file, entries, request)


def is_appended(file: Path) -> bool:
    """Whether an archive was joined to the end of this other file, to hide it or to self-extract."""
    try:
        return bool(zip_entries.listed(file))
    except BAD_DIRECTORY:
        return False


def appended(file: Path, request: Request) -> Contents:
    return _members(file, zip_entries.listed(file), request)


def _members(file: Path, entries: Iterable[Entry], request: Request) -> Contents:
    size = file.stat().st_size
    for entry in entries:
        request.report(entry.offset / size)
        write, is_plumbing = partial(_write, file, entry), bool(PLUMBING.fullmatch(entry.name))
        yield Member(f"/{entry.name}", write, size=entry.size or 0, is_plumbing=is_plumbing)


def _write(file: Path, entry: Entry, target: BinaryIO) -> None:
    for chunk in zip_entries.chunks(file, entry):
        target.write(chunk)


def _document(file: Path, entries: list[Entry], request: Request) -> Contents:
    """The text of all its XML and HTML as one part, since a copy runs across slides and chapters."""
    written = []
    for entry in sorted(entries, key=_in_natural_order):
        request.report(0)
        if entry.name == "mimetype" and entry.stored_size < MOST_TYPE_BYTES:
            continue
        if source := _markup(file, entry, request):
            yield from markup.embedded(source, f"/{entry.name}")
            written.append(markup.text_of(source, request))
        else:
            yield from _members(file, [entry], request)
    yield from texts(", text", "\n".join(filter(None, written)))


def _markup(file: Path, entry: Entry, request: Request) -> str | None:
    """None if the entry is something else, or is damaged or too large. It is then a member like any other."""
    content = bytearray()
    chunks = zip_entries.chunks(file, entry)
    while (entry.size or 0) <= markup.MOST_BYTES >= len(content):
        try:
            chunk = next(chunks, None)
        except Exception:  # decompressors have errors of their own
            return None
        if chunk is None:
            return markup.decoded(bytes(content))
        if not (content or markup.BEGINS_WITH_TAG.match(chunk)):
            return None
        request.spend(len(chunk))
        content += chunk
    return None


def _in_natural_order(entry: Entry) -> str:
    """Slide 2 before slide 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), entry.name)
