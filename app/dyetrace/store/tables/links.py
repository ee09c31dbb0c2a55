"""The personal links by which recipients fetch their copies, and what was done by them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, select, text
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from dyetrace.store.tables.base import Base, Owned, now
from dyetrace.store.tables.campaigns import Campaign, Terms
from dyetrace.store.tables.ledger import Asset, Copy, Recipient

HAS_BROWSER = text("browser IS NOT NULL")


class DownloadWindow(Base):
    """The latest download of one ``item`` of a link: a copy's id, or the ZIP.

    ``number`` counts the windows so far, and ``probe_bytes`` what went out since without opening another.
    ``ranges`` holds the start and stop of what went out in this one. It has made ``entries`` in the log,
    and ``unlogged`` sums the small responses that will be logged together at ``log_at``.
    """

    __tablename__ = "download_windows"

    link_id: Mapped[str] = mapped_column(ForeignKey("links.id"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(default=0)
    probe_bytes: Mapped[int] = mapped_column(default=0)
    size: Mapped[int] = mapped_column(default=0)
    bytes_left: Mapped[int] = mapped_column(default=0)
    ranges: Mapped[list[list[int]]] = mapped_column(JSON, default=list)
    is_finished: Mapped[bool] = mapped_column(default=False)
    last_byte_at: Mapped[datetime | None]
    entries: Mapped[int] = mapped_column(default=0)
    unlogged: Mapped[dict[str, Any] | None]
    log_at: Mapped[datetime | None] = mapped_column(index=True)


class Link(Terms):
    """To one copy, or to a recipient's copies of a campaign's assets. ``details`` are for mail merge.

    ``opened_at`` is when its holder first confirmed, played or downloaded anything. ``notice_sha256`` names
    the wording that they last confirmed. Its streams are prepared from the position ``next_stream``, if that
    is not null, and are kept until ``streams_until``.
    """

    __tablename__ = "links"

    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"), index=True)
    copy_id: Mapped[str | None] = mapped_column(ForeignKey("copies.id"))
    campaign_id: Mapped[str | None] = mapped_column(ForeignKey("campaigns.id"), index=True)
    details: Mapped[dict[str, Any]]
    revoked_at: Mapped[datetime | None]
    replaces_id: Mapped[str | None]
    opened_at: Mapped[datetime | None]
    notice_sha256: Mapped[str | None]
    notice_confirmed_at: Mapped[datetime | None]
    next_stream: Mapped[int | None] = mapped_column(index=True)
    streams_until: Mapped[datetime | None]
    recipient: Mapped[Recipient] = relationship(lazy="joined")
    campaign: Mapped[Campaign | None] = relationship(lazy="selectin")
    windows: Mapped[list[DownloadWindow]] = relationship(lazy="selectin")
    asset_title: Mapped[str | None] = column_property(
        select(Asset.title)
        .join(Copy)
        .where(Copy.id == copy_id)
        .correlate_except(Asset, Copy)
        .scalar_subquery(),
        expire_on_flush=False,
    )

    @property
    def title(self) -> str | None:
        return self.campaign.title if self.campaign else self.asset_title


class Wording(Base):
    """The text of a notice that someone has confirmed. The log holds its hash."""

    __tablename__ = "wordings"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Action(StrEnum):
    """A view is a picture or a text that a page fetched as it loaded, perhaps in a mail scanner."""

    PLAY = "play"
    VIEW = "view"
    DOWNLOAD = "download"
    CONFIRM = "confirm"


class Activity(Owned):
    """One `Action` by a link's holder, or a download by a key. It lasts until the request at ``last_at``.

    A ZIP makes a row for each copy in it. A download ``is_repeat`` if it continues one that began elsewhere.
    ``address``, ``place`` and ``browser`` are personal data, which is why they are here and not in the log.
    """

    __tablename__ = "activity"
    __table_args__ = (
        Index(None, "workspace_id", "id"),
        Index(None, "campaign_id", "id"),
        Index(None, "created_at", sqlite_where=HAS_BROWSER, postgresql_where=HAS_BROWSER),
    )

    kind: Mapped[str]
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"), index=True)
    link_id: Mapped[str | None] = mapped_column(ForeignKey("links.id"), index=True)
    key_id: Mapped[str | None] = mapped_column(ForeignKey("api_keys.id"))
    campaign_id: Mapped[str | None] = mapped_column(ForeignKey("campaigns.id"))
    copy_id: Mapped[str | None] = mapped_column(ForeignKey("copies.id"), index=True)
    format: Mapped[str | None]
    in_zip: Mapped[bool] = mapped_column(default=False)
    is_repeat: Mapped[bool] = mapped_column(default=False)
    notice_sha256: Mapped[str | None] = mapped_column(ForeignKey("wordings.sha256"))
    last_at: Mapped[datetime] = mapped_column(default=now)
    address: Mapped[str | None]
    place: Mapped[str | None]
    browser: Mapped[str | None]
