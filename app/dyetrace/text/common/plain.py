"""Plain text files: telling them from binary ones, and reading them."""

import codecs
import re
from pathlib import Path

from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.interfaces.embedding import Format

FORMATS = {"txt": Format("text/plain; charset=utf-8", ".txt")}
SNIFF_BYTES = 8192
CONTROL = re.compile(rb"[\x00-\x07\x0e-\x19\x1c-\x1f]")
MOST_CONTROL_SHARE = 0.01  # a stray one is forgiven; compressed data has one byte in ten
LINE_END = re.compile(r"\r\n|\r|\n")


def is_text(file: Path) -> bool:
    """True also for text that is not in UTF-8, so that `load` gets to say what is wrong with it."""
    with file.open("rb") as stream:
        head = stream.read(SNIFF_BYTES)
    if head.startswith(b"%PDF-"):  # can run for long without a control byte
        return False
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return wide or len(CONTROL.findall(head)) <= MOST_CONTROL_SHARE * len(head)


def load(file: Path, most_bytes: int) -> str:
    """The file's text, with its byte order mark and line ends as they are."""
    if (size := file.stat().st_size) > most_bytes:
        raise TooLargeError(f"The text has {size:,} bytes and the limit is {most_bytes:,}. Send it in parts.")
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError as error:
        line = 1 + line_ends(error.object[: error.start].decode())
        raise UnusableInputError(
            f"Line {line} is not UTF-8: it holds the byte 0x{error.object[error.start]:02x}. Save the text"
            " as UTF-8."
        ) from None


def line_ends(text: str) -> int:
    return len(LINE_END.findall(text))
