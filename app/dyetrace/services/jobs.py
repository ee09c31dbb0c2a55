"""A job's life in SQL. The row is the authority: a runner only carries ids, and may lose or repeat them."""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import BinaryIO

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from dyetrace.errors import FAULT, DyetraceError, UnusableInputError
from dyetrace.services.access import Caller
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Job, Status, new_id, now

MAX_ATTEMPTS = 3
LONGEST_RESEND = timedelta(minutes=5)

logger = logging.getLogger(__name__)

Send = Callable[[str], None]
"""Hands a job's id to a runner, if it can. The sweeper makes up for ids that never arrive."""

Record = Callable[[Session], None]
"""Writes a job's result. It is called only for the attempt that still holds the lease."""


class Kind(StrEnum):
    REGISTER = "register"
    RENDER = "render"
    TRACE = "trace"


@dataclass(frozen=True)
class Upload:
    blob: str
    sha256: str


@contextmanager
def uploaded(store: Store, blob: str, content: BinaryIO) -> Iterator[Upload]:
    """Store an upload, and take it out again unless the block completes."""
    try:
        sha256 = store.blobs.add(blob, content)
        if not store.blobs.path(blob).stat().st_size:
            raise UnusableInputError("The file is empty. With curl, send its content as `-F file=@PATH`.")
        yield Upload(blob, sha256)
    except BaseException:
        store.blobs.remove(blob)
        raise


def new_job(store: Store, caller: Caller, kind: Kind, upload: Upload | None = None) -> Job:
    return Job(
        id=new_id("job"),
        workspace_id=caller.workspace_id,
        key_id=caller.key_id,
        kind=kind,
        upload=upload and upload.blob,
        due_at=_lease_end(store),
    )


def is_finished(store: Store, job_id: str) -> bool:
    """True also for a job that has been deleted."""
    with store.database.reading() as session:
        return session.scalar(select(Job.status).filter_by(id=job_id)) in (*FINISHED, None)


def forget(store: Store, job_id: str) -> None:
    """Delete a refused job with its resource, once the caller has been told why."""
    with store.database.writing() as session:
        session.execute(delete(Job).filter_by(id=job_id).where(Job.error_status < FAULT))


def claim(store: Store, job_id: str) -> Job | None:
    """Take the lease on a queued job. The result carries this attempt's token."""
    lease = {"token": secrets.token_hex(16), "due_at": _lease_end(store), "attempts": Job.attempts + 1}
    taking = update(Job).filter_by(id=job_id, status=Status.QUEUED).values(status=Status.RUNNING, **lease)
    with store.database.writing() as session:
        return session.scalar(taking.returning(Job))


def renew(store: Store, attempt: Job) -> None:
    with store.database.writing() as session:
        _if_still_held(session, attempt, due_at=_lease_end(store))


def complete(store: Store, attempt: Job, record: Record) -> None:
    with store.database.writing() as session:
        if _if_still_held(session, attempt, status=Status.DONE, token=None):
            record(session)


def fail(store: Store, attempt: Job, error: DyetraceError) -> None:
    with store.database.writing() as session:
        _fail(store, session, attempt, error)


def abandon(store: Store, attempt: Job) -> None:
    """End an attempt that broke: queue the job again, unless it has had its attempts."""
    with store.database.writing() as session:
        _abandon(store, session, attempt)


def hand_back(store: Store, attempt: Job) -> None:
    """Queue the job again because its worker was told to stop, which does not count as an attempt."""
    with store.database.writing() as session:
        _if_still_held(
            session, attempt, status=Status.QUEUED, token=None, due_at=now(), attempts=attempt.attempts - 1
        )


def sweep(store: Store, send: Send, *, all_queued: bool = False) -> None:
    """Take back leases that ran out, then send again the queued jobs that are due, or all of them."""
    running, queued = (
        select(Job).filter_by(status=s).order_by(Job.id) for s in (Status.RUNNING, Status.QUEUED)
    )
    with store.database.writing() as session:
        for attempt in session.scalars(running.where(Job.due_at < now())).all():
            store.blobs.remove_scratch(str(attempt.token))
            _abandon(store, session, attempt)
        due = session.scalars(queued if all_queued else queued.where(Job.due_at <= now())).all()
        for job in due:
            # The wait grows with the job's age, or a long backlog would fill the queue with repeats.
            job.due_at = _lease_end(store) + min((now() - job.created_at) / 2, LONGEST_RESEND)
    for job in due:
        send(job.id)


def trim_scratch(store: Store) -> None:
    """Remove the pieces of uploads and renders that a crash left behind."""
    with store.database.reading() as session:
        in_use = set(session.scalars(select(Job.token).filter_by(status=Status.RUNNING)))
    for name in set(store.blobs.old_scratch()) - in_use:
        store.blobs.remove_scratch(name)


def _abandon(store: Store, session: Session, attempt: Job) -> None:
    if attempt.attempts < MAX_ATTEMPTS:
        _if_still_held(session, attempt, status=Status.QUEUED, token=None, due_at=now())
    else:
        reason = f"The work broke off {MAX_ATTEMPTS} times. Look for {attempt.id} in the service's log."
        logger.error("%s broke off or lost its worker %d times, and has failed", attempt.id, MAX_ATTEMPTS)
        _fail(store, session, attempt, DyetraceError(reason))


def _fail(store: Store, session: Session, attempt: Job, error: DyetraceError) -> None:
    """A refused upload is deleted. After a fault of ours it is kept, as nothing may be wrong with it."""
    outcome = {"status": Status.FAILED, "error": str(error), "error_status": error.status}
    if _if_still_held(session, attempt, token=None, **outcome) and attempt.upload and error.status < FAULT:
        store.blobs.remove(attempt.upload)


def _if_still_held(session: Session, attempt: Job, **changes: object) -> bool:
    changing = update(Job).filter_by(id=attempt.id, token=attempt.token).values(**changes)
    return session.scalar(changing.returning(Job.id)) is not None


def _lease_end(store: Store) -> datetime:
    return now() + timedelta(seconds=store.settings.lease_seconds)
