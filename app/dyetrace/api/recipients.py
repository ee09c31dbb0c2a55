"""/v1/recipients: the people whom copies were issued to."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from dyetrace.api.context import Call, Paged
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, RecipientName
from dyetrace.services import access
from dyetrace.services.people import recipients
from dyetrace.store import tables

listing = guarded("recipients", tables.Scope.DISTRIBUTE, tables.Scope.ADMIN)
erasing = guarded("recipients", tables.Scope.ADMIN)
ROUTERS = (listing, erasing)


class Recipient(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str = Field(examples=["rcp_0657d1f4107b52e03a9c41d8f27b65"])
    name: RecipientName = Field(description="The id, once they have been erased")
    created_at: datetime


@listing.get("/recipients")
def list_recipients(
    call: Call, paging: Paged, name: Annotated[str | None, Query(description="Any part of it")] = None
) -> Page[Recipient]:
    named = tables.Recipient.name.icontains(name, autoescape=True) if name else None
    rows = access.page(call.store, call.caller, tables.Recipient, paging, named)
    return Page[Recipient].of([Recipient.model_validate(row) for row in rows], paging.limit)


@erasing.delete("/recipients/{id}", status_code=204)
def erase_recipient(call: Call, id: str) -> None:
    """Forget their name and details, and close their links. Their copies still trace, to this id."""
    recipients.erase(call.store, call.caller, id)
