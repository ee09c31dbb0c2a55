"""Files that are too large for SQL: masters, leaks and rendered copies."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

OLD_SCRATCH_SECONDS = 3600


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, name: str) -> Path:
        return self._folder / name

    def add(self, name: str, content: BinaryIO) -> str:
        """Store the content durably, and return its SHA-256."""
        with self.scratch(name.replace("/", "-")) as scratch:
            with (scratch / "upload").open("wb") as file:
                shutil.copyfileobj(content, file)
            sha256 = self.seal(scratch / "upload")
            self.adopt(name, scratch / "upload")
            return sha256

    def seal(self, file: Path) -> str:
        """Flush a finished scratch file to the disk, and return its SHA-256."""
        with file.open("rb") as content:
            os.fsync(content.fileno())
            return hashlib.file_digest(content, "sha256").hexdigest()

    def adopt(self, name: str, file: Path) -> None:
        """Move a sealed file into the store. This is quick enough to do inside a transaction."""
        target = self.path(name)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
        sync_folder(target.parent)

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """A private folder for work in progress, removed afterwards."""
        folder = self.path("scratch") / name
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            self.remove_scratch(name)

    def old_scratch(self) -> Iterator[str]:
        """The scratch folders that are older than any upload takes to be stored."""
        for folder in self.path("scratch").glob("*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - OLD_SCRATCH_SECONDS:
                    yield folder.name

    def remove_scratch(self, name: str) -> None:
        shutil.rmtree(self.path("scratch") / name, ignore_errors=True)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(file: Path, text: str) -> None:
    """Write a secret durably, for its owner's eyes only."""
    file.touch(0o600)
    with file.open("w") as out:
        print(text, file=out, flush=True)
        os.fsync(out.fileno())
    sync_folder(file.parent)
