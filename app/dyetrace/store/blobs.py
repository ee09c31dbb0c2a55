"""The blob store, for files that are too large for SQL: its interface, and the one in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol


class Blobs(Protocol):
    """Asking for a blob that is not there raises `FileNotFoundError`."""

    def put(self, name: str, file: Path) -> None:
        """Store a scratch file durably. The file may be moved rather than copied."""

    def open(self, name: str) -> BinaryIO: ...

    def fetch(self, name: str, scratch: Path) -> Path:
        """The blob as a file, to be read only. A copy may be made in the folder ``scratch``."""

    def remove(self, name: str) -> None: ...

    def exists(self, name: str) -> bool: ...

    def names(self) -> Iterator[str]: ...

    def answers(self) -> bool:
        """Whether it can be read."""

    def trouble(self) -> str | None:
        """Why new blobs cannot be stored, if they cannot."""


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, file: Path) -> None:
        target = self._folder / name
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            sync(self._folder)
        sync(file)
        file.replace(target)
        sync(target.parent)

    def open(self, name: str) -> BinaryIO:
        return (self._folder / name).open("rb")

    def fetch(self, name: str, scratch: Path) -> Path:
        return (self._folder / name).resolve(strict=True)

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def exists(self, name: str) -> bool:
        return (self._folder / name).exists()

    def names(self) -> Iterator[str]:
        return (file.relative_to(self._folder).as_posix() for file in self._folder.glob("*/*"))

    def answers(self) -> bool:
        return os.access(self._folder, os.R_OK)

    def trouble(self) -> str | None:
        return (
            None if os.access(self._folder, os.W_OK) else "The blob store's folder is missing or read-only."
        )


def sync(path: Path) -> None:
    """Flush a file's content, or a folder's entries, to the disk (fsync)."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(file: Path, text: str) -> None:
    """Write a file atomically and durably, readable only by its owner."""
    (draft := file.with_name(f".{file.name}")).touch(0o600)
    draft.write_text(f"{text}\n")
    sync(draft)
    draft.replace(file)
    sync(file.parent)
