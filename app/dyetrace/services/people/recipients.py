"""The people whom copies are issued to: adding them, their details, and revoking them."""

import hmac
import json
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import GoneError
from dyetrace.services.access import Caller, owned
from dyetrace.services.people import finding
from dyetrace.services.people.details import Details, corrected, merged, word
from dyetrace.services.people.members import Member
from dyetrace.store import log
from dyetrace.store.bulk import insert_rows
from dyetrace.store.opening import Store
from dyetrace.store.tables import Erasure, Link, Recipient, new_ids, now
from dyetrace.store.tables.base import search_text
from dyetrace.store.vault import LINKS


class State(StrEnum):
    ACTIVE = "active"
    REVOKED = "revoked"
    ERASED = "erased"


class Person(NamedTuple):
    """The oldest of their rows, to which new copies and links go."""

    id: str
    name: str
    salt: bytes


def state_of(row: Recipient) -> State:
    return State.ERASED if row.erased_at else State.REVOKED if row.revoked_at else State.ACTIVE


def find(store: Store, caller: Caller, recipient_id: str) -> Recipient:
    with store.database.reading() as session:
        return rows_of(session, caller, recipient_id)[0]


def rows_of(session: Session, caller: Caller, recipient_id: str) -> Sequence[Recipient]:
    """A person's rows, the oldest first."""
    person_id = owned(session, caller, Recipient, recipient_id).person_id
    return session.scalars(select(Recipient).filter_by(person_id=person_id).order_by(Recipient.id)).all()


def barred(store: Store, session: Session, caller: Caller, members: Sequence[Member]) -> dict[str, State]:
    """Those who were revoked or erased, by identity."""
    listed = {each.identity for each in members}
    stopped = select(Recipient).where(
        Recipient.workspace_id == caller.workspace_id,
        Recipient.identity.in_(listed),
        Recipient.revoked_at.is_not(None) | Recipient.erased_at.is_not(None),
    )
    found = {row.identity: state_of(row) for row in session.scalars(stopped)}
    if erased := set(session.scalars(select(Erasure.digest).filter_by(workspace_id=caller.workspace_id))):
        digests = erasure_digests(store, session, caller, listed)
        found |= {identity: State.ERASED for identity, digest in digests.items() if digest in erased}
    return found


def erasure_digests(
    store: Store, session: Session, caller: Caller, identities: Collection[str]
) -> dict[str, bytes]:
    """They are keyed, so the database alone cannot be searched for an address."""
    key = hmac.digest(
        store.vault.key(session, LINKS), f"erasures of {caller.workspace_id}".encode(), "sha256"
    )
    return {identity: hmac.digest(key, identity.encode(), "sha256") for identity in identities}


def meet(session: Session, caller: Caller, members: Sequence[Member]) -> list[Person]:
    """The person of each member, adding those who are new. Members must be distinct, and none `barred`."""
    met = select(Recipient.identity, Recipient.id, Recipient.name, Recipient.salt).where(
        Recipient.workspace_id == caller.workspace_id,
        Recipient.identity.in_([each.identity for each in members]),
        Recipient.id == Recipient.person_id,
    )
    people = {identity: Person(id, name, salt) for identity, id, name, salt in session.execute(met)}
    strangers = [each for each in members if each.identity not in people]
    ids, salts, rows = new_ids("rcp", len(strangers)), log.new_salts(len(strangers)), []
    for each, id, salt in zip(strangers, ids, salts, strict=True):
        people[each.identity] = Person(id, each.name, salt)
        details = _filled(each.details)
        text = search_text(each.name, each.address, details)
        rows.append((id, id, each.name, salt, each.identity, each.address, json.dumps(details), text))
    columns = ("id", "person_id", "name", "salt", "identity", "address", "details", "search_text")
    insert_rows(session, Recipient, columns, rows, workspace_id=caller.workspace_id, created_at=now())
    return [people[each.identity] for each in members]


def update_details(session: Session, caller: Caller, members: Sequence[Member]) -> None:
    """Take over what a list says of those who are known. A blank cell leaves what is known."""
    said = {each.identity: filled for each in members if (filled := _filled(each.details))}
    known = select(Recipient).filter_by(workspace_id=caller.workspace_id).where(Recipient.identity.in_(said))
    for row in session.scalars(known):
        row.details = corrected(row.details, said[row.identity])


def amend(store: Store, caller: Caller, recipient_id: str, changes: Details) -> Recipient:
    """Change some details, in each campaign's list too. A blank one is removed."""
    with store.database.writing() as session:
        for row in (rows := _unerased(session, caller, recipient_id)):
            row.details = _filled(merged(row.details, changes))
        by_word = {word(heading): cell for heading, cell in changes.items()}
        for link in session.scalars(select(Link).where(Link.recipient_id.in_(finding.ids_of(recipient_id)))):
            link.details = {head: by_word.get(word(head), cell) for head, cell in link.details.items()}
        return rows[0]


def revoke(store: Store, caller: Caller, recipient_id: str) -> Recipient:
    """Revoke all their links, and give them no new copy or link until they are reinstated."""
    with store.database.writing() as session:
        if not (rows := _unerased(session, caller, recipient_id))[0].revoked_at:
            at = now()
            for row in rows:
                row.revoked_at = at
            caller.log(session, "recipient.revoked", recipient_id=rows[0].id)
            theirs = Link.recipient_id.in_(finding.ids_of(recipient_id))
            for link in session.scalars(select(Link).filter_by(revoked_at=None).where(theirs)).all():
                link.revoked_at = at
                caller.log(session, "link.revoked", link_id=link.id)
        return rows[0]


def reinstate(store: Store, caller: Caller, recipient_id: str) -> Recipient:
    """They may have copies and links again. The links that were revoked stay so."""
    with store.database.writing() as session:
        if (rows := _unerased(session, caller, recipient_id))[0].revoked_at:
            for row in rows:
                row.revoked_at = None
            caller.log(session, "recipient.reinstated", recipient_id=rows[0].id)
        return rows[0]


def _unerased(session: Session, caller: Caller, recipient_id: str) -> Sequence[Recipient]:
    if (rows := rows_of(session, caller, recipient_id))[0].erased_at:
        raise GoneError("This recipient has been erased.")
    return rows


def _filled(details: Details) -> dict[str, str]:
    return {heading: cell for heading, cell in details.items() if cell}
