"""The recipients of a campaign, each of whom has a copy of its assets and one link to them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session, raiseload

from dyetrace.core.grouping import grouped
from dyetrace.errors import ConflictError, TooLargeError
from dyetrace.services.access import Caller, owned, replayed
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import copies, links
from dyetrace.services.people import recipients
from dyetrace.services.people.details import Details, corrected, word
from dyetrace.services.people.members import Member, distinct
from dyetrace.services.people.recipients import Person, State
from dyetrace.services.spreadsheets import as_csv
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Campaign, Link, Recipient, new_id

MOST_RECIPIENTS = 10_000
COPY_SYMBOLS = 8192  # what a copy counts as at least, since its rows take time too
MOST_SYMBOLS_PER_CALL = 50_000 * COPY_SYMBOLS  # holds the write lock for some seconds


@dataclass(frozen=True)
class Enrolment:
    """What became of a list. ``left_out`` is by name as listed, and the ``updated`` count as merged too."""

    added: int = 0
    merged: int = 0
    updated: int = 0
    left_out: Mapping[str, State] = field(default_factory=dict)


def enrol(
    store: Store, caller: Caller, campaign_id: str, members: Sequence[Member], *, reinstate: bool = False
) -> Enrolment:
    """Add latecomers, and correct the details of the others. No copy or link that exists changes.

    Whoever's link was revoked stays out, however often they are listed, unless they are to be reinstated.
    """
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        if replayed(session, caller, campaign.id):
            return Enrolment(merged=len(members))
        if campaign.closed_at:
            raise ConflictError("The campaign is closed. Reopen it to add recipients.")
        return enrol_in(store, session, caller, campaign, members, reinstate=reinstate)


def enrol_in(
    store: Store,
    session: Session,
    caller: Caller,
    campaign: Campaign,
    members: Sequence[Member],
    *,
    reinstate: bool = False,
) -> Enrolment:
    _require_few(len(listed := distinct(members)))
    live = grouped(live_links(session, campaign), lambda link: link.recipient.identity)
    revoked = (
        {} if reinstate else dict.fromkeys(_ever_enrolled(session, campaign) - live.keys(), State.REVOKED)
    )
    barred = revoked | recipients.barred(store, session, caller, listed)
    welcome = [each for each in listed if each.identity not in barred]
    newcomers = [each for each in welcome if each.identity not in live]
    _require_few(len(live) + len(newcomers))

    updated = sum(_correct(live[each.identity], each) for each in welcome if each.identity in live)
    recipients.update_details(session, caller, welcome)
    people = recipients.meet(session, caller, newcomers)
    _issue(session, caller, campaign.marked_asset_ids, people)
    _link(session, caller, campaign, people, newcomers)
    left_out = {each.name: barred[each.identity] for each in listed if each.identity in barred}
    return Enrolment(len(people), len(members) - len(people) - len(left_out), updated, left_out)


def issue_to_everyone(session: Session, caller: Caller, campaign: Campaign, asset_ids: Sequence[str]) -> None:
    present = (
        select(Recipient.person_id)
        .join(Link)
        .where(Link.campaign_id == campaign.id, Link.revoked_at.is_(None))
    )
    rows = select(Recipient.id, Recipient.name, Recipient.salt).where(
        Recipient.id.in_(present.correlate(None))
    )
    _issue(session, caller, asset_ids, [Person(*row) for row in session.execute(rows.order_by(Recipient.id))])


def live_links(session: Session, campaign: Campaign) -> Sequence[Link]:
    own = select(Link).filter_by(campaign_id=campaign.id, revoked_at=None)
    return session.scalars(own.order_by(Link.id).options(raiseload(Link.windows))).all()


def mail_merge(store: Store, caller: Caller, campaign_id: str, url_of: Callable[[Link], str]) -> bytes:
    """A CSV of each person, their link, and the other columns that they were imported with."""
    with store.database.reading() as session:
        every = live_links(session, owned(session, caller, Campaign, campaign_id))
    live = [own[0] for own in grouped(every, lambda link: link.recipient.person_id).values()]
    columns = list(dict.fromkeys(column for link in live for column in link.details))
    headings = [
        f"{column} (imported)" if column.casefold() in ("recipient", "link") else column for column in columns
    ]
    rows = (
        [link.recipient.name, url_of(link), *(link.details.get(column, "") for column in columns)]
        for link in live
    )
    return as_csv([["recipient", "link", *headings], *rows])


def _require_few(people: int) -> None:
    if people > MOST_RECIPIENTS:
        raise TooLargeError(f"A campaign holds at most {MOST_RECIPIENTS:,} recipients.")


def _ever_enrolled(session: Session, campaign: Campaign) -> set[str]:
    return set(session.scalars(select(Recipient.identity).join(Link).filter_by(campaign_id=campaign.id)))


def _correct(own: Sequence[Link], listed: Member) -> bool:
    """Whether their row has changed. A cell that it now leaves blank goes from their own details too."""
    before = _said(own[0].details)
    for link in own:
        link.details = corrected(link.details, listed.details)
    after = _said(own[0].details)
    if cleared := {(key, cell) for key, cell in before.items() if key not in after}:
        for person in (link.recipient for link in own):
            person.details = {
                head: cell for head, cell in person.details.items() if (word(head), cell) not in cleared
            }
    return before != after


def _said(details: Details) -> dict[str, str]:
    return {word(heading): cell for heading, cell in details.items() if cell}


def _issue(session: Session, caller: Caller, asset_ids: Sequence[str], people: Sequence[Person]) -> None:
    assets = [owned(session, caller, Asset, id) for id in asset_ids]
    symbols = sum(max(registered(asset).code_length, COPY_SYMBOLS) for asset in assets)
    if len(people) * symbols > MOST_SYMBOLS_PER_CALL:
        raise TooLargeError(
            "That would issue too many copies at once. Add the assets or the recipients in parts."
        )
    for asset in assets:
        copies.issue_to(session, caller, asset, people)


def _link(
    session: Session, caller: Caller, campaign: Campaign, people: Sequence[Person], members: Sequence[Member]
) -> None:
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
        for person, member in zip(people, members, strict=True)
    ]
    session.add_all(made)
    entries = (
        {"link_id": link.id, "recipient_id": link.recipient_id, "campaign_id": campaign.id} for link in made
    )
    log.append(session, caller.workspace_id, caller.key_id, "link.made", entries)
