"""Issuing copies: entries in the ledger, each with a codeword of its own. No file is made here."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos import draw_codewords
from dyetrace.errors import TooLargeError
from dyetrace.services.access import Caller, owned
from dyetrace.services.assets import registered
from dyetrace.store import ledger, log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Recipient, Registration, new_id, now
from dyetrace.text.bare import BareCodes, spell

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


@dataclass(frozen=True, slots=True)
class _Person:
    id: str
    name: str
    salt: bytes


def issue(store: Store, caller: Caller, asset_id: str, names: Sequence[str]) -> list[IssuedCopy]:
    """A copy for each name, in order. A recipient who already has one gets the same again."""
    with store.database.writing() as session:
        asset = owned(session, caller, Asset, asset_id)
        registration = registered(asset)
        if len(names) > (most := MOST_SYMBOLS_PER_CALL // registration.code_length):
            raise TooLargeError(f"A code this long is issued to at most {most:,} recipients in one call.")
        people = _recipients(session, caller, list(dict.fromkeys(names)))
        held = select(Copy.recipient_id, Copy.id, Copy.created_at, Copy.codeword).where(
            Copy.asset_id == asset.id, Copy.recipient_id.in_([person.id for person in people])
        )
        copies = {row[0]: row[1:] for row in session.execute(held)}
        if newcomers := [person for person in people if person.id not in copies]:
            copies |= _enter(session, caller, registration, newcomers)
    issued = {person.name: _issued(asset, person.name, *copies[person.id]) for person in people}
    return [issued[name] for name in names]


def find(store: Store, caller: Caller, copy_id: str) -> IssuedCopy:
    with store.database.reading() as session:
        copy = owned(session, caller, Copy, copy_id)
        asset = session.get_one(Asset, copy.asset_id)
    return _issued(asset, copy.recipient.name, copy.id, copy.created_at, copy.codeword)


def of_asset(store: Store, caller: Caller, asset_id: str, *, after: str, limit: int) -> list[IssuedCopy]:
    """The asset's copies in the order of issue, following the one with the id ``after``."""
    with store.database.reading() as session:
        asset = owned(session, caller, Asset, asset_id)
        passed = owned(session, caller, Copy, after).number if after else -1
        query = select(Copy).where(Copy.asset_id == asset_id, Copy.number > passed)
        rows = session.scalars(query.order_by(Copy.number).limit(limit)).all()
    return [_issued(asset, copy.recipient.name, copy.id, copy.created_at, copy.codeword) for copy in rows]


def _issued(asset: Asset, name: str, id: str, created_at: datetime, codeword: bytes) -> IssuedCopy:
    shown = None
    if asset.medium == BareCodes.name:
        shown = spell(ledger.unpack_codeword(codeword, registered(asset).code_length))
    return IssuedCopy(id, asset.id, name, created_at, shown)


def _recipients(session: Session, caller: Caller, names: list[str]) -> list[_Person]:
    """The recipients of these names, in order, adding those that the workspace has not met."""
    met = select(Recipient.id, Recipient.name, Recipient.salt).where(
        Recipient.workspace_id == caller.workspace_id, Recipient.name.in_(names)
    )
    people = {row.name: _Person(*row) for row in session.execute(met)}
    if new := [
        _Person(new_id("rcp"), name, os.urandom(log.SALT_BYTES)) for name in names if name not in people
    ]:
        session.connection().execute(
            insert(Recipient).values(workspace_id=caller.workspace_id, created_at=now()),
            [{"id": person.id, "name": person.name, "salt": person.salt} for person in new],
        )
        people |= {person.name: person for person in new}
    return [people[name] for name in names]


def _enter(
    session: Session, caller: Caller, registration: Registration, people: list[_Person]
) -> dict[str, tuple[str, datetime, bytes]]:
    """Draw and store a codeword for each, and commit to it in the log. Gives the copies by recipient id."""
    created_at, asset_id = now(), registration.asset_id
    copies, rows, entries = {}, list[dict[str, object]](), []
    for person, codeword in zip(people, _fresh_codewords(registration, len(people)), strict=True):
        id, salt, number = new_id("cpy"), os.urandom(log.SALT_BYTES), registration.recipient_count + len(rows)
        copies[person.id] = id, created_at, codeword
        rows.append(
            {"id": id, "recipient_id": person.id, "number": number, "salt": salt, "codeword": codeword}
        )
        entries.append(
            {
                "asset_id": asset_id,
                "copy_id": id,
                "recipient_commitment": log.commitment(person.salt, person.name.encode()),
                "codeword_commitment": log.commitment(salt, codeword),
            }
        )
    entering = insert(Copy).values(workspace_id=caller.workspace_id, asset_id=asset_id, created_at=created_at)
    session.connection().execute(entering, rows)
    log.append(session, caller.workspace_id, caller.key_id, "copy.issued", entries)
    registration.recipient_count += len(rows)
    return copies


def _fresh_codewords(registration: Registration, count: int) -> Iterator[bytes]:
    biases = ledger.unpack_biases(registration.packed_biases)
    step = max(1, SYMBOLS_PER_DRAW // len(biases))
    for start in range(0, count, step):
        yield from (row.tobytes() for row in draw_codewords(biases, min(step, count - start)))
