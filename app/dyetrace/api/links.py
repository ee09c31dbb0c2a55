"""/v1/links: personal links. What their holders see is in `visits`."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from dyetrace.api.context import Call, Context, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, RecipientName, Text, Time
from dyetrace.services import access
from dyetrace.services.delivery import links
from dyetrace.store import tables

router = guarded("links", tables.Scope.DISTRIBUTE)
ROUTERS = (router,)


class Terms(BaseModel, extra="forbid"):
    """Times need their offset, such as `Z` or `+01:00`. In a PATCH, null lifts a term."""

    not_before: Time | None = Field(
        None, description="The end of an embargo", examples=["2027-03-05T09:00:00Z"]
    )
    expires_at: Time | None = Field(None, examples=["2027-04-05T09:00:00Z"])
    max_downloads: int | None = Field(None, ge=1, le=10**9, description="Of each file", examples=[3])
    format: Text | None = Field(None, description="By default each master's own", examples=[None])


class Link(Terms):
    id: str = Field(examples=["lnk_0657d1f4107b52e03a9c41d8f27b65"])
    url: str = Field(description="Needs no key. One copy's file, for programs; or a campaign's page")
    page_url: str = Field(
        description="A page that offers the files and says that they are marked. Put this in a mail"
    )
    recipient: RecipientName
    recipient_id: str
    copy_id: str | None
    campaign_id: str | None
    state: Literal["open", "embargoed", "expired", "revoked"]
    downloads: int = Field(description="Of all its files together")
    created_at: datetime


class Presenter:
    def __init__(self, call: Context) -> None:
        self._base = (call.store.settings.public_url or str(call.request.base_url)).rstrip("/")
        self._tokens = links.Tokens(call.store)

    def page_url(self, row: tables.Link) -> str:
        return f"{self._base}/l/{self._tokens.of(row.id)}"

    def __call__(self, row: tables.Link) -> Link:
        kept = (*links.TERMS, "id", "recipient_id", "copy_id", "campaign_id", "created_at")
        page = self.page_url(row)
        return Link.model_validate(
            {name: getattr(row, name) for name in kept}
            | {
                "url": f"{page}/{row.copy_id}" if row.copy_id else page,
                "page_url": page,
                "state": links.state(row),
            }
            | {"recipient": row.recipient.name, "downloads": sum(window.number for window in row.windows)}
        )


@router.post("/copies/{id}/links", status_code=201)
def create_link(call: Post, id: str, terms: Terms | None = None) -> Link:
    """A link to one copy, which needs no key."""
    return Presenter(call)(links.create(call.store, call.caller, id, dict(terms or {})))


@router.get("/links")
def list_links(
    call: Call,
    paging: Paged,
    campaign_id: str | None = None,
    copy_id: str | None = None,
    recipient: str | None = None,
    revoked: bool | None = None,
) -> Page[Link]:
    table = tables.Link
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        table.campaign_id == campaign_id if campaign_id else None,
        table.copy_id == copy_id if copy_id else None,
        links.held_by(call.caller, recipient) if recipient else None,
        None if revoked is None else table.revoked_at.is_not(None) == revoked,
    )
    return Page[Link].of(list(map(Presenter(call), rows)), paging.limit)


@router.get("/links/{id}")
def get_link(call: Call, id: str) -> Link:
    return Presenter(call)(access.find(call.store, call.caller, tables.Link, id))


@router.patch("/links/{id}")
def amend_link(call: Call, id: str, terms: Terms) -> Link:
    return Presenter(call)(links.amend(call.store, call.caller, id, terms.model_dump(exclude_unset=True)))


@router.delete("/links/{id}", status_code=204)
def revoke_link(call: Call, id: str) -> None:
    """Close the link for good. The copies that it gave out still trace."""
    links.revoke(call.store, call.caller, id)
