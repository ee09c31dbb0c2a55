"""The people whom copies are issued to. This is the only place that holds their names."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from dyetrace.core import addresses
from dyetrace.core.folding import folded
from dyetrace.errors import GoneError
from dyetrace.services import files
from dyetrace.services.access import Caller, owned
from dyetrace.store import log
from dyetrace.store.bulk import insert_rows
from dyetrace.store.opening import Store
from dyetrace.store.tables import Export, File, Job, Kind, Link, Recipient, Status, new_ids, now

LONGEST_NAME = 500  # in characters; at four bytes each, that still fits a row of PostgreSQL's index


class Person(NamedTuple):
    id: str
    name: str
    salt: bytes


def meet(session: Session, caller: Caller, names: Sequence[str], *, again: bool = False) -> list[Person]:
    """The recipients of these names, in order and each once, adding those that the workspace has not met."""
    names = list(dict.fromkeys(names))
    met = select(Recipient.id, Recipient.name, Recipient.salt).where(
        Recipient.workspace_id == caller.workspace_id, Recipient.name.in_(names)
    )
    people = {row.name: Person(*row) for row in session.execute(met)}
    if again and len(people) < len(names):
        raise GoneError("This request was made before, and one of its recipients has since been erased.")
    strangers = [name for name in names if name not in people]
    new = list(map(Person, new_ids("rcp", len(strangers)), strangers, log.new_salts(len(strangers))))
    rows = (
        (
            *each,
            addresses.identity(each.name),
            each.id,
            (found := addresses.parse(each.name)) and found.mailbox,
            folded(each.name),
        )
        for each in new
    )
    columns = (*Person._fields, "identity", "person_id", "address", "search_text")
    insert_rows(
        session, Recipient, columns, rows, workspace_id=caller.workspace_id, created_at=now(), details={}
    )
    people |= {person.name: person for person in new}
    return [people[name] for name in names]


def erase(store: Store, caller: Caller, recipient_id: str) -> None:
    """Forget who a recipient is. Their copies still trace, to the bare id, and their links stop working.

    The log holds only a salted hash of the name, which tells nothing once the salt is gone.
    """
    with store.database.writing() as session:
        recipient = owned(session, caller, Recipient, recipient_id)
        if recipient.name == recipient.id:
            return
        # A master that was refused for holding their mark has their name in its error.
        quoted = json.dumps(recipient.name, ensure_ascii=False)
        refused = update(Job).filter_by(
            workspace_id=caller.workspace_id, kind=Kind.ASSET, status=Status.FAILED
        )
        session.execute(refused.values(error=func.replace(Job.error, quoted, recipient.id)))
        recipient.name, recipient.salt = recipient.id, b""
        recipient.identity, recipient.address, recipient.details, recipient.erased_at = (
            recipient.id,
            None,
            {},
            now(),
        )
        theirs = update(Link).filter_by(recipient_id=recipient.id)
        session.execute(
            theirs.values(details={}, revoked_at=func.coalesce(Link.revoked_at, now().replace(tzinfo=None)))
        )
        files.release(
            session, File.job_id.in_(select(Export.job_id).filter_by(workspace_id=caller.workspace_id))
        )
        caller.log(session, "recipient.erased", recipient_id=recipient.id)
    files.purge(store)
    store.database.shed_history()
