"""/v1/activity: who played, downloaded or confirmed what, when, and from where."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from dyetrace.api.context import Call, Paged
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, RecipientName
from dyetrace.services import access
from dyetrace.services.delivery import activity, summaries
from dyetrace.services.people import finding
from dyetrace.store import tables

router = guarded("activity", tables.Scope.DISTRIBUTE)
erasing = guarded("activity", tables.Scope.ADMIN)
ROUTERS = (router, erasing)


class Activity(BaseModel):
    id: str = Field(examples=["act_0657d1f4107b52e03a9c41d8f27b65"])
    created_at: datetime
    kind: tables.Action
    recipient: RecipientName
    recipient_id: str
    link_id: str | None = Field(description="Null for a download by key")
    key_name: str | None = Field(examples=[None])
    campaign_id: str | None
    copy_id: str | None = Field(description="Null for a confirmation")
    asset_id: str | None
    asset_title: str | None
    format: str | None = Field(examples=["mp3"])
    in_zip: bool
    is_repeat: bool = Field(description="It continues a download that began elsewhere or earlier")
    notice_sha256: str | None = Field(description="Of the wording that the link had confirmed by then")
    address: str | None = Field(description="Null once erased", examples=["192.0.2.7"])
    browser: str | None = Field(description="The User-Agent; null once erased")

    @classmethod
    def of(cls, named: summaries.Named) -> "Activity":
        return cls.model_validate(vars(named.row) | vars(named))


@router.get("/activity")
def list_activity(
    call: Call,
    paging: Paged,
    campaign_id: str | None = None,
    link_id: str | None = None,
    copy_id: str | None = None,
    recipient_id: str | None = None,
    recipient: str | None = None,
    kind: tables.Action | None = None,
    search: Annotated[str | None, Query(description="Any part of a person's details, or of a title")] = None,
) -> Page[Activity]:
    """Plays, views, downloads and confirmations. A ZIP is listed as a download of each copy in it."""
    table = tables.Activity
    rows = summaries.listed(
        call.store,
        call.caller,
        paging,
        table.campaign_id == campaign_id if campaign_id else None,
        table.link_id == link_id if link_id else None,
        table.copy_id == copy_id if copy_id else None,
        table.recipient_id.in_(finding.ids_of(recipient_id)) if recipient_id else None,
        table.recipient_id.in_(finding.ids_named(call.caller, recipient)) if recipient else None,
        table.kind == kind if kind else None,
        summaries.found_by(call.caller, search) if search else None,
    )
    return Page[Activity].of([Activity.of(row) for row in rows], paging.limit)


@router.get("/activity/{id}")
def get_activity(call: Call, id: str) -> Activity:
    access.find(call.store, call.caller, tables.Activity, id)
    return Activity.of(
        summaries.listed(call.store, call.caller, access.Paging(), tables.Activity.id == id)[0]
    )


@router.get("/campaigns/{id}/summary")
def summarise_campaign(call: Call, id: str) -> summaries.CampaignSummary:
    """`recipients` have a link, and the `revoked` have none left."""
    return summaries.of_campaign(call.store, call.caller, id)


@router.get("/campaigns/{id}/activity.csv", response_class=Response)
def export_activity(call: Call, id: str) -> Response:
    """Who played and took which files, and when."""
    table = summaries.campaign_csv(call.store, call.caller, id)
    headers = {"Content-Disposition": 'attachment; filename="activity.csv"', "Cache-Control": "no-store"}
    return Response(table, headers=headers, media_type="text/csv; charset=utf-8")


@erasing.delete("/recipients/{id}/addresses", status_code=204)
def erase_addresses(call: Call, id: str) -> None:
    """Erase the IP addresses and browsers of a person's activity so far."""
    activity.erase_addresses(call.store, call.caller, id)
