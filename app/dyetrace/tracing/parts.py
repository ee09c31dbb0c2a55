"""What unpacking makes of a leak: parts that can be examined, and notes on whatever could not."""

from dataclasses import dataclass
from pathlib import Path

from dyetrace.errors import DyetraceError


@dataclass(frozen=True)
class Upload:
    """A file of a leak. ``name`` is the sender's, and is only ever shown."""

    path: Path
    name: str
    sha256: str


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
