"""/v1/recipients: the people whom copies were issued to."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import select

from dyetrace.api.context import Call, Paged, Post
from dyetrace.api.filters import Person, Search, among
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, Prose, RecipientName, Text
from dyetrace.services import access
from dyetrace.services.people import details, erasing, finding, recipients
from dyetrace.services.people.recipients import State
from dyetrace.store import tables

reading = guarded("recipients", tables.Scope.DISTRIBUTE, tables.Scope.ADMIN)
changing = guarded("recipients", tables.Scope.DISTRIBUTE)
forgetting = guarded("recipients", tables.Scope.ADMIN)
ROUTERS = (reading, changing, forgetting)

MOST_DETAILS = 200
IN_STATE = {
    State.ACTIVE: tables.Recipient.revoked_at.is_(None) & tables.Recipient.erased_at.is_(None),
    State.REVOKED: tables.Recipient.revoked_at.is_not(None) & tables.Recipient.erased_at.is_(None),
    State.ERASED: tables.Recipient.erased_at.is_not(None),
}


class Recipient(BaseModel):
    id: str = Field(examples=["rcp_0657d1f4107b52e03a9c41d8f27b65"])
    name: RecipientName = Field(description="As first listed. The id, once they have been erased")
    address: str | None = Field(description="Where mail goes, if anywhere", examples=["ana@example.com"])
    display_name: str | None = Field(description="From `details`", examples=["Ana Ruiz"])
    outlet: str | None = Field(description="From `details`", examples=["Radio Norte"])
    details: dict[str, str] = Field(description="The other columns of the lists that they were in")
    state: State
    created_at: datetime

    @classmethod
    def of(cls, row: tables.Recipient) -> Self:
        return cls(
            **{name: getattr(row, name) for name in ("id", "name", "address", "details", "created_at")},
            display_name=details.display_name(row.details),
            outlet=details.outlet(row.details),
            state=recipients.state_of(row),
        )


class Correction(BaseModel, extra="forbid"):
    details: dict[Text, Prose | None] = Field(
        {},
        max_length=MOST_DETAILS,
        description="Those to change; null removes one",
        examples=[{"Outlet": "BBC"}],
    )


class Readmission(BaseModel, extra="forbid"):
    recipient: Text = Field(examples=["ana@example.com"])


@reading.get("/recipients")
def list_recipients(
    call: Call,
    paging: Paged,
    person: Person,
    search: Search = None,
    name: Annotated[str | None, Query(description="Any part of it")] = None,
    state: State | None = None,
) -> Page[Recipient]:
    """`search` looks in the name, the address and all details."""
    table = tables.Recipient
    named = select(table.person_id).where(table.name.icontains(name or "", autoescape=True)).correlate(None)
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        table.id == table.person_id,
        among(table.id, person),
        table.id.in_(finding.ids_matching(call.caller, search)) if search else None,
        table.id.in_(named) if name else None,
        IN_STATE[state] if state else None,
    )
    return Page[Recipient].of([Recipient.of(row) for row in rows], paging.limit)


@reading.get("/recipients/{id}")
def get_recipient(call: Call, id: str) -> Recipient:
    """Their campaigns, copies, links and traces are in those lists, with `?recipient_id=`."""
    return Recipient.of(recipients.find(call.store, call.caller, id))


@changing.patch("/recipients/{id}")
def amend_recipient(call: Call, id: str, correction: Correction) -> Recipient:
    changes = {heading: cell or "" for heading, cell in correction.details.items()}
    return Recipient.of(recipients.amend(call.store, call.caller, id, changes))


@changing.post("/recipients/{id}/revoke")
def revoke_recipient(call: Post, id: str) -> Recipient:
    """Revoke all their links. They get no new copy, link or mail, whatever list they are in."""
    return Recipient.of(recipients.revoke(call.store, call.caller, id))


@changing.post("/recipients/{id}/reinstate")
def reinstate_recipient(call: Post, id: str) -> Recipient:
    """They may have copies and links again. The links that were revoked stay so."""
    return Recipient.of(recipients.reinstate(call.store, call.caller, id))


@forgetting.delete("/recipients/{id}", status_code=204)
def erase_recipient(call: Call, id: str) -> None:
    """Forget their name, details, mails and network addresses, and close their links.

    Their copies still trace, to this id. A keyed hash of the name is kept, so that lists leave them out.
    """
    erasing.erase(call.store, call.caller, id)


@forgetting.post("/recipients/readmit", status_code=204)
def readmit_recipient(call: Post, readmission: Readmission) -> None:
    """Drop an erased person's hash, so that they can be added again, as a new recipient."""
    erasing.readmit(call.store, call.caller, readmission.recipient)
