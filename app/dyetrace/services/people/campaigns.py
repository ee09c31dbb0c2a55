"""Campaigns: several assets for one list of recipients. See `enrolling` for who is on the list."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.services.access import Caller, add_once, owned, replayed
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import links
from dyetrace.services.people import enrolling
from dyetrace.services.people.enrolling import Enrolment
from dyetrace.services.people.members import Member
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Campaign, Link, Recipient, new_id, now

MOST_ASSETS = 200


class Contents(NamedTuple):
    assets: list[Asset]
    recipient_count: int


def create(
    store: Store, caller: Caller, members: Sequence[Member], plan: links.Changes
) -> tuple[Campaign, Enrolment]:
    """``plan`` has the title, and anything else that `amend` takes."""
    new = Campaign(id=new_id("cmp"), title=plan["title"], asset_ids=[])
    with store.database.writing() as session:
        if (campaign := add_once(session, caller, new)) is not new:
            return campaign, Enrolment(merged=len(members))
        _change(session, caller, campaign, plan)
        links.require_future_end(campaign)
        return campaign, enrolling.enrol_in(store, session, caller, campaign, members)


def amend(store: Store, caller: Caller, campaign_id: str, changes: links.Changes) -> Campaign:
    """Change its page, its assets, whether it is ``closed``, or the terms of all its links."""
    with store.database.writing() as session:
        _amend(session, caller, campaign := owned(session, caller, Campaign, campaign_id), changes)
        return campaign


def add_assets(store: Store, caller: Caller, campaign_id: str, asset_ids: Sequence[str]) -> Campaign:
    """No copy or link that exists changes."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        if not replayed(session, caller, campaign.id):
            _amend(session, caller, campaign, {"asset_ids": [*campaign.asset_ids, *asset_ids]})
        return campaign


def remove_asset(store: Store, caller: Caller, campaign_id: str, asset_id: str) -> None:
    """The links stop serving it, as the cover too. The copies that were issued still trace."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        owned(session, caller, Asset, asset_id)
        _amend(session, caller, campaign, campaign.without(asset_id))


def contents(store: Store, campaigns: Collection[Campaign]) -> dict[str, Contents]:
    """Each one's assets, and the number of people with a link that is not revoked."""
    counted = (
        select(Link.campaign_id, func.count(Recipient.person_id.distinct()))
        .join(Recipient, Recipient.id == Link.recipient_id)
        .where(Link.campaign_id.in_([each.id for each in campaigns]), Link.revoked_at.is_(None))
    )
    listed = select(Asset).where(Asset.id.in_({id for each in campaigns for id in each.asset_ids}))
    with store.database.reading() as session:
        counts = dict(session.execute(counted.group_by(Link.campaign_id)).all())
        assets = {asset.id: asset for asset in session.scalars(listed)}
    return {
        each.id: Contents([assets[id] for id in each.asset_ids], counts.get(each.id, 0)) for each in campaigns
    }


def _amend(session: Session, caller: Caller, campaign: Campaign, changes: links.Changes) -> None:
    _change(session, caller, campaign, changes)
    facts = {"asset_ids": campaign.asset_ids, "closed": bool(campaign.closed_at), **links.terms_of(campaign)}
    caller.log(session, "campaign.changed", campaign_id=campaign.id, **facts)


def _change(session: Session, caller: Caller, campaign: Campaign, changes: links.Changes) -> None:
    earlier = campaign.marked_asset_ids
    if len(asset_ids := list(dict.fromkeys(changes.get("asset_ids", campaign.asset_ids)))) > MOST_ASSETS:
        raise TooLargeError(f"A campaign holds at most {MOST_ASSETS} assets.")
    if cover_id := changes.get("cover_asset_id"):
        registered(cover := owned(session, caller, Asset, cover_id))
        if cover.medium != "image":
            raise UnusableInputError("The cover must be an asset that is a picture.")
    campaign.title, campaign.asset_ids = changes.get("title") or campaign.title, asset_ids
    for name in changes.keys() & {"message", "notice", "cover_asset_id"}:
        setattr(campaign, name, changes[name])
    if "closed" in changes:
        campaign.closed_at = (campaign.closed_at or now()) if changes["closed"] else None
    if changes.keys() & links.TERMS:
        for row in (campaign, *enrolling.live_links(session, campaign)):
            links.set_terms(row, changes)
    if added := [id for id in campaign.marked_asset_ids if id not in earlier]:
        enrolling.issue_to_everyone(session, caller, campaign, added)
    if added or "format" in changes:
        _check_format(session, campaign)


def _check_format(session: Session, campaign: Campaign) -> None:
    """The format is for the assets that have it, such as an album's tracks and not its cover."""
    assets = (session.get_one(Asset, id) for id in campaign.asset_ids)
    offered = {format for asset in assets if asset.registration for format in asset.registration.formats}
    if campaign.format and offered and campaign.format not in offered:
        raise UnusableInputError(
            f"No asset comes as {campaign.format!r}. Ask for {', '.join(sorted(offered))}."
        )
