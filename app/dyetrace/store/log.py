"""Each workspace's append-only log. See `dyetrace.evidence.chain` for how its entries are hashed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from sqlalchemy import select, text
from sqlalchemy.event import listen
from sqlalchemy.orm import Session

from dyetrace.evidence.chain import FIRST_HEAD, Head
from dyetrace.store import folder
from dyetrace.store.bulk import insert_rows
from dyetrace.store.tables import LogEntry, now

SALT_BYTES = 16
ROWS_PER_BATCH = 1000
DEPLOYMENT = "deployment"  # the subject of entries that are about no single row

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def new_salts(count: int) -> list[bytes]:
    drawn = os.urandom(count * SALT_BYTES)
    return [drawn[start : start + SALT_BYTES] for start in range(0, len(drawn), SALT_BYTES)]


def head(session: Session, workspace_id: str) -> Head:
    own = select(LogEntry.sequence, LogEntry.hash).where(LogEntry.workspace_id == workspace_id)
    last = session.execute(own.order_by(LogEntry.sequence.desc()).limit(1)).first()
    return Head(*last) if last else FIRST_HEAD


def append(
    session: Session, workspace_id: str, key_id: str, event: str, details: Iterable[Mapping[str, object]]
) -> None:
    """Add one entry for each of ``details``, in the writing transaction of the change that they record.

    An entry's subject is the detail named after the event's first word: ``copy_id`` for ``copy.fetched``.
    """
    latest, rows = head(session, workspace_id), []
    shared = {"at": now().isoformat(), "event": event, "key_id": key_id}
    subject = event.partition(".")[0] + "_id"
    for detail in details:
        body = _encode({**detail, **shared, "sequence": latest.sequence + 1})
        latest = latest.after(body)
        rows.append((latest.sequence, str(detail[subject]), body, latest.hash))
    insert_rows(session, LogEntry, ("sequence", "subject", "body", "hash"), rows, workspace_id=workspace_id)
    if (url := session.connection().engine.url).get_backend_name() == "sqlite":
        beside, count = Path(str(url.database)).parent, length(session)
        listen(session, "after_commit", lambda _: folder.note_log_length(beside, count))


def length(session: Session) -> int:
    """The number of entries of all workspaces, on SQLite, without counting them."""
    return session.scalar(text("SELECT max(rowid) FROM log")) or 0


def entries(session: Session, workspace_id: str, first: int = 1) -> Iterator[tuple[int, str, str]]:
    """The sequence number, body and hash of each entry from ``first`` on."""
    columns = select(LogEntry.sequence, LogEntry.body, LogEntry.hash).order_by(LogEntry.sequence)
    own = columns.where(LogEntry.workspace_id == workspace_id, LogEntry.sequence >= first)
    return iter(session.execute(own.execution_options(yield_per=ROWS_PER_BATCH)))


def append_restore(session: Session, workspace_id: str, key_id: str, backup_time: datetime) -> None:
    """Record that the deployment was restored from a backup of this time."""
    detail = {"deployment_id": DEPLOYMENT, "backup_made_at": backup_time.isoformat()}
    append(session, workspace_id, key_id, "deployment.restored", [detail])


def last_restore(session: Session, workspace_id: str) -> datetime | None:
    """The time of the backup that was last restored. Copies issued between it and the restore are unknown."""
    # With the workspace in the query, SQLite would scan its log rather than use the index of subjects.
    rows = session.execute(
        select(LogEntry.workspace_id, LogEntry.sequence, LogEntry.body).filter_by(subject=DEPLOYMENT)
    )
    own = {sequence: body for owner, sequence, body in rows if owner == workspace_id}
    return datetime.fromisoformat(json.loads(own[max(own)])["backup_made_at"]) if own else None
