"""What an accused was sent and what was done with their link, as the evidence ZIP holds it."""

from datetime import datetime

from pydantic import BaseModel, Field


class MailRecord(BaseModel):
    id: str
    link_id: str
    kind: str
    status: str = Field(description="sent, failed or unknown")
    at: datetime
    address: str | None = Field(description="Null, like the subject, once the recipient is erased")
    subject: str | None


class ActivityRecord(BaseModel):
    """A confirmation of a notice, or a play, view or download of a copy."""

    at: datetime
    kind: str
    link_id: str
    copy_id: str | None
    notice_sha256: str | None = Field(description="Of the notice that had been confirmed by then")
    address: str | None = Field(description="Null, like the browser, once it is no longer kept")
    browser: str | None


class DeliveryRecord(BaseModel):
    """Of the links that led to the copies on which one person is accused."""

    recipient: str
    link_ids: list[str]
    notices: dict[str, str] = Field(description="Each wording that was confirmed, by its SHA-256")
    mails: list[MailRecord]
    activity: list[ActivityRecord]


class Deliveries(BaseModel):
    accused: list[DeliveryRecord] = Field(description="In the order of the result's")
