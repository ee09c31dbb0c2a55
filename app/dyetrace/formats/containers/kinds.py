"""Choosing a file's reader by its content. Its name is never asked."""

import re
from functools import partial
from pathlib import Path

from dyetrace.formats.audio.containers import container_of
from dyetrace.formats.containers import compressed, mail, markup, media, pdf, pictures, tar, webarchive, zip
from dyetrace.formats.containers.contents import Contents, Itself, Omitted, Reader, Request
from dyetrace.formats.image.reading import format_of

HEAD_BYTES = 8192
# Fonts, and what macOS leaves in archives: AppleDouble files and .DS_Store.
NO_CONTENT = re.compile(rb"\0\x01\0\0\0|OTTO\0|true\0|ttcf\0|wOF[F2]|\0\x05\x16\x07|\0\0\0\x01Bud1")
LEAST_CONTENT_BYTES = 256  # no picture or recording of any kind that is smaller can hold a mark


def _unread(reason: str, file: Path, request: Request) -> Contents:
    yield Omitted("", reason)


def _rtf(file: Path, request: Request) -> Contents:
    yield Itself("text")
    yield Omitted("", "It is RTF, and was read only as plain text. Save it as DOCX or PDF, and send that.")


UNREAD_ARCHIVES = {
    "a 7z archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "a Cabinet archive": rb"MSCF\0\0\0\0",
    "compressed by compress, lzip or LZ4": rb"\x1f\x9d[\x89-\x90]|LZIP\x01|\x04\x22\x4d\x18",
}
OLD_OFFICE = (
    "It is an older or an encrypted Office file, or an Outlook message, and those are not opened."
    " Save it as DOCX, PDF or EML, with no password, and send that."
)
SIGNATURES: dict[bytes, Reader] = {
    rb"PK\x03\x04|PK\x05\x06|PK\x07\x08PK|PK00PK": zip.contents,
    rb"(\xef\xbb\xbf)?\s*%PDF-": pdf.contents,
    **compressed.READERS,
    mail.SIGNATURE: mail.contents,
    webarchive.SIGNATURE: webarchive.contents,
    rb"\{\\rtf1": _rtf,
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": partial(_unread, OLD_OFFICE),
    **{
        signature: partial(_unread, f"It is {kind}, which is not opened. Unpack it, and send what it holds.")
        for kind, signature in UNREAD_ARCHIVES.items()
    },
}


def readers_of(file: Path, *, is_text: bool) -> list[Reader]:
    """Empty if the file is of an unknown kind. A second reader reads an archive that is joined to its end.

    Archives are tried before recordings, since the MP3 frames that one stores would pass for a recording.
    """
    head = _head(file)
    if tar.recognises(head):
        return [tar.contents]
    for signature, reader in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return [reader]
    appended: list[Reader] = [zip.appended] * zip.is_appended(file)
    if format := format_of(file):
        return [partial(pictures.contents, format), *appended]
    container = container_of(file)
    if container in (None, "mp3") and not is_text:  # MP3 frames may be the sound of a video
        further = (name for name, start in media.SIGNATURES.items() if re.match(start, head, re.DOTALL))
        container = next(further, container)
    if container:
        return [partial(media.contents, container), *appended]
    if is_text:
        return [markup.contents, *appended]
    return [pdf.contents] if b"%PDF-" in head[:1024] else appended


def holds_nothing(file: Path) -> bool:
    """Whether a file of an unknown kind plainly cannot hold a copy, and so deserves no note."""
    head = _head(file)
    return len(head) < LEAST_CONTENT_BYTES or NO_CONTENT.match(head) is not None


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES)
