"""/v1/campaigns: several assets for one list of recipients."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from fastapi import Query, Response, UploadFile
from pydantic import BaseModel, Field

from dyetrace.api.context import ONE_FILE, Call, Context, Multipart, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.links import Presenter, Terms
from dyetrace.api.schemas import AssetId, Page, Recipients, Text
from dyetrace.services import access
from dyetrace.services.delivery import links
from dyetrace.services.people import campaigns, rosters
from dyetrace.services.people.rosters import Member
from dyetrace.store import tables

router = guarded("campaigns", tables.Scope.DISTRIBUTE)
ROUTERS = (router,)

AssetIds = Annotated[list[AssetId], Field(max_length=campaigns.MOST_ASSETS)]
Title = Annotated[Text, Field(description="Recipients see it", examples=["Night Drive"])]


class Plan(Terms):
    title: Title
    asset_ids: AssetIds = Field([])
    recipients: Recipients = Field([])


class Amendment(Terms):
    title: Title | None = None


class Tracks(BaseModel, extra="forbid"):
    asset_ids: AssetIds


class Latecomers(BaseModel, extra="forbid"):
    recipients: Recipients
    reinstate: bool = Field(
        False, description="Give those whose link was revoked a new one, to the same copies"
    )


class Roster(BaseModel, extra="forbid"):
    file: UploadFile = Field(description="A CSV file with a column `email` or `recipient`")
    column: Text | None = Field(None, description="The heading of another column to use", examples=[""])
    encoding: Text | None = Field(
        None, description="If it is not Unicode, such as windows-1252", examples=[""]
    )


class Added(BaseModel):
    added: int = Field(examples=[398])
    merged: int = Field(description="Listed twice, or in the campaign already", examples=[2])
    revoked: int = Field(description="Left out, because their link was revoked", examples=[0])


class Campaign(Terms):
    """Its recipients are those of its links: `GET /v1/links?campaign_id=`."""

    id: str = Field(examples=["cmp_0657d1f4107b52e03a9c41d8f27b65"])
    title: str
    asset_ids: list[str]
    created_at: datetime

    @classmethod
    def of(cls, row: tables.Campaign) -> "Campaign":
        return cls.model_validate(row, from_attributes=True)


@router.post("/campaigns", status_code=201)
def create_campaign(call: Post, plan: Plan) -> Campaign:
    """Issue each recipient a copy of each asset, and one link to them all."""
    terms, members = plan.model_dump(include=set(links.TERMS)), [Member(name) for name in plan.recipients]
    return Campaign.of(campaigns.create(call.store, call.caller, plan.title, plan.asset_ids, members, terms))


@router.get("/campaigns")
def list_campaigns(
    call: Call, paging: Paged, title: Annotated[str | None, Query(description="Any part of it")] = None
) -> Page[Campaign]:
    named = tables.Campaign.title.icontains(title, autoescape=True) if title else None
    rows = access.page(call.store, call.caller, tables.Campaign, paging, named)
    return Page[Campaign].of([Campaign.of(row) for row in rows], paging.limit)


@router.get("/campaigns/{id}")
def get_campaign(call: Call, id: str) -> Campaign:
    return Campaign.of(access.find(call.store, call.caller, tables.Campaign, id))


@router.patch("/campaigns/{id}")
def amend_campaign(call: Call, id: str, amendment: Amendment) -> Campaign:
    """The terms that are given change for all of its links."""
    return Campaign.of(campaigns.amend(call.store, call.caller, id, amendment.model_dump(exclude_unset=True)))


@router.post("/campaigns/{id}/assets")
def add_assets(call: Post, id: str, tracks: Tracks) -> Campaign:
    """They appear behind the links that were already sent."""
    return Campaign.of(campaigns.extend(call.store, call.caller, id, asset_ids=tracks.asset_ids).campaign)


@router.post("/campaigns/{id}/recipients")
def add_recipients(call: Post, id: str, latecomers: Latecomers) -> Added:
    return _added(call, id, [Member(name) for name in latecomers.recipients], reinstate=latecomers.reinstate)


@router.post("/campaigns/{id}/recipients.csv", dependencies=ONE_FILE)
def import_recipients(call: Post, id: str, form: Annotated[Roster, Multipart]) -> Added:
    """If any row is faulty, nobody is added and `errors` names each such row."""
    access.find(call.store, call.caller, tables.Campaign, id)
    content = form.file.file.read(rosters.MOST_BYTES + 1)
    return _added(call, id, rosters.read(content, column=form.column, encoding=form.encoding))


@router.get("/campaigns/{id}/links.csv", response_class=Response)
def export_links(call: Call, id: str) -> Response:
    """For mail merge: `recipient`, `link`, and the columns that they were imported with."""
    table = campaigns.mail_merge(call.store, call.caller, id, Presenter(call).page_url)
    headers = {"Content-Disposition": 'attachment; filename="links.csv"', "Cache-Control": "no-store"}
    return Response(table, headers=headers, media_type="text/csv; charset=utf-8")


def _added(call: Context, campaign_id: str, members: Sequence[Member], *, reinstate: bool = False) -> Added:
    growth = campaigns.extend(call.store, call.caller, campaign_id, members=members, reinstate=reinstate)
    return Added(
        added=growth.added, merged=len(members) - growth.added - growth.revoked, revoked=growth.revoked
    )
