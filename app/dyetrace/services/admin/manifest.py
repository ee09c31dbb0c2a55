"""A backup's manifest. It is written last, and pins the database, which holds each blob's SHA-256."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from dyetrace.errors import UnusableInputError
from dyetrace.services.files import digest
from dyetrace.store.blobs import write_private
from dyetrace.store.folder import MANIFEST

STAMP = "PRAGMA user_version"
"""It is 1 in the database of a backup that gets a manifest. A data folder and an early backup have 0."""


@dataclass(frozen=True)
class Manifest:
    made_at: datetime
    files: dict[str, str]
    """The SHA-256 of the database, and of any secret, by file name."""

    @classmethod
    def of(cls, made_at: datetime, *files: Path) -> Self:
        return cls(made_at, {file.name: _sha256(file) for file in files if file.exists()})

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            manifest = cls(datetime.fromisoformat(stored["made_at"]), dict(stored["files"]))
            if manifest._as_json() == stored:
                return manifest
        except (ValueError, KeyError, TypeError):
            pass
        raise damaged_backup(f"its {MANIFEST} was changed")

    def write(self, folder: Path) -> None:
        write_private(folder / MANIFEST, json.dumps(self._as_json(), indent=1))

    def verify(self, folder: Path) -> None:
        for name, sha256 in self.files.items():
            if not (folder / name).exists() or _sha256(folder / name) != sha256:
                raise damaged_backup(f"its file {name} is missing or was changed")

    def _as_json(self) -> dict[str, object]:
        content = {"made_at": self.made_at.isoformat(), "files": self.files}
        return {**content, "sha256": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()}


def damaged_backup(why: str) -> UnusableInputError:
    return UnusableInputError(
        f"The backup is unfinished or damaged: {why}. Use another, or restore what is left with --salvage."
    )


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return digest(content)
