"""A campaign's saved subject and text, for each kind of mail."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.services.mail import wording
from dyetrace.services.mail.wording import Wording
from dyetrace.store.tables import Campaign, Link, MailKind, MailTemplate, Recipient, new_id


@dataclass(frozen=True)
class Draft:
    """A subject or text that is None stays as it was saved."""

    kind: MailKind
    subject: str | None = None
    text: str | None = None


def current(session: Session, campaign: Campaign, kind: MailKind) -> Wording:
    own = select(MailTemplate).filter_by(campaign_id=campaign.id, kind=kind)
    saved = session.scalar(own.order_by(MailTemplate.id.desc()).limit(1))
    return Wording(saved.subject, saved.text) if saved else wording.DEFAULTS[kind]


def checked(session: Session, campaign: Campaign, draft: Draft) -> Wording:
    saved = current(session, campaign, draft.kind)
    new = Wording(draft.subject or saved.subject, draft.text or saved.text)
    wording.check(new, columns(session, campaign))
    return new


def save(session: Session, campaign: Campaign, draft: Draft) -> MailTemplate:
    """Mails that are queued already keep the wording that they were queued with."""
    new = checked(session, campaign, draft)
    template = MailTemplate(
        id=new_id("tpl"),
        workspace_id=campaign.workspace_id,
        campaign_id=campaign.id,
        kind=draft.kind,
        subject=new.subject,
        text=new.text,
    )
    session.add(template)
    session.flush()
    return template


def columns(session: Session, campaign: Campaign) -> list[str]:
    """The headings of the details that the campaign's people were imported with."""
    both = select(Link.details, Recipient.details).join(Link.recipient).where(Link.campaign_id == campaign.id)
    rows = session.execute(both.order_by(Link.id))
    return list(dict.fromkeys(heading for row in rows for details in row for heading in details))
