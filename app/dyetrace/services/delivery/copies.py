"""Issuing copies: entries in the ledger, each with a codeword of its own. No file is made here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import draw_codewords, unpack_biases, unpack_codeword
from dyetrace.codes.tardos.words import BARE_CODE, spell
from dyetrace.errors import TooLargeError
from dyetrace.evidence.chain import commitment
from dyetrace.services.access import Caller, Paging, owned, page, replayed
from dyetrace.services.assets.assets import registered
from dyetrace.services.people import recipients
from dyetrace.services.people.recipients import Person
from dyetrace.store import commitments, log
from dyetrace.store.bulk import insert_rows
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Recipient, Registration, new_ids, now

MOST_SYMBOLS_PER_CALL = 10_000 * 16_384  # bounds the memory of a call, and a bare code's answer
SYMBOLS_PER_DRAW = 2**20  # keeps the random draws within the processor's cache


@dataclass(frozen=True, slots=True)
class IssuedCopy:
    """``codeword`` is given only for a bare code, whose distributor has to embed it."""

    id: str
    asset_id: str
    recipient: str
    created_at: datetime
    codeword: str | None


_Entry = tuple[str, datetime, bytes]
"""A copy's id, time of issue and packed codeword."""


def issue(store: Store, caller: Caller, asset_id: str, names: Sequence[str]) -> list[IssuedCopy]:
    """A copy for each name, in order. A recipient who already has one gets the same again."""
    with store.database.writing() as session:
        asset = owned(session, caller, Asset, asset_id)
        if len(names) > (most := MOST_SYMBOLS_PER_CALL // registered(asset).code_length):
            raise TooLargeError(f"A code this long is issued to at most {most:,} recipients in one call.")
        people = recipients.meet(session, caller, names, again=bool(replayed(session, caller, asset.id)))
        copies = issue_to(session, caller, asset, people)
    issued = {person.name: _issued(asset, person.name, *copies[person.id]) for person in people}
    return [issued[name] for name in names]


def issue_to(session: Session, caller: Caller, asset: Asset, people: Sequence[Person]) -> dict[str, _Entry]:
    """Each one's copy, by their id. Those who have none get one."""
    held = select(Copy.recipient_id, Copy.id, Copy.created_at, Copy.codeword).where(
        Copy.asset_id == asset.id, Copy.recipient_id.in_([person.id for person in people])
    )
    copies: dict[str, _Entry] = {holder: (id, at, word) for holder, id, at, word in session.execute(held)}
    if newcomers := [person for person in people if person.id not in copies]:
        copies |= _enter(session, caller, registered(asset), newcomers)
    return copies


def find(store: Store, caller: Caller, copy_id: str) -> IssuedCopy:
    with store.database.reading() as session:
        copy = owned(session, caller, Copy, copy_id)
        asset = owned(session, caller, Asset, copy.asset_id)
        if asset.medium == BARE_CODE:
            commitments.require_as_issued(session, copy)
    return _issued(asset, copy.recipient.name, copy.id, copy.created_at, copy.codeword)


def listed(
    store: Store, caller: Caller, paging: Paging, *, asset_id: str | None = None, recipient: str | None = None
) -> list[IssuedCopy]:
    """Copies in the order of issue, of one asset or of all that are not deleted."""
    with store.database.reading() as session:
        if asset_id:
            owned(session, caller, Asset, asset_id)
    holder = select(Recipient.id).filter_by(workspace_id=caller.workspace_id, name=recipient)
    rows = page(
        store,
        caller,
        Copy,
        paging,
        Copy.asset_id == asset_id
        if asset_id
        else Copy.asset_id.in_(select(Asset.id).filter_by(deleted_at=None)),
        Copy.recipient_id.in_(holder) if recipient else None,
    )
    with store.database.reading() as session:
        assets = {id: session.get_one(Asset, id) for id in {copy.asset_id for copy in rows}}
    return [_issued(assets[c.asset_id], c.recipient.name, c.id, c.created_at, c.codeword) for c in rows]


def _issued(asset: Asset, name: str, id: str, created_at: datetime, codeword: bytes) -> IssuedCopy:
    shown = None
    if asset.medium == BARE_CODE:
        shown = spell(unpack_codeword(codeword, registered(asset).code_length))
    return IssuedCopy(id, asset.id, name, created_at, shown)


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
    return {holder: (id, created_at, word) for holder, id, word in zip(holders, ids, words, strict=True)}


def _fresh_codewords(registration: Registration, count: int) -> Iterator[bytes]:
    biases = unpack_biases(registration.packed_biases)
    step = max(1, SYMBOLS_PER_DRAW // len(biases))
    for start in range(0, count, step):
        yield from (row.tobytes() for row in draw_codewords(biases, min(step, count - start)))
