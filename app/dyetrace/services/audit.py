"""Reading and checking the log."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from dyetrace.services.access import Caller
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Copy, LogEntry, Workspace


def entries(store: Store, caller: Caller, *, after: int, limit: int) -> Sequence[LogEntry]:
    query = select(LogEntry).where(LogEntry.workspace_id == caller.workspace_id, LogEntry.sequence > after)
    with store.database.reading() as session:
        return session.scalars(query.order_by(LogEntry.sequence).limit(limit)).all()


def faults(store: Store) -> Iterator[str]:
    """Where a workspace's chain is broken, and each copy that is no longer what the log committed to."""
    with store.database.reading() as session:
        for workspace in session.scalars(select(Workspace)).all():
            if sequence := log.first_break(session, workspace.id):
                yield f"The log of {workspace.name!r} is broken at entry {sequence}."
                continue
            for entry in log.events(session, workspace.id, "copy.issued"):
                if not _is_as_committed(session.get(Copy, entry["copy_id"]), entry):
                    yield f"The copy {entry['copy_id']} of {workspace.name!r} is missing or was changed."


def _is_as_committed(copy: Copy | None, entry: Mapping[str, Any]) -> bool:
    return (
        copy is not None
        and copy.asset_id == entry["asset_id"]
        and log.commitment(copy.salt, copy.codeword) == entry["codeword_commitment"]
        and log.commitment(copy.recipient.salt, copy.recipient.name.encode()) == entry["recipient_commitment"]
    )
