"""/v1/links: personal links. What their holders see is in `visits`."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from dyetrace.api.context import Call, Context, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, RecipientName, Text, Time
from dyetrace.services import access
from dyetrace.services.delivery import links, streams, summaries
from dyetrace.services.people import details, finding
from dyetrace.store import tables

router = guarded("links", tables.Scope.DISTRIBUTE)
ROUTERS = (router,)


class Terms(BaseModel, extra="forbid"):
    """Times need their offset, such as `Z` or `+01:00`. In a PATCH, null lifts a term."""

    not_before: Time | None = Field(
        None, description="The end of an embargo", examples=["2027-03-05T09:00:00Z"]
    )
    expires_at: Time | None = Field(None, examples=["2027-04-05T09:00:00Z"])
    max_downloads: int | None = Field(
        None, ge=0, le=10**9, description="Of each file. With 0, the page only plays and shows", examples=[3]
    )
    format: Text | None = Field(None, description="By default each master's own", examples=[None])


class Link(Terms):
    id: str = Field(examples=["lnk_0657d1f4107b52e03a9c41d8f27b65"])
    url: str = Field(description="Needs no key. One copy's file, for programs; or a campaign's page")
    page_url: str = Field(
        description="A page that plays and offers the files, and says they are marked. Put this in a mail"
    )
    recipient: RecipientName
    recipient_id: str
    display_name: str | None
    outlet: str | None
    copy_id: str | None
    asset_title: str | None = Field(description="Of a link to one copy")
    campaign_id: str | None
    campaign_title: str | None
    replaces_id: str | None = Field(description="The link that this one took the place of", examples=[None])
    state: Literal["open", "embargoed", "expired", "closed", "revoked"]
    downloads: int = Field(description="Of all its files together")
    plays: int
    places: int = Field(description="How many IP addresses it was used from, of those that are still kept")
    many_places: bool = Field(description="A sign that the link has been passed on")
    opened_at: datetime | None = Field(description="Its first confirmation, play or download")
    last_active_at: datetime | None
    notice_confirmed_at: datetime | None
    created_at: datetime


class Presenter:
    def __init__(self, call: Context) -> None:
        self._base = (call.store.settings.public_url or str(call.request.base_url)).rstrip("/")
        self._store, self._tokens = call.store, links.Tokens(call.store)

    def page_url(self, row: tables.Link) -> str:
        return f"{self._base}/l/{self._tokens.of(row.id)}"

    def __call__(self, row: tables.Link) -> Link:
        return self.all([row])[0]

    def all(self, rows: Sequence[tables.Link]) -> list[Link]:
        uses = summaries.of_links(self._store, [row.id for row in rows])
        return [self._one(row, uses.get(row.id, summaries.LinkUse())) for row in rows]

    def _one(self, row: tables.Link, use: summaries.LinkUse) -> Link:
        page, cells = self.page_url(row), details.of_link(row)
        derived = {
            "url": f"{page}/{row.copy_id}" if row.copy_id else page,
            "page_url": page,
            "state": links.state(row),
            "recipient": row.recipient.name,
            "display_name": details.display_name(cells),
            "outlet": details.outlet(cells),
            "campaign_title": row.campaign and row.campaign.title,
            "downloads": sum(window.number for window in row.windows),
            "many_places": use.places >= summaries.MANY_PLACES,
            **asdict(use),
        }
        return Link.model_validate(
            {name: getattr(row, name) for name in Link.model_fields.keys() - derived} | derived
        )


@router.post("/copies/{id}/links", status_code=201)
def create_link(call: Post, id: str, terms: Terms | None = None) -> Link:
    """A link to one copy, which needs no key."""
    return Presenter(call)(links.create(call.store, call.caller, id, dict(terms or {})))


@router.post("/campaigns/{id}/prepare", status_code=204)
def prepare_streams(call: Post, id: str) -> None:
    """Have its links' streams rendered in the background. Mailing the campaign does this by itself."""
    streams.prepare_campaign(call.store, call.caller, id)


@router.get("/links")
def list_links(
    call: Call,
    paging: Paged,
    campaign_id: str | None = None,
    copy_id: str | None = None,
    recipient: str | None = None,
    recipient_id: str | None = None,
    search: Annotated[str | None, Query(description="Any part of a person's details")] = None,
    revoked: bool | None = None,
    opened: bool | None = None,
    downloaded: bool | None = None,
    many_places: bool | None = None,
) -> Page[Link]:
    table = tables.Link
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        table.campaign_id == campaign_id if campaign_id else None,
        table.copy_id == copy_id if copy_id else None,
        table.recipient_id.in_(finding.ids_named(call.caller, recipient)) if recipient else None,
        table.recipient_id.in_(finding.ids_of(recipient_id)) if recipient_id else None,
        table.recipient_id.in_(finding.ids_matching(call.caller, search)) if search else None,
        *(
            condition if wanted else ~condition
            for condition, wanted in (
                (table.revoked_at.is_not(None), revoked),
                (table.opened_at.is_not(None), opened),
                (summaries.has_done(tables.Action.DOWNLOAD), downloaded),
                (summaries.is_used_from_many_places(), many_places),
            )
            if wanted is not None
        ),
    )
    return Page[Link].of(Presenter(call).all(rows), paging.limit)


@router.get("/links/{id}")
def get_link(call: Call, id: str) -> Link:
    return Presenter(call)(access.find(call.store, call.caller, tables.Link, id))


@router.patch("/links/{id}")
def amend_link(call: Call, id: str, terms: Terms) -> Link:
    return Presenter(call)(links.amend(call.store, call.caller, id, terms.model_dump(exclude_unset=True)))


@router.post("/links/{id}/replace", status_code=201)
def replace_link(call: Post, id: str) -> Link:
    """Revoke a link that has got out, and give its holder a new one. Their copies and history stay."""
    return Presenter(call)(links.replace(call.store, call.caller, id))


@router.delete("/links/{id}", status_code=204)
def revoke_link(call: Call, id: str) -> None:
    """Close the link for good. The copies that it gave out still trace."""
    links.revoke(call.store, call.caller, id)
