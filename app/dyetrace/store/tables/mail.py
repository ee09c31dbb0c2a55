"""The mails that bring recipients their links, and the state of the SMTP relay."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from dyetrace.store.tables.base import Base, Owned
from dyetrace.store.tables.campaigns import Campaign
from dyetrace.store.tables.ledger import Recipient


class MailKind(StrEnum):
    INVITATION = "invitation"
    REMINDER = "reminder"


class MailStatus(StrEnum):
    """`sent` means that the relay took the mail, and `unknown` that it may have."""

    QUEUED = "queued"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"
    CANCELLED = "cancelled"


PENDING = (MailStatus.QUEUED, MailStatus.SENDING)


class MailTemplate(Owned):
    """A subject and a text with placeholders. A row never changes: a campaign's newest of a kind applies."""

    __tablename__ = "mail_templates"

    campaign_id: Mapped[str] = mapped_column(ForeignKey("campaigns.id"), index=True)
    kind: Mapped[str]
    subject: Mapped[str]
    text: Mapped[str]


class Mail(Owned):
    """One mail to one person, whose ``person_id`` is its ``recipient_id``.

    ``link_id``, ``address`` and ``subject`` are as of the last attempt. A queued mail waits for ``due_at``.
    """

    __tablename__ = "mails"
    __table_args__ = (Index(None, "status", "due_at", "id"), Index(None, "recipient_id", "campaign_id", "id"))

    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    campaign_id: Mapped[str] = mapped_column(ForeignKey("campaigns.id"), index=True)
    template_id: Mapped[str] = mapped_column(ForeignKey("mail_templates.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"))
    link_id: Mapped[str] = mapped_column(ForeignKey("links.id"))
    address: Mapped[str | None]
    subject: Mapped[str | None]
    status: Mapped[str]
    error: Mapped[str | None]
    attempts: Mapped[int]
    due_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    campaign: Mapped[Campaign] = relationship(lazy="selectin")
    template: Mapped[MailTemplate] = relationship(lazy="selectin")
    recipient: Mapped[Recipient] = relationship(lazy="joined")


class RelayState(Base):
    """One row, which all processes share. ``next_at`` is the earliest time for the next mail, by the rate.

    After ``failures`` in a row, the relay is left alone until ``retry_at``, or for as long as it
    ``is_paused``. ``trouble`` says why.
    """

    __tablename__ = "relay_state"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    next_at: Mapped[datetime]
    retry_at: Mapped[datetime]
    failures: Mapped[int]
    is_paused: Mapped[bool]
    trouble: Mapped[str | None]
