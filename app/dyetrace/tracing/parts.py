"""What unpacking makes of a leak: parts that can be examined, and notes on whatever could not."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from dyetrace.errors import FAULT, DyetraceError

NUMERICAL_FAULTS = (ArithmeticError, IndexError, MemoryError, ValueError, cv2.error)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upload:
    """A file of a leak. ``name`` is the sender's, and is only ever shown.

    Without a ``sha256``, the file is hashed if it turns out to be a part.
    """

    path: Path
    name: str
    sha256: str = ""


@dataclass(frozen=True)
class Part:
    """One recording, picture or text, as a file at ``path`` that its medium's finder can examine.

    ``file`` is the place of the upload that it came from, and ``locator`` leads a person to it, as in
    ``album.zip/kit.pdf, page 3``. ``path`` is the upload's own if the part is that whole file.
    """

    file: int
    locator: str
    medium: str
    path: Path
    sha256: str


@dataclass(frozen=True)
class Note:
    """Something in a leak that was not examined, and why.

    ``refusal`` is set if that is a whole upload, which is of no use: empty, of an unknown kind or too large.
    """

    file: int
    locator: str
    reason: str
    refusal: DyetraceError | None = None


@contextmanager
def noting(part: Part, notes: list[Note]) -> Iterator[None]:
    """A failure to examine the part in the block becomes a note, so that it does not fail the other parts."""
    try:
        yield
    except DyetraceError as error:
        if error.status >= FAULT:
            raise
        notes.append(Note(part.file, part.locator, str(error), error))
    except NUMERICAL_FAULTS:
        logger.exception("A part could not be examined")
        reason = "A fault in dyetrace kept it from being examined in full. The service's log has the details."
        notes.append(Note(part.file, part.locator, reason))
