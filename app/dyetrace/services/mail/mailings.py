"""Queueing a campaign's mails, and calling them back. A worker sends them: see `tasks`."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError
from dyetrace.services.access import Caller, owned, replayed
from dyetrace.services.delivery import streams
from dyetrace.services.mail import audiences, relay, templates
from dyetrace.services.mail.audiences import Audience
from dyetrace.services.mail.templates import Draft
from dyetrace.store.bulk import insert_rows
from dyetrace.store.opening import Store
from dyetrace.store.tables import Campaign, Mail, MailStatus, Recipient, new_ids, now


def save(store: Store, caller: Caller, campaign_id: str, draft: Draft) -> None:
    with store.database.writing() as session:
        templates.save(session, owned(session, caller, Campaign, campaign_id), draft)


def send(store: Store, caller: Caller, campaign_id: str, draft: Draft, audience: Audience) -> int:
    """Save the wording, queue the audience's mails, and prepare their streams. Gives their number."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        relay.require_set(store.settings)
        if replayed(session, caller, campaign.id):
            return 0
        _require_sendable(campaign)
        template = templates.save(session, campaign, draft)
        if not isinstance(audience, str):
            audience = _person_ids(session, caller, list(audience))
        people = session.execute(audiences.chosen(campaign, audience).order_by(Recipient.person_id)).all()
        insert_rows(
            session,
            Mail,
            ("id", "recipient_id", "link_id"),
            ((id, *person) for id, person in zip(new_ids("eml", len(people)), people, strict=True)),
            workspace_id=caller.workspace_id,
            key_id=caller.key_id,
            campaign_id=campaign.id,
            template_id=template.id,
            status=MailStatus.QUEUED.value,
            attempts=0,
            created_at=now(),
            due_at=now(),
        )
        streams.prepare(session, store, [link_id for _, link_id in people])
        caller.log(session, "campaign.mailed", campaign_id=campaign.id, kind=draft.kind, mails=len(people))
        return len(people)


def cancel(store: Store, caller: Caller, campaign_id: str) -> int:
    """Call back the campaign's mails that are still queued. Gives their number."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        queued = update(Mail).filter_by(campaign_id=campaign.id, status=MailStatus.QUEUED)
        cancelled = queued.values(status=MailStatus.CANCELLED, error="It was called back.")
        return len(session.scalars(cancelled.returning(Mail.id)).all())


def _require_sendable(campaign: Campaign) -> None:
    if campaign.closed_at:
        raise ConflictError("The campaign is closed, so its links would not open. Reopen it first.")
    if campaign.expires_at and campaign.expires_at <= now():
        raise ConflictError("The campaign has expired, so its links would not open. Move its end first.")
    if not campaign.asset_ids:
        raise ConflictError("The campaign has no assets, so its links would show nothing. Add them first.")


def _person_ids(session: Session, caller: Caller, recipient_ids: list[str]) -> list[str]:
    own = select(Recipient.id, Recipient.person_id).filter_by(workspace_id=caller.workspace_id)
    known = dict(session.execute(own.where(Recipient.id.in_(recipient_ids))).all())
    return [known.get(id) or owned(session, caller, Recipient, id).person_id for id in recipient_ids]
