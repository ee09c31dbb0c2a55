"""Folders on this machine for work in progress."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dyetrace.core.scratch_space import LEAST_FREE_BYTES
from dyetrace.store.tables import new_serial

OLD_SECONDS = 3600


class Scratch:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder

    @contextmanager
    def folder(self, name: str | None = None) -> Iterator[Path]:
        """A private folder, removed afterwards."""
        folder = self._folder / (name or new_serial())
        folder.mkdir()
        try:
            yield folder
        finally:
            self.remove(folder.name)

    def old(self) -> Iterator[str]:
        """The folders that are older than any upload takes to be stored."""
        for folder in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - OLD_SECONDS:
                    yield folder.name

    def remove(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def take_temporary_files(self) -> None:
        """Put this process's temporary files here. They hold masters, and can outgrow the system's folder."""
        tempfile.tempdir = str(self._folder)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def has_room(self, size: int = 0) -> bool:
        return self.free_bytes() > LEAST_FREE_BYTES + size
