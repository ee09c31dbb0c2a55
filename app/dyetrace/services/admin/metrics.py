"""Counts of the whole deployment's work, for its operator."""

from dataclasses import dataclass

from sqlalchemy import func, select

from dyetrace.errors import ForbiddenError
from dyetrace.services.access import Caller
from dyetrace.services.admin.keys import FIRST_WORKSPACE
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Notice, Status, Workspace, now


@dataclass(frozen=True)
class JobCounts:
    jobs: dict[tuple[str, str], int]
    """By kind and status."""
    longest_wait_seconds: float
    notices: int


def job_counts(store: Store, caller: Caller) -> JobCounts:
    with store.database.reading() as session:
        if session.get_one(Workspace, caller.workspace_id).name != FIRST_WORKSPACE:
            raise ForbiddenError(f"Metrics cover all workspaces, so they need a key of {FIRST_WORKSPACE!r}.")
        groups = session.execute(select(Job.kind, Job.status, func.count()).group_by(Job.kind, Job.status))
        oldest = session.scalar(select(func.min(Job.created_at)).filter_by(status=Status.QUEUED))
        return JobCounts(
            {(kind, status): count for kind, status, count in groups},
            (now() - oldest).total_seconds() if oldest else 0,
            session.scalars(select(func.count(Notice.id))).one(),
        )
