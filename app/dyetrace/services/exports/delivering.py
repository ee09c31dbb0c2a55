"""Gathering an accused's mails, confirmed notices, plays and downloads."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from dyetrace.evidence.delivery import ActivityRecord, Deliveries, DeliveryRecord, MailRecord
from dyetrace.evidence.grounds import copies_of
from dyetrace.services.people import finding
from dyetrace.store.tables import Action, Activity, Campaign, Copy, Link, Mail, MailStatus, Wording
from dyetrace.tracing.result import Result

ATTEMPTED = (MailStatus.SENT, MailStatus.FAILED, MailStatus.UNKNOWN)


def deliveries(session: Session, result: Result) -> Deliveries:
    return Deliveries(
        accused=[_record(session, each.recipient, copies_of(result, each)) for each in result.accused]
    )


def _record(session: Session, name: str, copy_ids: list[str]) -> DeliveryRecord:
    copies = [session.get_one(Copy, id) for id in copy_ids]
    link_ids, person = _link_ids(session, copies), finding.ids_of(copies[0].recipient_id)
    theirs = select(Activity).where(
        Activity.link_id.in_(link_ids), or_(Activity.copy_id.in_(copy_ids), Activity.kind == Action.CONFIRM)
    )
    activity = [
        ActivityRecord(
            at=row.created_at,
            **{name: getattr(row, name) for name in ActivityRecord.model_fields.keys() - {"at"}},
        )
        for row in session.scalars(theirs.order_by(Activity.id))
    ]
    confirmed = dict.fromkeys(each.notice_sha256 for each in activity if each.kind == Action.CONFIRM)
    mails = select(Mail).where(
        Mail.recipient_id.in_(person), Mail.link_id.in_(link_ids), Mail.status.in_(ATTEMPTED)
    )
    return DeliveryRecord(
        recipient=name,
        link_ids=link_ids,
        notices={str(sha256): session.get_one(Wording, sha256).text for sha256 in confirmed},
        mails=[_mail(row) for row in session.scalars(mails.order_by(Mail.id))],
        activity=activity,
    )


def _link_ids(session: Session, copies: list[Copy]) -> list[str]:
    """The holder's links that offer these copies, or served them before they left the campaign."""
    copy_ids, asset_ids = {copy.id for copy in copies}, {copy.asset_id for copy in copies}
    used = select(Activity.campaign_id).where(Activity.copy_id.in_(copy_ids)).distinct()
    served = set(session.scalars(used))
    theirs = select(Link.id, Link.copy_id, Campaign).outerjoin(Campaign, Campaign.id == Link.campaign_id)
    rows = session.execute(theirs.where(Link.recipient_id.in_(finding.ids_of(copies[0].recipient_id))))
    return sorted(
        link_id
        for link_id, copy_id, campaign in rows
        if copy_id in copy_ids
        or (
            campaign and (campaign.id in served or asset_ids & {*campaign.asset_ids, campaign.cover_asset_id})
        )
    )


def _mail(row: Mail) -> MailRecord:
    return MailRecord(
        id=row.id,
        link_id=row.link_id,
        kind=row.template.kind,
        status=row.status,
        at=row.sent_at or row.due_at,
        address=row.address,
        subject=row.subject,
    )
