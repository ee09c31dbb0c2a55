"""Campaigns, and the personal links by which recipients fetch their copies."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from dyetrace.store.tables.base import Base, Owned
from dyetrace.store.tables.ledger import Recipient


class Terms(Owned):
    """When, how often and in what format copies may be fetched."""

    __abstract__ = True

    not_before: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    max_downloads: Mapped[int | None]
    format: Mapped[str | None]


class Campaign(Terms):
    """Its recipients are those of its links."""

    __tablename__ = "campaigns"

    title: Mapped[str]
    asset_ids: Mapped[list[str]]


class Allowance(Base):
    """How often one ``item`` of a link was downloaded, and the last time's ``parts`` and ``bytes_left``."""

    __tablename__ = "allowances"

    link_id: Mapped[str] = mapped_column(ForeignKey("links.id"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    downloads: Mapped[int]
    bytes_left: Mapped[int]
    parts: Mapped[int]


class Link(Terms):
    """To one copy, or to a recipient's copies of a campaign's assets. ``details`` are for mail merge."""

    __tablename__ = "links"

    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"), index=True)
    copy_id: Mapped[str | None] = mapped_column(ForeignKey("copies.id"))
    campaign_id: Mapped[str | None] = mapped_column(ForeignKey("campaigns.id"), index=True)
    details: Mapped[dict[str, Any]]
    revoked_at: Mapped[datetime | None]
    recipient: Mapped[Recipient] = relationship(lazy="joined")
    allowances: Mapped[list[Allowance]] = relationship(lazy="selectin")
