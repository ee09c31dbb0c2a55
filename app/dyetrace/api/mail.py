"""/v1/campaigns/{id}/mail and /v1/mails: sending each recipient their link, and each mail's status."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import AfterValidator, BaseModel, Field

from dyetrace.api.context import Call, Context, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import MOST_RECIPIENTS_PER_CALL, Page, RecipientName, Text
from dyetrace.services import access
from dyetrace.services.mail import audiences, mailings, overviews, pacing, previews, wording
from dyetrace.services.mail.overviews import Overview
from dyetrace.services.mail.templates import Draft
from dyetrace.services.people import finding
from dyetrace.store import tables
from dyetrace.store.tables import MailKind, MailStatus

router = guarded("mail", tables.Scope.DISTRIBUTE)
ROUTERS = (router,)

Written = Annotated[str, Field(pattern=r"\S"), AfterValidator(wording.without_controls)]


class Words(BaseModel, extra="forbid"):
    """What is left out stays as it was saved. `{first_name|there}` is a placeholder with a fallback."""

    subject: Annotated[Written, Field(max_length=wording.LONGEST_SUBJECT)] | None = Field(
        None, examples=["{title}: your advance copy"]
    )
    text: Annotated[Written, Field(max_length=wording.LONGEST_TEXT)] | None = Field(
        None, examples=["Dear {first_name|colleague},\n\nHere is our new album.\n\n{link}"]
    )


class Template(Words):
    kind: MailKind = MailKind.INVITATION

    @property
    def draft(self) -> Draft:
        return Draft(self.kind, self.subject, self.text)


class Sample(Template):
    recipient_id: Text | None = Field(None, description="Whose details to fill in", examples=[None])


class Trial(Sample):
    to: Text = Field(examples=["publicist@example.com"])


class Sending(Words):
    to: (
        Literal["unsent", "failed", "unknown"]
        | Annotated[list[Text], Field(max_length=MOST_RECIPIENTS_PER_CALL)]
    ) = Field(
        "unsent",
        description="Those who have had no mail with their link, those with this status, or recipients' ids",
    )


class Preview(BaseModel):
    """Its link is a sample, which opens nothing."""

    sender: str | None
    to: str | None
    subject: str
    text: str
    html: str


class Queued(BaseModel):
    queued: int = Field(examples=[400])


class Cancelled(BaseModel):
    cancelled: int


class Mail(BaseModel):
    id: str = Field(examples=["eml_0657d1f4107b52e03a9c41d8f27b65"])
    recipient: RecipientName
    recipient_id: str
    campaign_id: str
    campaign_title: str
    link_id: str
    kind: MailKind
    address: str | None = Field(description="Null before the first attempt, and after an erasure")
    subject: str | None = Field(description="As it was sent; null when `address` is")
    status: MailStatus
    error: str | None = Field(description="Why it was not sent, or not yet")
    attempts: int
    created_at: datetime
    sent_at: datetime | None

    @classmethod
    def of(cls, row: tables.Mail) -> "Mail":
        joined = {
            "recipient": row.recipient.name,
            "campaign_title": row.campaign.title,
            "kind": row.template.kind,
        }
        return cls.model_validate(
            {name: getattr(row, name) for name in cls.model_fields.keys() - joined} | joined
        )


@router.get("/campaigns/{id}/mail")
def get_campaign_mail(call: Call, id: str) -> Overview:
    """Its wording, whom a mail would go to, and how far the sending has come."""
    return overviews.of(call.store, call.caller, id)


@router.put("/campaigns/{id}/mail")
def save_campaign_mail(call: Call, id: str, template: Template) -> Overview:
    """Save a subject and a text. Nothing is sent."""
    mailings.save(call.store, call.caller, id, template.draft)
    return overviews.of(call.store, call.caller, id)


@router.post("/campaigns/{id}/mail/preview")
def preview_mail(call: Call, id: str, sample: Sample | None = None) -> Preview:
    """Nothing is saved or sent."""
    return _shown(call, _preview(call, id, sample or Sample.model_validate({})))


@router.post("/campaigns/{id}/mail/test")
def send_test_mail(call: Call, id: str, trial: Trial) -> Preview:
    """Send the preview to any address. The call ends when the relay has answered."""
    return _shown(call, previews.send_test(call.store, call.caller, id, _preview(call, id, trial), trial.to))


@router.post("/campaigns/{id}/mail/send", status_code=202)
def send_mails(call: Post, id: str, sending: Sending | None = None) -> Queued:
    """Queue a mail to each recipient with their own link, and prepare their streams."""
    sending = sending or Sending.model_validate({})
    draft = Draft(MailKind.INVITATION, sending.subject, sending.text)
    return Queued(queued=mailings.send(call.store, call.caller, id, draft, sending.to))


@router.post("/campaigns/{id}/mail/remind", status_code=202)
def send_reminders(call: Post, id: str, words: Words | None = None) -> Queued:
    """To those who were sent their link, and have not confirmed, played or downloaded anything."""
    draft = Draft(MailKind.REMINDER, **dict(words or {}))
    return Queued(queued=mailings.send(call.store, call.caller, id, draft, "unopened"))


@router.post("/campaigns/{id}/mail/cancel")
def cancel_mails(call: Call, id: str) -> Cancelled:
    """Call back the mails that are still queued."""
    return Cancelled(cancelled=mailings.cancel(call.store, call.caller, id))


@router.post("/mails/resume", status_code=204)
def resume_mails(call: Call) -> None:
    """Try the relay again at once, after it refused the login or was away."""
    pacing.resume(call.store)


@router.get("/mails")
def list_mails(
    call: Call,
    paging: Paged,
    campaign_id: str | None = None,
    recipient_id: str | None = None,
    recipient: Annotated[str | None, Query(description="A name, or an address in any spelling")] = None,
    search: Annotated[str | None, Query(description="Any part of a name, address or detail")] = None,
    status: MailStatus | None = None,
    latest: Annotated[bool, Query(description="Only each person's latest mail in a campaign")] = False,
) -> Page[Mail]:
    table, person = tables.Mail, tables.Mail.recipient_id
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        table.campaign_id == campaign_id if campaign_id else None,
        person.in_(finding.ids_of(recipient_id)) if recipient_id else None,
        person.in_(finding.ids_named(call.caller, recipient)) if recipient else None,
        person.in_(finding.ids_matching(call.caller, search)) if search else None,
        table.status == status if status else None,
        audiences.is_latest() if latest else None,
    )
    return Page[Mail].of([Mail.of(row) for row in rows], paging.limit)


@router.get("/mails/{id}")
def get_mail(call: Call, id: str) -> Mail:
    return Mail.of(access.find(call.store, call.caller, tables.Mail, id))


def _preview(call: Context, campaign_id: str, sample: Sample) -> previews.Preview:
    base_url = call.store.settings.public_url or str(call.request.base_url)
    return previews.preview(call.store, call.caller, campaign_id, sample.draft, sample.recipient_id, base_url)


def _shown(call: Context, preview: previews.Preview) -> Preview:
    return Preview(sender=call.store.settings.mail_from, to=preview.to, **asdict(preview.content))
