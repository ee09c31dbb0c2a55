"""Reading and checking the log."""

from collections.abc import Sequence

from sqlalchemy import select

from dyetrace.services.access import Caller
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import LogEntry, Workspace


def entries(store: Store, caller: Caller, *, after: int, limit: int) -> Sequence[LogEntry]:
    query = select(LogEntry).where(LogEntry.workspace_id == caller.workspace_id, LogEntry.sequence > after)
    with store.database.reading() as session:
        return session.scalars(query.order_by(LogEntry.sequence).limit(limit)).all()


def breaks(store: Store) -> dict[str, int | None]:
    """For each workspace by name, the first entry at which its chain is broken, if any."""
    with store.database.reading() as session:
        return {
            row.name: log.first_break(session, row.id) for row in session.scalars(select(Workspace)).all()
        }
