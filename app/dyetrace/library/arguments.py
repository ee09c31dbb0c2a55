"""Checks of what callers pass, which marks and copies share."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from dyetrace.errors import UnusableInputError

KEY_BYTES = range(16, 256)

StrPath = str | PathLike[str]


def checked_key(key: bytes) -> bytes:
    if not isinstance(key, bytes) or len(key) not in KEY_BYTES:
        raise UnusableInputError(
            "A key is 16 to 255 secret bytes. Make one with os.urandom(32), and keep it."
        )
    return key


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def format_asked(source: Path, target: Path) -> str | None:
    """The target's suffix, or None for the source's own format."""
    return target.suffix if target.suffix.lower() != source.suffix.lower() else None


@contextmanager
def drafted(source: Path, target: Path) -> Iterator[Path]:
    """A file in a scratch folder, which becomes the target if the block succeeds."""
    if target.exists() and target.samefile(source):
        raise UnusableInputError("The target is the source, which would be lost. Name another file.")
    with TemporaryDirectory(dir=target.parent) as folder:
        yield (draft := Path(folder, "draft"))
        draft.replace(target)
