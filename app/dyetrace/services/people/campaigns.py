"""Campaigns: several assets for one list of recipients, each of whom has one link to them all."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.services.access import Caller, add_once, owned, replayed
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import copies, links
from dyetrace.services.people import recipients
from dyetrace.services.people.rosters import Member, distinct
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Campaign, Link, Recipient, new_id

MOST_ASSETS = 200
MOST_RECIPIENTS = 10_000
COPY_SYMBOLS = 8192  # what a copy counts as at least, since its rows take time too
MOST_SYMBOLS_PER_CALL = 50_000 * COPY_SYMBOLS  # holds the write lock for some seconds
FORMULA_STARTS = tuple("=+-@＝＋－＠")  # noqa: RUF001 - spreadsheets take the wide forms too


@dataclass(frozen=True)
class Growth:
    """How many recipients a campaign gained, and how many were kept out because their link was revoked."""

    campaign: Campaign
    added: int = 0
    revoked: int = 0


def create(
    store: Store,
    caller: Caller,
    title: str,
    asset_ids: Sequence[str],
    members: Sequence[Member],
    terms: links.Changes,
) -> Campaign:
    links.set_terms(new := Campaign(id=new_id("cmp"), title=title, asset_ids=[]), terms)
    with store.database.writing() as session:
        if (campaign := add_once(session, caller, new)) is new:
            _grow(session, caller, campaign, asset_ids, distinct(members))
        return campaign


def extend(
    store: Store,
    caller: Caller,
    campaign_id: str,
    *,
    asset_ids: Sequence[str] = (),
    members: Sequence[Member] = (),
    reinstate: bool = False,
) -> Growth:
    """Add tracks or latecomers. No copy or link that exists changes.

    Whoever's link was revoked stays out, however often they are listed, unless they are to be reinstated.
    """
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        if replayed(session, caller, campaign.id):
            return Growth(campaign)
        newcomers = distinct(members, _holders(session, campaign, revoked=False))
        welcome = newcomers if reinstate else distinct(newcomers, _holders(session, campaign, revoked=True))
        _grow(session, caller, campaign, asset_ids, welcome)
        return Growth(campaign, len(welcome), len(newcomers) - len(welcome))


def amend(store: Store, caller: Caller, campaign_id: str, changes: links.Changes) -> Campaign:
    """Change the title, or the terms of the campaign and of all its links."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        campaign.title = changes.get("title") or campaign.title
        for row in (campaign, *_live_links(session, campaign)):
            links.set_terms(row, changes)
        _check_format(session, campaign)
        caller.log(session, "campaign.changed", campaign_id=campaign.id, **links.terms_of(campaign))
        return campaign


def mail_merge(store: Store, caller: Caller, campaign_id: str, url_of: Callable[[Link], str]) -> bytes:
    """A CSV of each recipient, their link, and the other columns that they were imported with."""
    with store.database.reading() as session:
        live = _live_links(session, owned(session, caller, Campaign, campaign_id))
    columns = list(dict.fromkeys(column for link in live for column in link.details))
    headings = [
        f"{column} (imported)" if column.casefold() in ("recipient", "link") else column for column in columns
    ]
    rows = [
        [link.recipient.name, url_of(link), *(link.details.get(column, "") for column in columns)]
        for link in live
    ]
    table = [[_inert(cell) for cell in row] for row in (["recipient", "link", *headings], *rows)]
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(table)
    return text.getvalue().encode("utf-8-sig")  # Excel takes a file without the mark for a local code page


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. An apostrophe makes it text."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r")) else cell


def _grow(
    session: Session,
    caller: Caller,
    campaign: Campaign,
    asset_ids: Sequence[str],
    newcomers: Sequence[Member],
) -> None:
    present = _holders(session, campaign, revoked=False)
    earlier = [asset for id in campaign.asset_ids if not (asset := session.get_one(Asset, id)).deleted_at]
    added = [
        owned(session, caller, Asset, id) for id in dict.fromkeys(asset_ids) if id not in campaign.asset_ids
    ]
    everyone = len(present) + len(newcomers)
    if everyone > MOST_RECIPIENTS or len(earlier) + len(added) > MOST_ASSETS:
        raise TooLargeError(
            f"A campaign holds at most {MOST_ASSETS} assets and {MOST_RECIPIENTS:,} recipients."
        )
    orders = [*((asset, len(newcomers)) for asset in earlier), *((asset, everyone) for asset in added)]
    symbols = sum(count * max(registered(asset).code_length, COPY_SYMBOLS) for asset, count in orders)
    if symbols > MOST_SYMBOLS_PER_CALL:
        raise TooLargeError(
            "That would issue too many copies at once. Add the assets or the recipients in parts."
        )

    people = recipients.meet(session, caller, [*present, *(member.name for member in newcomers)])
    for asset in earlier:
        copies.issue_to(session, caller, asset, people[len(present) :])
    for asset in added:
        copies.issue_to(session, caller, asset, people)
    campaign.asset_ids = [*campaign.asset_ids, *(asset.id for asset in added)]
    _check_format(session, campaign)

    shared = {name: getattr(campaign, name) for name in (*links.TERMS, "workspace_id")}
    made = [
        Link(
            id=new_id("lnk"),
            key_id=caller.key_id,
            recipient_id=person.id,
            campaign_id=campaign.id,
            details=dict(member.details),
            **shared,
        )
        for person, member in zip(people[len(present) :], newcomers, strict=True)
    ]
    session.add_all(made)
    entries = (
        {"link_id": link.id, "recipient_id": link.recipient_id, "campaign_id": campaign.id} for link in made
    )
    log.append(session, caller.workspace_id, caller.key_id, "link.made", entries)


def _check_format(session: Session, campaign: Campaign) -> None:
    """The format is for the assets that have it, such as an album's tracks and not its cover."""
    assets = (session.get_one(Asset, id) for id in campaign.asset_ids)
    offered = {format for asset in assets if asset.registration for format in asset.registration.formats}
    if campaign.format and offered and campaign.format not in offered:
        raise UnusableInputError(
            f"No asset comes as {campaign.format!r}. Ask for {', '.join(sorted(offered))}."
        )


def _holders(session: Session, campaign: Campaign, *, revoked: bool) -> list[str]:
    own = select(Recipient.name).join(Link).where(Link.campaign_id == campaign.id)
    return list(session.scalars(own.where(Link.revoked_at.is_not(None) == revoked).distinct()))


def _live_links(session: Session, campaign: Campaign) -> Sequence[Link]:
    return session.scalars(
        select(Link).filter_by(campaign_id=campaign.id, revoked_at=None).order_by(Link.id)
    ).all()
