"""Mail, mailboxes, and web pages that were saved as MHTML, which is the same format."""

import base64
import email
import email.policy
import re
from collections.abc import Collection
from email.errors import CloseBoundaryNotFoundDefect
from email.header import decode_header, make_header
from email.message import Message
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any

from dyetrace.core import limits
from dyetrace.formats.containers import markup
from dyetrace.formats.containers.contents import (
    DAMAGED,
    ENCRYPTED,
    Contents,
    Itself,
    Member,
    Omitted,
    Request,
    UnreadableError,
    of_bytes,
    texts,
)
from dyetrace.formats.containers.streams import occurrences, of_range

# Headers, of which one shows that this is no plain memo. Apple Mail puts the length in a line before them.
PREAMBLE = rb"(\xef\xbb\xbf|\d+ *\n|From [^\n]*\n)?"
SIGNATURE = (
    PREAMBLE + rb"(?=[\w-]+:)([^\r\n][^\n]*+\n)*?"
    rb"(?i:mime-version|content-type|content-transfer-encoding|received|return-path|delivered-to|arc-seal):"
)
SEPARATOR = re.compile(rb"\nFrom \S* .*\d\d:\d\d.*\n[\w-]+:")
MOST_HEADER_CHARACTERS = 4096
ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
SIGNATURE_TYPES = (
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
)


class _Policy(email.policy.Compat32):
    """Reads headers as UTF-8, and cuts long ones short, since their parameters take quadratic time."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:MOST_HEADER_CHARACTERS].encode(errors="surrogateescape").decode(errors="replace")


def contents(file: Path, request: Request) -> Contents:
    size = file.stat().st_size
    with file.open("rb") as stream:
        separators = occurrences(file, b"\nFrom ") if stream.read(5) == b"From " else ()
        starts = (at + 1 for at in separators if stream.seek(at) and SEPARATOR.match(stream.read(500)))
        if second := next(starts, None):
            for number, (start, stop) in enumerate(pairwise(chain([0, second], starts, [size])), 1):
                request.report(start / size)
                yield Member(f", message {number}", of_range(file, start, stop))
            return
    if size > markup.MOST_BYTES:
        raise UnreadableError(markup.TOO_LARGE)
    message = _parsed(re.sub(rb"\A" + PREAMBLE, b"", file.read_bytes()), request)
    if all(
        map(_is_only_text, message.walk())
    ):  # a part may be enclosed in evidence, and attachments must not
        yield Itself("text")
    enclosed = {"".join(part.get("Content-Location", "").split()) for part in message.walk()}
    yield from _parts(message, "", request, enclosed)


def _parsed(content: bytes, request: Request) -> Message:
    made = count()

    def new_part(policy: Any = None) -> Message:
        request.report(0)
        if next(made) > limits.in_force().max_leak_members:
            raise UnreadableError("The mail has too many parts. Save those that matter, and send them.")
        return Message(policy)

    return email.message_from_bytes(content, new_part, policy=_Policy())


def _is_only_text(part: Message) -> bool:
    content = part.get_payload(decode=True)
    holds_files = part.get_filename() or (isinstance(content, bytes) and b";base64," in content)
    return part.get_content_maintype() in ("multipart", "text") and not holds_files


def _parts(part: Message, mail: str, request: Request, enclosed: Collection[str]) -> Contents:
    """``mail`` is the place of the mail that this is a part of."""
    kind, name = part.get_content_type(), _name(part)
    children: Any = part.get_payload() if part.is_multipart() else []
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects):
        yield Omitted(mail, DAMAGED)
    if kind in ENCRYPTED_TYPES:
        yield Omitted(mail, ENCRYPTED)
    elif kind == "message/rfc822" and part.get("Content-Transfer-Encoding", "").lower() == "base64":
        yield Member(name or ", attached mail", of_bytes(base64.b64decode(children[0].get_payload() + "==")))
    elif children:
        within = mail + (name or ", attached mail") if kind.startswith("message/") else mail
        for child in children:
            yield from _parts(child, within, request, enclosed)
    elif kind not in SIGNATURE_TYPES and isinstance(content := part.get_payload(decode=True), bytes):
        if kind == "text/html" and not part.get_filename():
            yield from markup.page(_text(part, content), mail + (name or ", HTML body"), request, enclosed)
        elif kind == "text/plain" and not name:
            yield from texts(f"{mail}, body", body := _text(part, content))
            yield from markup.embedded(body, f"{mail}, body")
        else:
            yield Member(mail + (name or ", attachment"), of_bytes(content))


def _text(part: Message, content: bytes) -> str:
    try:
        return content.decode(part.get_content_charset(""), "replace")
    except (LookupError, ValueError):  # no character set is named, or an unknown one
        return markup.decoded(content)


def _name(part: Message) -> str:
    """The part's place in its mail, or nothing if it has no name."""
    address = part.get("Content-Location", "").partition("?")[0].rpartition("/")[2]
    name = part.get_filename() or address
    try:
        return name and f"/{make_header(decode_header(name))}"
    except (LookupError, ValueError, email.errors.MessageError):
        return f"/{name}"
