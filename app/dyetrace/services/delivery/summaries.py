"""Reading what `activity` recorded: as lists, as totals, and as a spreadsheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, case, distinct, func, select

from dyetrace.services.access import Caller, Paging, matching, owned, page
from dyetrace.services.people import finding
from dyetrace.services.spreadsheets import as_csv
from dyetrace.store.opening import Store
from dyetrace.store.tables import Action, Activity, ApiKey, Asset, Campaign, Copy, Link, Recipient

MANY_PLACES = 4  # more than a home, an office and a phone
HEADINGS = ("time (UTC)", "recipient", "action", "title", "format", "address", "browser")

# Mail scanners make views, from many addresses.
_IS_BY_HAND = Activity.kind != Action.VIEW
_PLACES = func.count(distinct(Activity.place))


@dataclass(frozen=True)
class Named:
    """A row of activity, with the names that its ids stand for."""

    row: Activity
    recipient: str
    asset_id: str | None
    asset_title: str | None
    key_name: str | None


@dataclass(frozen=True)
class LinkUse:
    plays: int = 0
    places: int = 0
    last_active_at: datetime | None = None


@dataclass(frozen=True)
class AssetTotals:
    asset_id: str
    plays: int = 0
    downloads: int = 0


@dataclass(frozen=True)
class CampaignSummary:
    """Numbers of people, and totals for each asset."""

    recipients: int
    revoked: int
    opened: int
    played: int
    downloaded: int
    many_places: int
    assets: list[AssetTotals]


def listed(
    store: Store, caller: Caller, paging: Paging, *conditions: ColumnElement[bool] | None
) -> list[Named]:
    rows = page(store, caller, Activity, paging, *conditions)
    names = _joined(select(Activity.id, Recipient.name, Asset.id, Asset.title, ApiKey.name)).outerjoin(
        ApiKey, ApiKey.id == Activity.key_id
    )
    with store.database.reading() as session:
        by_id = {
            id: rest for id, *rest in session.execute(names.where(Activity.id.in_([row.id for row in rows])))
        }
    return [Named(row, *by_id[row.id]) for row in rows]


def found_by(caller: Caller, words: str) -> ColumnElement[bool]:
    """A condition on activity: that the words are in the person's details, or in the asset's title."""
    titled = (
        select(Copy.id).join(Asset).where(Asset.workspace_id == caller.workspace_id, matching(Asset, words))
    )
    return Activity.recipient_id.in_(finding.ids_matching(caller, words)) | Activity.copy_id.in_(titled)


def of_links(store: Store, link_ids: Sequence[str]) -> dict[str | None, LinkUse]:
    uses = select(Activity.link_id, _count(Action.PLAY), _PLACES, func.max(Activity.last_at))
    with store.database.reading() as session:
        rows = session.execute(
            uses.where(Activity.link_id.in_(link_ids), _IS_BY_HAND).group_by(Activity.link_id)
        )
        return {id: LinkUse(plays, places, last) for id, plays, places, last in rows}


def is_used_from_many_places() -> ColumnElement[bool]:
    """A condition on links."""
    places = select(_PLACES).where(Activity.link_id == Link.id, _IS_BY_HAND)
    return places.scalar_subquery() >= MANY_PLACES


def has_done(kind: Action) -> ColumnElement[bool]:
    """A condition on links."""
    return select(Activity.id).where(Activity.link_id == Link.id, Activity.kind == kind).exists()


def of_campaign(store: Store, caller: Caller, campaign_id: str) -> CampaignSummary:
    """What a person did by a link that has since been replaced or revoked still counts."""
    is_live = Link.revoked_at.is_(None)
    conditions = (is_live, Link.opened_at.is_not(None), has_done(Action.PLAY), has_done(Action.DOWNLOAD))
    people = select(
        func.count(distinct(Recipient.person_id)),
        *(
            func.count(distinct(case((each, Recipient.person_id))))
            for each in (*conditions, is_live & is_used_from_many_places())
        ),
    ).join_from(Link, Recipient)
    by_asset = select(Copy.asset_id, _count(Action.PLAY), _count(Action.DOWNLOAD)).join_from(Activity, Copy)
    with store.database.reading() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        everyone, live, *counts = session.execute(people.where(Link.campaign_id == campaign.id)).one()
        rows = session.execute(by_asset.where(Activity.campaign_id == campaign.id).group_by(Copy.asset_id))
        totals = {row[0]: AssetTotals(*row) for row in rows}
    opened, played, downloaded, many_places = counts
    assets = [totals.get(id, AssetTotals(id)) for id in campaign.asset_ids]
    return CampaignSummary(live, everyone - live, opened, played, downloaded, many_places, assets)


def campaign_csv(store: Store, caller: Caller, campaign_id: str) -> bytes:
    columns = select(
        Activity.created_at,
        Recipient.name,
        case(
            (Activity.is_repeat, "download, continued"),
            (Activity.in_zip, "download, in the ZIP"),
            else_=Activity.kind,
        ),
        func.coalesce(Asset.title, Asset.id),
        Activity.format,
        Activity.address,
        Activity.browser,
    )
    with store.database.reading() as session:
        own = Activity.campaign_id == owned(session, caller, Campaign, campaign_id).id
        rows = session.execute(_joined(columns).where(own).order_by(Activity.id))
        return as_csv(
            [HEADINGS, *([f"{at:%Y-%m-%d %H:%M:%S}", *(cell or "" for cell in rest)] for at, *rest in rows)]
        )


def _joined(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return (
        query.join_from(Activity, Recipient, Recipient.id == Activity.recipient_id)
        .outerjoin(Copy, Copy.id == Activity.copy_id)
        .outerjoin(Asset, Asset.id == Copy.asset_id)
    )


def _count(kind: Action) -> ColumnElement[int]:
    return func.count(case(((Activity.kind == kind) & ~Activity.is_repeat, 1)))
