"""Campaigns, and the terms that they share with links."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from dyetrace.store.tables.base import Owned, Searchable


class Terms(Owned):
    """When, how often and in what format copies may be fetched."""

    __abstract__ = True

    not_before: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    max_downloads: Mapped[int | None]
    format: Mapped[str | None]


class Campaign(Terms, Searchable):
    """Its recipients are those of its links, which serve nothing while it is closed.

    ``asset_ids`` are in the order of the tracks, and none of them is deleted. The cover is a picture that
    need not be among them, and of which each recipient has a copy too. ``notice`` is the wording that a
    recipient must confirm first, if any.
    """

    __tablename__ = "campaigns"
    searched = ("title",)

    title: Mapped[str]
    asset_ids: Mapped[list[str]]
    message: Mapped[str | None]
    notice: Mapped[str | None]
    cover_asset_id: Mapped[str | None] = mapped_column(ForeignKey("assets.id"))
    closed_at: Mapped[datetime | None]

    @property
    def marked_asset_ids(self) -> list[str]:
        """Those of which each recipient has a copy."""
        return list(dict.fromkeys(filter(None, (*self.asset_ids, self.cover_asset_id))))

    def without(self, asset_id: str) -> dict[str, Any]:
        """The changes to its columns that remove an asset."""
        cover = {"cover_asset_id": None} if self.cover_asset_id == asset_id else {}
        return {"asset_ids": [id for id in self.asset_ids if id != asset_id], **cover}
