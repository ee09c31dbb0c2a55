"""HTML, SVG and other XML: their text, and the files that are written into them in Base64.

Addresses are never followed, and no external entity is loaded.
"""

import base64
import html
import re
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import charset_normalizer
from lxml import etree

from dyetrace.formats.containers.contents import (
    Contents,
    Itself,
    Member,
    Omitted,
    Request,
    UnreadableError,
    of_bytes,
    texts,
)

MOST_BYTES = 2**27  # of a page, mail or other text that is held in memory
TOO_LARGE = (
    f"It is a text, page or mail of more than {MOST_BYTES // 2**20} MiB."
    " Save the pictures, recordings and passages in it as files, and send those."
)
CHUNK_CHARACTERS = 2**18
BEGINS_WITH_TAG = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<")
HTML_TAG = re.compile(rb"<(html|body|p|div|span|br|img|a|h[1-6])[\s/>]", re.IGNORECASE)
# What follows a data: URI's type, or the opening tag that flat OpenDocument, Word XML and FictionBook use.
BASE64 = re.compile(
    r"(?:;base64,|<(?:\w{1,9}:)?bin(?:ary|ary-data|aryData|Data)\b[^<>]{0,200}>)"
    r"(?=\s*+[\w+/%&#;\\]{60})"  # no prose has a word so long
    r"((?:[A-Za-z0-9+/\s]++|&#x?\w{1,4};|%[0-9A-Fa-f]{2}|\\/)++)",
    re.ASCII,
)
REMOTE = re.compile(
    r"""<(?:img|audio|video|source)\s[^<>]{0,500}?\bsrc=["']?((?:https?:)?//[^"'\s>]+)""", re.I
)
# Code, styles, ruby, deleted text, field codes, and the duplicates that Word keeps for older versions.
UNSHOWN = {"script", "style", "rt", "deltext", "instrtext", "tracked-changes", "fallback", "attrname"}
UNSHOWN |= {"binary", "binary-data", "binarydata", "bindata", "posoffset", "align"}
LINE_ENDING = {
    "p",
    "h",
    "br",
    "div",
    "li",
    "tr",
    "si",
    "title",
    "text",
    *(f"h{level}" for level in range(1, 7)),
}
SPACING = {"td", "th", "s", "tab"}


def contents(file: Path, request: Request) -> Contents:
    """Any text file. It is a part as it stands too, since a text master may itself be HTML.

    A part may be enclosed in evidence, so files that are written into the text are first cut out of it.
    """
    if file.stat().st_size > MOST_BYTES:
        raise UnreadableError(TOO_LARGE)
    content = file.read_bytes()
    source, cuts = BASE64.subn("", content.decode("latin-1"))
    yield Member(", source", of_bytes(source.encode("latin-1")), "text") if cuts else Itself("text")
    if BEGINS_WITH_TAG.match(content) or HTML_TAG.search(content):
        yield from page(decoded(content), "", request)
    elif cuts:
        yield from embedded(content.decode("latin-1"), "")


def page(source: str, place: str, request: Request, enclosed: Collection[str] = ()) -> Contents:
    """``enclosed`` are the addresses of the files that were saved with the page."""
    if "text" in request.media:
        yield from texts(f"{place}, text", text_of(source, request))
    yield from embedded(source, place)
    if remote := {html.unescape(address) for address in REMOTE.findall(source)}.difference(enclosed):
        yield Omitted(
            place,
            f"It links to pictures or recordings ({len(remote):,}) by their address, and nothing is fetched."
            " Save those that matter, and send them too.",
        )


def decoded(content: bytes) -> str:
    """By the encoding that it declares, or else the likeliest."""
    return str(charset_normalizer.from_bytes(content, threshold=1).best() or "")


def embedded(source: str, place: str) -> Contents:
    for number, found in enumerate(BASE64.finditer(source), 1):
        yield Member(f"{place}, embedded file {number}", partial(_write_decoded, found[1]))


def _write_decoded(written: str, target: BinaryIO) -> None:
    digits = re.sub(r"[^A-Za-z0-9+/]+", "", unquote(html.unescape(written)))
    target.write(base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "=="))


def text_of(source: str, request: Request) -> str:
    """What a reader of the page or document sees. The HTML parser forgives anything, and reads XML too."""
    collector = _TextCollector()
    target: Any = collector
    parser = etree.HTMLParser(target=target, huge_tree=True, no_network=True)
    for start in range(0, len(source) + 1, CHUNK_CHARACTERS):
        request.report(0)
        parser.feed(source[start : start + CHUNK_CHARACTERS] or " ")
    parser.close()
    return re.sub(r"\n\s+", "\n", "".join(collector.pieces)).strip()


class _TextCollector:
    """A target for lxml's parser, which then builds no tree."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._unshown = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._unshown += tag.rpartition(":")[2] in UNSHOWN

    def end(self, tag: str) -> None:
        name = tag.rpartition(":")[2]
        self._unshown -= name in UNSHOWN
        if name in LINE_ENDING or name in SPACING:
            self.data("\n" if name in LINE_ENDING else " ")

    def data(self, text: str) -> None:
        if not self._unshown:
            self.pieces.append(text)

    def close(self) -> None:
        pass
