"""Recording who played, viewed, downloaded or confirmed what, and from where. `summaries` reads it."""

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Self

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from dyetrace.services.access import Caller, owned
from dyetrace.services.jobs import webhooks
from dyetrace.services.people import finding
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Action, Activity, Copy, Link, Recipient, new_id, now

LONGEST_BROWSER = 400  # characters of a User-Agent
MOST_BROWSERS = 10  # are told apart at one place, or a script could add a row with each request
IPV6_PLACE_BITS = 64  # a household's devices change the rest of their address daily

Formats = Mapping[str, str]
"""Copies' ids, each with the format in which it goes out."""


@dataclass(frozen=True)
class Visitor:
    """Where a request comes from. All is null where the deployment keeps no addresses."""

    address: str | None = None
    place: str | None = None
    browser: str | None = None

    @classmethod
    def of(cls, store: Store, host: str, user_agent: str) -> Self:
        if not store.settings.address_seconds:
            return cls()
        try:
            given = ipaddress.ip_address(host.partition("%")[0])
        except ValueError:  # a proxy may say "unknown"
            return cls(browser=user_agent[:LONGEST_BROWSER])
        address = getattr(given, "ipv4_mapped", None) or given
        place = ipaddress.ip_network((address, min(address.max_prefixlen, IPV6_PLACE_BITS)), strict=False)
        return cls(str(address), str(place), user_agent[:LONGEST_BROWSER])


def add(
    session: Session,
    link: Link,
    kind: Action,
    visitor: Visitor,
    formats: Formats | None = None,
    *,
    in_zip: bool = False,
    is_repeat: bool = False,
) -> Activity:
    """Add a row for each copy, or one for a confirmation, and give the first. Webhooks hear of it once."""
    rows = [
        Activity(
            id=new_id("act"),
            workspace_id=link.workspace_id,
            kind=kind,
            recipient_id=link.recipient_id,
            link_id=link.id,
            campaign_id=link.campaign_id,
            copy_id=copy_id,
            format=format,
            in_zip=in_zip,
            is_repeat=is_repeat,
            notice_sha256=link.notice_sha256,
            **asdict(visitor),
        )
        for copy_id, format in (formats.items() if formats else [(None, None)])
    ]
    session.add_all(rows)
    if kind != Action.VIEW:
        link.opened_at = link.opened_at or now()
    if kind in (Action.PLAY, Action.DOWNLOAD) and not is_repeat:
        webhooks.notify_of_activity(session, rows)
    return rows[0]


def continues(
    session: Session,
    store: Store,
    link: Link,
    kind: Action,
    visitor: Visitor,
    copy_id: str,
    *,
    in_zip: bool = False,
) -> bool:
    """Whether a request is part of what this visitor was just doing, which then lasts until now."""
    same = select(Activity).filter_by(
        link_id=link.id, kind=kind, copy_id=copy_id, in_zip=in_zip, place=visitor.place
    )
    recent = session.scalars(same.where(_is_recent(store)).order_by(Activity.id.desc())).all()
    theirs = [row for row in recent if (row.address, row.browser) == (visitor.address, visitor.browser)]
    if not theirs and len(recent) < MOST_BROWSERS:
        return False
    (theirs or recent)[0].last_at = now()
    return True


def add_download_by_key(session: Session, store: Store, caller: Caller, copy_id: str, format: str) -> None:
    """Its retries and ranges add nothing."""
    facts = {"kind": Action.DOWNLOAD, "key_id": caller.key_id, "copy_id": copy_id, "format": format}
    if earlier := session.scalar(select(Activity).filter_by(**facts).where(_is_recent(store))):
        earlier.last_at = now()
    else:
        holder = session.get_one(Copy, copy_id).recipient_id
        session.add(
            Activity(id=new_id("act"), workspace_id=caller.workspace_id, recipient_id=holder, **facts)
        )


def log_by(session: Session, link: Link, event: str, entries: Sequence[Mapping[str, object]]) -> None:
    """Log what a link's holder did. The link's id stands where a call by key has the key's."""
    log.append(
        session, link.workspace_id, link.id, event, ({**entry, "link_id": link.id} for entry in entries)
    )


def forget_addresses(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(update(Activity).where(which).values(address=None, place=None, browser=None))


def erase_addresses(store: Store, caller: Caller, recipient_id: str) -> None:
    """Forget where a person played and downloaded. What and when stays."""
    with store.database.writing() as session:
        owned(session, caller, Recipient, recipient_id)
        forget_addresses(session, Activity.recipient_id.in_(finding.ids_of(recipient_id)))
        caller.log(session, "recipient.addresses_erased", recipient_id=recipient_id)
    store.database.shed_history()


def forget_old_addresses(store: Store) -> None:
    oldest = now() - timedelta(seconds=store.settings.address_seconds)
    with store.database.writing() as session:
        forget_addresses(session, Activity.browser.is_not(None) & (Activity.created_at < oldest))


def _is_recent(store: Store) -> ColumnElement[bool]:
    return Activity.last_at > now() - timedelta(seconds=store.settings.download_window_seconds)
