"""Each workspace's append-only log. An entry's hash is the SHA-256 of the previous hash and its body."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from dyetrace.store.tables import LogEntry, now

FIRST_HASH = "0" * 64
SALT_BYTES = 16

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def commitment(salt: bytes, value: bytes) -> str:
    """Shows later that a value was fixed by now, and until then tells nothing of it."""
    return hashlib.sha256(salt + value).hexdigest()


def append(
    session: Session, workspace_id: str, key_id: str, event: str, details: Iterable[Mapping[str, object]]
) -> None:
    """Add one entry for each of ``details``, in the writing transaction of the deed that they record."""
    own = select(LogEntry.sequence, LogEntry.hash).where(LogEntry.workspace_id == workspace_id)
    sequence, head = session.execute(own.order_by(LogEntry.sequence.desc()).limit(1)).first() or (
        0,
        FIRST_HASH,
    )
    shared = {"at": now().isoformat(), "event": event, "key_id": key_id}
    rows = []
    for detail in details:
        sequence += 1
        body = _encode({**detail, **shared, "sequence": sequence})
        head = _chained(head, body)
        rows.append({"workspace_id": workspace_id, "sequence": sequence, "body": body, "hash": head})
    session.connection().execute(insert(LogEntry), rows)


def first_break(session: Session, workspace_id: str) -> int | None:
    """The sequence number of the first entry that does not follow from those before it, if any."""
    own = select(LogEntry.sequence, LogEntry.body, LogEntry.hash).where(LogEntry.workspace_id == workspace_id)
    head = FIRST_HASH
    for sequence, body, stored in session.execute(own.order_by(LogEntry.sequence)).yield_per(1000):
        head = _chained(head, body)
        if head != stored:
            return int(sequence)
    return None


def events(session: Session, workspace_id: str, event: str) -> Iterator[dict[str, Any]]:
    bodies = session.scalars(select(LogEntry.body).filter_by(workspace_id=workspace_id)).yield_per(1000)
    return (entry for entry in map(json.loads, bodies) if entry["event"] == event)


def _chained(previous: str, body: str) -> str:
    return hashlib.sha256((previous + body).encode()).hexdigest()
