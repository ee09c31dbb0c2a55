"""A job's life in SQL. The row is the authority: a runner only carries ids, and may lose or repeat them."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import BinaryIO

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError, UnusableInputError
from dyetrace.services.access import Caller
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Status, new_id, now

MAX_ATTEMPTS = 3
LONGEST_RESEND = timedelta(minutes=5)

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
    with store.database.reading() as session:
        return session.scalar(select(Job.status).filter_by(id=job_id)) not in (Status.QUEUED, Status.RUNNING)


def forget(store: Store, job_id: str) -> None:
    """Delete a failed job with its resource, once the caller has been told why."""
    with store.database.writing() as session:
        session.execute(delete(Job).filter_by(id=job_id, status=Status.FAILED))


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
    outcome = {"status": Status.FAILED, "error": str(error), "error_status": error.status}
    with store.database.writing() as session:
        if _if_still_held(session, attempt, token=None, **outcome) and attempt.upload:
            store.blobs.remove(attempt.upload)


def abandon(store: Store, attempt: Job) -> None:
    """End an attempt that broke or went silent: queue the job again, unless it has had its attempts."""
    if attempt.attempts >= MAX_ATTEMPTS:
        reason = f"The work broke off {MAX_ATTEMPTS} times. The service's log says why, under {attempt.id}."
        fail(store, attempt, DyetraceError(reason))
    else:
        with store.database.writing() as session:
            _if_still_held(session, attempt, status=Status.QUEUED, token=None, due_at=now())
    store.blobs.remove_scratch(str(attempt.token))


def sweep(store: Store, send: Send, *, all_queued: bool = False) -> None:
    """Take back leases that ran out, then send again the queued jobs that are due, or all of them."""
    with store.database.reading() as session:
        silent = session.scalars(select(Job).filter_by(status=Status.RUNNING).where(Job.due_at < now())).all()
    for attempt in silent:
        abandon(store, attempt)
    queued = select(Job).filter_by(status=Status.QUEUED).order_by(Job.id)
    with store.database.writing() as session:
        due = session.scalars(queued if all_queued else queued.where(Job.due_at <= now())).all()
        for job in due:
            # The wait grows with the job's age, or a long backlog would fill the queue with repeats.
            job.due_at = _lease_end(store) + min((now() - job.created_at) / 2, LONGEST_RESEND)
    for job in due:
        send(job.id)


def _if_still_held(session: Session, attempt: Job, **changes: object) -> bool:
    changing = update(Job).filter_by(id=attempt.id, token=attempt.token).values(**changes)
    return session.scalar(changing.returning(Job.id)) is not None


def _lease_end(store: Store) -> datetime:
    return now() + timedelta(seconds=store.settings.lease_seconds)
