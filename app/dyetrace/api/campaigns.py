"""/v1/campaigns: several assets for one list of recipients."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from fastapi import Query, Response, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy import select

from dyetrace.api.context import ONE_FILE, Call, Context, Multipart, Paged, Post
from dyetrace.api.filters import Person, Search, found
from dyetrace.api.gate import guarded
from dyetrace.api.links import Presenter, Terms
from dyetrace.api.schemas import AssetId, LeftOut, Page, Prose, Recipients, Text, TypedList
from dyetrace.errors import UnusableInputError
from dyetrace.services import access
from dyetrace.services.assets import forecasts
from dyetrace.services.people import campaigns, enrolling, rosters, sheets
from dyetrace.services.people.members import Member
from dyetrace.services.people.recipients import State
from dyetrace.store import tables

router = guarded("campaigns", tables.Scope.DISTRIBUTE)
ROUTERS = (router,)

AssetIds = Annotated[list[AssetId], Field(max_length=campaigns.MOST_ASSETS)]
Title = Annotated[Text, Field(description="Recipients see it", examples=["Night Drive"])]


class Presentation(Terms):
    message: Prose | None = Field(None, description="Plain text for the recipient's page", examples=[None])
    notice: Prose | None = Field(
        None, description="Wording that each recipient must confirm before anything plays", examples=[None]
    )
    cover_asset_id: Text | None = Field(
        None, description="A picture, of which each recipient sees their own copy", examples=[None]
    )


class Listing(BaseModel, extra="forbid"):
    recipients: Recipients = Field([])
    text: TypedList = None

    def members(self) -> list[Member]:
        return [*rosters.named(self.recipients), *(rosters.typed(self.text) if self.text else ())]


class Plan(Listing, Presentation):
    title: Title
    asset_ids: AssetIds = Field([], description="In the order of the tracks")


class Amendment(Presentation):
    title: Title | None = None
    asset_ids: AssetIds = Field([], description="All that it is to hold, in their order")
    closed: bool = Field(False, description="While it is closed, its links serve nothing")


class Tracks(BaseModel, extra="forbid"):
    asset_ids: AssetIds


class Latecomers(Listing):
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
    updated: int = Field(description="Of the merged, those whose details changed", examples=[1])
    revoked: int = Field(description="Left out, because they or their link were revoked", examples=[0])
    erased: int = Field(description="Left out, because they were erased", examples=[0])
    left_out: list[LeftOut] = Field(examples=[[]])

    @classmethod
    def of(cls, done: enrolling.Enrolment) -> Self:
        reasons = Counter(done.left_out.values())
        return cls(
            **{name: getattr(done, name) for name in ("added", "merged", "updated")},
            revoked=reasons[State.REVOKED],
            erased=reasons[State.ERASED],
            left_out=LeftOut.each_of(done.left_out),
        )


class CampaignAsset(BaseModel):
    id: AssetId
    title: str | None
    medium: str | None
    formats: list[str]
    warning: str | None = Field(description="That of the asset's forecast", examples=[None])

    @classmethod
    def of(cls, row: tables.Asset) -> Self:
        known = row.registration
        assert known
        warning = forecasts.warning(known.trial, known.recipient_count)
        return cls(id=row.id, title=row.title, medium=row.medium, formats=known.formats, warning=warning)


class Campaign(Presentation):
    """Its recipients are those of its links: `GET /v1/links?campaign_id=`."""

    id: str = Field(examples=["cmp_0657d1f4107b52e03a9c41d8f27b65"])
    title: str
    asset_ids: list[str]
    assets: list[CampaignAsset]
    recipient_count: int = Field(description="Of those whose link is not revoked", examples=[400])
    closed_at: datetime | None
    created_at: datetime


class NewCampaign(Campaign):
    enrolment: Added = Field(description="What became of the recipients who were listed")


def _shown(call: Context, *rows: tables.Campaign) -> list[Campaign]:
    contents, own = (
        campaigns.contents(call.store, rows),
        Campaign.model_fields.keys() - {"assets", "recipient_count"},
    )
    return [
        Campaign(
            **{name: getattr(row, name) for name in own},
            assets=[CampaignAsset.of(asset) for asset in contents[row.id].assets],
            recipient_count=contents[row.id].recipient_count,
        )
        for row in rows
    ]


@router.post("/campaigns", status_code=201)
def create_campaign(call: Post, plan: Plan) -> NewCampaign:
    """Issue each recipient a copy of each asset, and one link to them all."""
    row, enrolment = campaigns.create(call.store, call.caller, plan.members(), dict(plan))
    return NewCampaign(**dict(*_shown(call, row)), enrolment=Added.of(enrolment))


@router.get("/campaigns")
def list_campaigns(
    call: Call,
    paging: Paged,
    person: Person,
    search: Search = None,
    title: Annotated[str | None, Query(description="The same as `search`")] = None,
    closed: bool | None = None,
) -> Page[Campaign]:
    table, link = tables.Campaign, tables.Link
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        found(table, search, title),
        None
        if person is None
        else table.id.in_(select(link.campaign_id).where(link.recipient_id.in_(person))),
        None if closed is None else table.closed_at.is_not(None) == closed,
    )
    return Page[Campaign].of(_shown(call, *rows), paging.limit)


@router.get("/campaigns/{id}")
def get_campaign(call: Call, id: str) -> Campaign:
    return _shown(call, access.find(call.store, call.caller, tables.Campaign, id))[0]


@router.patch("/campaigns/{id}")
def amend_campaign(call: Call, id: str, amendment: Amendment) -> Campaign:
    """Only what is given changes. The terms change for all of its links."""
    return _shown(
        call, campaigns.amend(call.store, call.caller, id, amendment.model_dump(exclude_unset=True))
    )[0]


@router.post("/campaigns/{id}/assets")
def add_assets(call: Post, id: str, tracks: Tracks) -> Campaign:
    """They appear behind the links that were already sent."""
    return _shown(call, campaigns.add_assets(call.store, call.caller, id, tracks.asset_ids))[0]


@router.delete("/campaigns/{id}/assets/{asset_id}", status_code=204)
def remove_asset(call: Call, id: str, asset_id: str) -> None:
    """The campaign's links stop serving it. Its copies still trace."""
    campaigns.remove_asset(call.store, call.caller, id, asset_id)


@router.post("/campaigns/{id}/recipients")
def add_recipients(call: Post, id: str, latecomers: Latecomers) -> Added:
    if not latecomers.model_fields_set & {"recipients", "text"}:
        raise UnusableInputError("Give `recipients` or `text`.")
    return _added(call, id, latecomers.members(), reinstate=latecomers.reinstate)


@router.post("/campaigns/{id}/recipients.csv", dependencies=ONE_FILE)
def import_recipients(call: Post, id: str, form: Annotated[Roster, Multipart]) -> Added:
    """If any row is faulty, nobody is added and `errors` names each such row."""
    access.find(call.store, call.caller, tables.Campaign, id)
    content = form.file.file.read(sheets.MOST_BYTES + 1)
    return _added(call, id, rosters.read(content, column=form.column, encoding=form.encoding))


@router.get("/campaigns/{id}/links.csv", response_class=Response)
def export_links(call: Call, id: str) -> Response:
    """For mail merge: `recipient`, `link`, and the columns that they were imported with."""
    table = enrolling.mail_merge(call.store, call.caller, id, Presenter(call).page_url)
    headers = {"Content-Disposition": 'attachment; filename="links.csv"', "Cache-Control": "no-store"}
    return Response(table, headers=headers, media_type="text/csv; charset=utf-8")


def _added(call: Context, campaign_id: str, members: Sequence[Member], *, reinstate: bool = False) -> Added:
    return Added.of(enrolling.enrol(call.store, call.caller, campaign_id, members, reinstate=reinstate))
