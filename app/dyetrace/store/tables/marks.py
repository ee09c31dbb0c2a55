"""Blind marks, and the detections that look for them."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from dyetrace.store.tables.base import Owned, Searchable
from dyetrace.store.tables.jobs import Worked


class MarkingKey(Owned):
    """A workspace marks with its newest, and detects with all. The key itself is in the vault."""

    __tablename__ = "marking_keys"


class Mark(Worked, Searchable):
    """``scheme``, ``strength`` and ``format`` are as they were asked for, and once done as they were used."""

    __tablename__ = "marks"
    searched = ("file_name", "payload")

    file_name: Mapped[str | None]
    payload: Mapped[str] = mapped_column(index=True)
    scheme: Mapped[str | None]
    strength: Mapped[float | None]
    format: Mapped[str | None]
    format_version: Mapped[int | None]
    outcome: Mapped[dict[str, Any] | None]
    fingerprint_version: Mapped[int | None]
    fingerprint: Mapped[bytes | None] = mapped_column(deferred=True)


class Detection(Worked, Searchable):
    __tablename__ = "detections"
    searched = ("file_name", "payloads")

    file_sha256: Mapped[str]
    scheme: Mapped[str | None]
    outcome: Mapped[dict[str, Any] | None]

    @property
    def file_name(self) -> str | None:
        return (self.outcome or {}).get("file_name")

    @property
    def payloads(self) -> list[str]:
        return [mark["payload"] for mark in (self.outcome or {}).get("marks", ())]
