"""The state of a campaign's mail, in one answer."""

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from dyetrace.services.access import Caller, owned
from dyetrace.services.mail import audiences, pacing, relay, templates, wording
from dyetrace.services.mail.wording import Wording
from dyetrace.store.opening import Store
from dyetrace.store.tables import Campaign, Mail, MailKind, MailStatus


class Overview(BaseModel):
    available: bool = Field(description="Whether an SMTP server is set")
    unavailable: str | None = Field(description="If not, what to do")
    sender: str | None
    mails_per_minute: float
    paused: str | None = Field(description="Why no mail goes out until `POST /v1/mails/resume`")
    delayed: str | None = Field(description="Why no mail goes out for now. It is tried again by itself")
    invitation: Wording
    reminder: Wording
    placeholders: list[str]
    unsent: int = Field(description="How many would be sent their link now")
    unopened: int = Field(description="How many would be reminded now")
    without_address: int = Field(description="How many recipients cannot be mailed")
    counts: dict[MailStatus, int] = Field(description="People, by the status of their latest mail")


def of(store: Store, caller: Caller, campaign_id: str) -> Overview:
    with store.database.reading() as session:
        campaign, state = owned(session, caller, Campaign, campaign_id), pacing.state(session)
        latest = (
            select(Mail.status, func.count()).filter_by(campaign_id=campaign.id).where(audiences.is_latest())
        )
        counts = dict(session.execute(latest.group_by(Mail.status)).all())

        def count(people: audiences.People) -> int:
            return session.scalars(select(func.count()).select_from(people.subquery())).one()

        return Overview(
            available=bool(store.settings.smtp_host),
            unavailable=None if store.settings.smtp_host else relay.NOT_SET,
            sender=store.settings.mail_from,
            mails_per_minute=store.settings.mails_per_minute,
            paused=state.trouble if state.is_paused else None,
            delayed=None if state.is_paused else state.trouble,
            invitation=templates.current(session, campaign, MailKind.INVITATION),
            reminder=templates.current(session, campaign, MailKind.REMINDER),
            placeholders=wording.placeholders(templates.columns(session, campaign)),
            unsent=count(audiences.chosen(campaign, "unsent")),
            unopened=count(audiences.chosen(campaign, "unopened")),
            without_address=count(audiences.without_address(campaign)),
            counts={status: counts.get(status, 0) for status in MailStatus},
        )
