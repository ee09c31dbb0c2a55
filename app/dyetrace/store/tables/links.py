"""The personal links by which recipients fetch their copies."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from dyetrace.store.tables.base import Base
from dyetrace.store.tables.campaigns import Terms
from dyetrace.store.tables.ledger import Recipient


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
    """To one copy, or to a recipient's copies of a campaign's assets. ``details`` are for mail merge."""

    __tablename__ = "links"

    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"), index=True)
    copy_id: Mapped[str | None] = mapped_column(ForeignKey("copies.id"))
    campaign_id: Mapped[str | None] = mapped_column(ForeignKey("campaigns.id"), index=True)
    details: Mapped[dict[str, Any]]
    revoked_at: Mapped[datetime | None]
    recipient: Mapped[Recipient] = relationship(lazy="joined")
    windows: Mapped[list[DownloadWindow]] = relationship(lazy="selectin")
