"""A job as workers see it: claimed under a lease, renewed, and ended.

The job's row is the authority. A runner only carries ids, and may lose or repeat them.
"""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError
from dyetrace.services.jobs.jobs import finish, lease_end
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Status, now

MAX_ATTEMPTS = 3
LONGEST_RESEND = timedelta(minutes=5)
LONGEST_TROUBLE = timedelta(days=3)

logger = logging.getLogger(__name__)

Record = Callable[[Session], None]
"""Writes a job's result. It is called only for the attempt that still holds the lease."""


class LeaseLostError(Exception):
    """The job was cancelled, or another worker has it now."""


def claim(store: Store, job_id: str) -> Job | None:
    """Take the lease on a queued job. The result carries this attempt's token."""
    with store.database.writing() as session:
        if job := session.scalar(select(Job).filter_by(id=job_id, status=Status.QUEUED)):
            job.status, job.token, job.due_at = Status.RUNNING, secrets.token_hex(16), lease_end(store)
            job.attempts, job.progress, job.pool, job.scratch_bytes = job.attempts + 1, 0, None, 0
        return job


def renew(store: Store, attempt: Job, progress: float) -> bool:
    """False if the lease is lost, or the job was cancelled."""
    with store.database.writing() as session:
        if job := _held(session, attempt):
            job.due_at, job.progress = lease_end(store), progress
        return job is not None


def take_long_place(store: Store, attempt: Job, pool: str) -> bool:
    """Whether a long job may go on. One worker of each pool is kept free of them, for the short ones."""
    others = (
        select(func.count(Job.id)).filter_by(status=Status.RUNNING, pool=pool).where(Job.id != attempt.id)
    )
    with store.database.writing() as session:
        if job := _held(session, attempt):
            job.is_long = True
            if session.scalars(others).one() < max(1, store.settings.workers - 1):
                job.pool = pool
        return job is not None and job.pool == pool


@contextmanager
def holding(store: Store, attempt: Job) -> Iterator[Session]:
    """A transaction for results that are wanted before the job is done."""
    with store.database.writing() as session:
        if not _held(session, attempt):
            raise LeaseLostError
        yield session


def complete(store: Store, attempt: Job, record: Record) -> None:
    with store.database.writing() as session:
        if job := _held(session, attempt):
            finish(store, session, job)
            record(session)


def fail(store: Store, attempt: Job, error: DyetraceError) -> None:
    with store.database.writing() as session:
        if job := _held(session, attempt):
            finish(store, session, job, error)


def abandon(store: Store, attempt: Job) -> None:
    """End an attempt that broke: queue the job again, unless it has had its attempts."""
    with store.database.writing() as session:
        if job := _held(session, attempt):
            _abandon(store, session, job)


def put_off(store: Store, attempt: Job, seconds: float = 0) -> None:
    """Queue the job again through no fault of its own, which does not count as an attempt."""
    with store.database.writing() as session:
        if job := _held(session, attempt):
            job.status, job.token, job.attempts = Status.QUEUED, None, job.attempts - 1
            job.due_at = now() + timedelta(seconds=seconds)


def wait_out(store: Store, attempt: Job, trouble: DyetraceError) -> None:
    """Postpone a job while the store is unreachable or full. The delay grows, since the job may fill it."""
    if (age := now() - attempt.created_at) < LONGEST_TROUBLE:
        put_off(store, attempt, min(age / 4, LONGEST_RESEND).total_seconds())
    else:
        fail(store, attempt, trouble)


def sweep(store: Store, send: Callable[[Job], None], *, all_queued: bool = False) -> None:
    """Take back leases that ran out, then send again the queued jobs that are due, or all of them."""
    running, queued = (
        select(Job).filter_by(status=s).order_by(Job.id) for s in (Status.RUNNING, Status.QUEUED)
    )
    with store.database.writing() as session:
        for job in session.scalars(running.where(Job.due_at < now())).all():
            store.scratch.remove(str(job.token))
            _abandon(store, session, job)
        due = session.scalars(queued if all_queued else queued.where(Job.due_at <= now())).all()
        for job in due:
            # The wait grows with the job's age, or a long backlog would fill the queue with repeats.
            job.due_at = lease_end(store) + min((now() - job.created_at) / 2, LONGEST_RESEND)
    for job in due:
        send(job)


def trim_scratch(store: Store) -> None:
    """Remove the pieces of uploads and renders that a crash left behind on this machine."""
    if old := set(store.scratch.old()):
        with store.database.reading() as session:
            in_use = set(session.scalars(select(Job.token).filter_by(status=Status.RUNNING)))
        for name in old - in_use:
            store.scratch.remove(name)


def _abandon(store: Store, session: Session, job: Job) -> None:
    if job.attempts < MAX_ATTEMPTS:
        job.status, job.token, job.due_at = Status.QUEUED, None, now()
    else:
        reason = f"The work broke off {MAX_ATTEMPTS} times. Look for {job.id} in the service's log."
        logger.error("%s broke off or lost its worker %d times, and has failed", job.id, MAX_ATTEMPTS)
        finish(store, session, job, DyetraceError(reason))


def _held(session: Session, attempt: Job) -> Job | None:
    return session.scalar(select(Job).filter_by(id=attempt.id, token=attempt.token))
