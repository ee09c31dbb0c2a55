"""Issuing copies: entries in the ledger, each with a codeword of its own. No file is made here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import draw_codewords, unpack_biases, unpack_codeword
from dyetrace.codes.tardos.words import BARE_CODE, spell
from dyetrace.errors import GoneError, TooLargeError, UnusableInputError
from dyetrace.evidence.chain import commitment
from dyetrace.services.access import Caller, Paging, matching, owned, page, replayed
from dyetrace.services.assets.assets import registered
from dyetrace.services.people import finding, recipients
from dyetrace.services.people.members import Member, distinct, is_a_list, member
from dyetrace.services.people.recipients import Person, State
from dyetrace.store import commitments, log
from dyetrace.store.bulk import insert_rows
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Recipient, Registration, new_ids, now

MOST_SYMBOLS_PER_CALL = 10_000 * 16_384  # bounds the memory of a call, and a bare code's answer
MOST_PEOPLE_PER_CALL = 60_000  # a statement of PostgreSQL takes 65,535 parameters
SYMBOLS_PER_DRAW = 2**20  # keeps the random draws within the processor's cache


@dataclass(frozen=True, slots=True)
class IssuedCopy:
    """``codeword`` is given only for a bare code, whose distributor has to embed it."""

    id: str
    asset_id: str
    asset_title: str | None
    recipient: str
    recipient_id: str
    created_at: datetime
    codeword: str | None


class _Entry(NamedTuple):
    id: str
    recipient: str
    recipient_id: str
    created_at: datetime
    packed_codeword: bytes


def issue(store: Store, caller: Caller, asset_id: str, names: Sequence[str]) -> list[IssuedCopy]:
    """A copy for each name, in order. A recipient who already has one gets the same again.

    Callers go by that order, so the whole is refused if a name cannot have a copy of its own.
    """
    members = list(map(member, names))
    with store.database.writing() as session:
        asset = _to_issue(session, caller, asset_id, len(members))
        for each in members:
            is_list = not each.address and is_a_list(each.name)
            if is_list and not session.scalar(finding.ids_named(caller, each.name)):
                raise UnusableInputError(f"{each.name!r} is a list or a row. Name each recipient alone.")
        if barred := recipients.barred(store, session, caller, members):
            reasons = [
                f"{each.name!r} was {barred[each.identity]}" for each in members if each.identity in barred
            ]
            others = f", and {len(reasons) - 5:,} more" if reasons[5:] else ""
            raise GoneError(f"{', '.join(reasons[:5])}{others}. Leave them out. No copy was issued.")
        issued = _issue(session, caller, asset, distinct(members))
    return [issued[each.identity] for each in members]


def issue_to_list(
    store: Store, caller: Caller, asset_id: str, members: Sequence[Member]
) -> tuple[dict[str, IssuedCopy], dict[str, State]]:
    """Each person's copy, and why the others are left out, both by the name as first listed."""
    listed = distinct(members)
    with store.database.writing() as session:
        asset = _to_issue(session, caller, asset_id, len(listed))
        barred = recipients.barred(store, session, caller, listed)
        issued = _issue(session, caller, asset, [each for each in listed if each.identity not in barred])
    return (
        {each.name: issued[each.identity] for each in listed if each.identity in issued},
        {each.name: barred[each.identity] for each in listed if each.identity in barred},
    )


def issue_to(session: Session, caller: Caller, asset: Asset, people: Sequence[Person]) -> dict[str, _Entry]:
    """Each one's copy, by their id. Those who have none get one, and those who have two get the older."""
    held = (
        select(Copy.id, Recipient.name, Recipient.person_id, Copy.created_at, Copy.codeword, Copy.number)
        .join(Recipient)
        .where(Copy.asset_id == asset.id, Recipient.person_id.in_([person.id for person in people]))
    )
    newest_first = sorted(session.execute(held), key=lambda row: -row.number)
    copies = {row.person_id: _Entry(*row[:-1]) for row in newest_first}
    if newcomers := [person for person in people if person.id not in copies]:
        copies |= _enter(session, caller, registered(asset), newcomers)
    return copies


def find(store: Store, caller: Caller, copy_id: str) -> IssuedCopy:
    with store.database.reading() as session:
        copy = owned(session, caller, Copy, copy_id)
        asset = owned(session, caller, Asset, copy.asset_id)
        if asset.medium == BARE_CODE:
            commitments.require_as_issued(session, copy)
    return _stored(asset, copy)


def listed(
    store: Store,
    caller: Caller,
    paging: Paging,
    *,
    asset_id: str | None = None,
    holders: Select[str] | None = None,
    search: str | None = None,
) -> list[IssuedCopy]:
    """Copies in the order of issue, of one asset or of all that are not deleted."""
    with store.database.reading() as session:
        if asset_id:
            owned(session, caller, Asset, asset_id)
    rows = page(
        store,
        caller,
        Copy,
        paging,
        Copy.asset_id == asset_id
        if asset_id
        else Copy.asset_id.not_in(select(Asset.id).where(Asset.deleted_at.is_not(None))),
        None if holders is None else Copy.recipient_id.in_(holders),
        *(_holds(caller, word) for word in (search or "").split()),
    )
    with store.database.reading() as session:
        assets = {id: session.get_one(Asset, id) for id in {copy.asset_id for copy in rows}}
    return [_stored(assets[copy.asset_id], copy) for copy in rows]


def _holds(caller: Caller, word: str) -> ColumnElement[bool]:
    titled = select(Asset.id).where(Asset.workspace_id == caller.workspace_id, matching(Asset, word))
    return Copy.recipient_id.in_(finding.ids_matching(caller, word)) | Copy.asset_id.in_(titled)


def _to_issue(session: Session, caller: Caller, asset_id: str, count: int) -> Asset:
    asset = owned(session, caller, Asset, asset_id)
    if count > (most := min(MOST_PEOPLE_PER_CALL, MOST_SYMBOLS_PER_CALL // registered(asset).code_length)):
        raise TooLargeError(f"A code this long is issued to at most {most:,} recipients in one call.")
    replayed(session, caller, asset.id)  # only to refuse an Idempotency-Key that named another request
    return asset


def _issue(
    session: Session, caller: Caller, asset: Asset, members: Sequence[Member]
) -> dict[str, IssuedCopy]:
    """By identity."""
    recipients.update_details(session, caller, members)
    copies = issue_to(session, caller, asset, people := recipients.meet(session, caller, members))
    return {
        each.identity: _issued(asset, copies[person.id]) for each, person in zip(members, people, strict=True)
    }


def _stored(asset: Asset, copy: Copy) -> IssuedCopy:
    holder = copy.recipient
    return _issued(asset, _Entry(copy.id, holder.name, holder.person_id, copy.created_at, copy.codeword))


def _issued(asset: Asset, entry: _Entry) -> IssuedCopy:
    shown = None
    if asset.medium == BARE_CODE:
        shown = spell(unpack_codeword(entry.packed_codeword, registered(asset).code_length))
    return IssuedCopy(
        entry.id, asset.id, asset.title, entry.recipient, entry.recipient_id, entry.created_at, shown
    )


def _enter(
    session: Session, caller: Caller, registration: Registration, people: list[Person]
) -> dict[str, _Entry]:
    """Draw and store a codeword for each, and commit to it in the log. Gives the copies by recipient id."""
    commitments.require_as_registered(session, registration)
    created_at, asset_id, count = now(), registration.asset_id, len(people)
    ids, salts, words = (
        new_ids("cpy", count),
        log.new_salts(count),
        list(_fresh_codewords(registration, count)),
    )
    holders, first = [person.id for person in people], registration.recipient_count
    insert_rows(
        session,
        Copy,
        ("id", "recipient_id", "number", "salt", "codeword"),
        zip(ids, holders, range(first, first + count), salts, words, strict=True),
        workspace_id=caller.workspace_id,
        asset_id=asset_id,
        created_at=created_at,
    )
    entries = (
        {
            "asset_id": asset_id,
            "copy_id": id,
            "recipient_id": person.id,
            "recipient_commitment": commitment(person.salt, person.name.encode()),
            "codeword_commitment": commitment(salt, word),
        }
        for id, person, salt, word in zip(ids, people, salts, words, strict=True)
    )
    log.append(session, caller.workspace_id, caller.key_id, "copy.issued", entries)
    registration.recipient_count += count
    return {
        person.id: _Entry(id, person.name, person.id, created_at, word)
        for person, id, word in zip(people, ids, words, strict=True)
    }


def _fresh_codewords(registration: Registration, count: int) -> Iterator[bytes]:
    biases = unpack_biases(registration.packed_biases)
    step = max(1, SYMBOLS_PER_DRAW // len(biases))
    for start in range(0, count, step):
        yield from (row.tobytes() for row in draw_codewords(biases, min(step, count - start)))
