"""Who gets a mail: as queries when it is queued, and as a check at the moment that it is sent."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Select, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from dyetrace.errors import GoneError
from dyetrace.services.delivery import links
from dyetrace.services.people import finding
from dyetrace.store.tables import PENDING, Campaign, Link, Mail, MailKind, MailStatus, Recipient, now

People = Select[str, str]
"""Each person's id, and that of their link."""

Audience = Literal["unsent", "unopened", "failed", "unknown"] | Sequence[str]
"""One of these groups, or the people with these ids."""

NOT_SENT = {
    "closed": "The campaign was closed.",
    "expired": "The link had expired.",
    "revoked": "The link was revoked.",
}


def members(campaign: Campaign) -> People:
    """Everyone who has a link that is open, or that will be."""
    return (
        select(Recipient.person_id, func.min(Link.id))
        .join_from(Link, Recipient, Link.recipient_id == Recipient.id)
        .where(Link.campaign_id == campaign.id, Link.revoked_at.is_(None))
        .where(or_(Link.expires_at.is_(None), Link.expires_at > now()))
        .where(Recipient.revoked_at.is_(None), Recipient.erased_at.is_(None))
        .group_by(Recipient.person_id)
    )


def without_address(campaign: Campaign) -> People:
    return members(campaign).where(Recipient.address.is_(None))


def chosen(campaign: Campaign, audience: Audience) -> People:
    """Nobody is chosen who has a mail on its way, so asking twice queues nothing twice."""
    person = Recipient.person_id
    free = members(campaign).where(
        Recipient.address.is_not(None), person.not_in(_mailed(campaign, Mail.status.in_(PENDING)))
    )
    live = select(Link.id).filter_by(campaign_id=campaign.id, revoked_at=None).correlate(None)
    match audience:
        case "unsent":  # which takes in those whose link was replaced since
            tried = _mailed(campaign, Mail.status != MailStatus.CANCELLED, Mail.link_id.in_(live))
            return free.where(person.not_in(tried))
        case "unopened":
            sent = _mailed(campaign, Mail.status == MailStatus.SENT, Mail.link_id.in_(live))
            return free.where(
                person.in_(sent), or_(Link.not_before.is_(None), Link.not_before <= now())
            ).having(func.count(Link.opened_at) == 0)
        case "failed" | "unknown":
            return free.where(person.in_(_mailed(campaign, Mail.status == audience, is_latest())))
    return free.where(person.in_(audience))


def is_latest() -> ColumnElement[bool]:
    """That a mail gives its person's status in the campaign: none came after it that was not cancelled."""
    other = aliased(Mail)
    same = other.recipient_id == Mail.recipient_id, other.campaign_id == Mail.campaign_id
    stands, other_stands = Mail.status != MailStatus.CANCELLED, other.status != MailStatus.CANCELLED
    goes_before = or_(other_stands & ~stands, (other.id > Mail.id) & (other_stands | ~stands))
    return ~exists().where(*same, goes_before).correlate(Mail)


def link_for(session: Session, mail: Mail) -> Link:
    """The person's link as it is now. Raises `GoneError` if the mail must not go any more."""
    if not (mail.recipient.may_be_served and mail.recipient.address):
        raise GoneError(f"The recipient was {'erased' if mail.recipient.erased_at else 'revoked'}.")
    # With the campaign in the query, SQLite would read all of its links rather than the person's few.
    theirs = select(Link.id, Link.campaign_id).where(Link.recipient_id.in_(finding.ids_of(mail.recipient_id)))
    ids = sorted(id for id, campaign_id in session.execute(theirs) if campaign_id == mail.campaign_id)
    held = [session.get_one(Link, id) for id in ids]
    link = next((each for each in held if links.state(each) not in NOT_SENT), None)
    if not link:
        raise GoneError(NOT_SENT[links.state(held[-1])])
    if mail.template.kind == MailKind.REMINDER and any(
        each.opened_at and not each.revoked_at for each in held
    ):
        raise GoneError("They opened their link in the meantime.")
    return link


def _mailed(campaign: Campaign, *conditions: ColumnElement[bool]) -> Select[str]:
    return select(Mail.recipient_id).where(Mail.campaign_id == campaign.id, *conditions)
