"""A job as its caller sees it: submitted, followed, cancelled. `leases` has the workers' side."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from dyetrace.errors import FAULT, BusyError, ConflictError, DyetraceError, UnavailableError
from dyetrace.services import disk, files
from dyetrace.services.access import Caller, add_once, find, owned
from dyetrace.services.jobs import webhooks
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, File, IdempotencyKey, Job, Kind, Role, Status, Worked, new_id, now

URGENT = (
    Kind.TRACE,
    Kind.DETECTION,
    Kind.EXPORT,
)  # an investigator does not wait behind a campaign's renders

Send = Callable[[str, bool], None]
"""`Runner.send`."""

Resource = TypeVar("Resource", bound=Worked)


class Runner(Protocol):
    def send(self, job_id: str, is_urgent: bool = False) -> None:
        """Queue the id for a worker, urgent ones first. If it is lost, the sweeper sends it again."""

    def troubles(self) -> list[str]:
        """What keeps it from taking jobs, if anything."""


def add(
    store: Store,
    session: Session,
    caller: Caller,
    resource: Resource,
    uploads: Sequence[File] = (),
    *,
    is_urgent: bool = False,
) -> Resource:
    """Add a resource with the job that will complete it, unless the same request did so before."""
    kind = type(resource).__name__.lower()
    resource.job = Job(
        id=new_id("job"),
        workspace_id=caller.workspace_id,
        key_id=caller.key_id,
        kind=kind,
        is_urgent=is_urgent or kind in URGENT,
        resource_id=resource.id,
        due_at=lease_end(store),
    )
    if (added := add_once(session, caller, resource)) is resource:
        for upload in uploads:
            files.give(session, resource.job_id, upload)
    session.flush()
    session.refresh(added)
    return added


def require_room(store: Store, caller: Caller, size: int = 0) -> None:
    """Refuse new work if the disk cannot take ``size`` more bytes, or the workspace's queue is full.

    Renders are neither counted nor refused: there is at most one for each copy and format.
    """
    if not store.scratch.has_room(size):
        disk.make_room(store, incoming=size)
    if not store.scratch.has_room(size):
        raise UnavailableError("The service's disk is full. Try again later.")
    queued = select(func.count(Job.id)).filter_by(workspace_id=caller.workspace_id, status=Status.QUEUED)
    with store.database.reading() as session:
        if session.scalars(queued.where(Job.kind != Kind.RENDER)).one() >= store.settings.max_queued_jobs:
            raise BusyError("The queue is full. Try again when some of its jobs are done.")


def cancel(store: Store, caller: Caller, table: type[Resource], id: str) -> Resource:
    """End a job that is not finished. Its worker notices within seconds, and records nothing."""
    cancelled = ConflictError("It was cancelled.")
    with store.database.writing() as session:
        job = owned(session, caller, table, id).job
        if job.status not in FINISHED:
            finish(store, session, job, cancelled)
        elif job.error != str(cancelled):
            raise ConflictError(f"It is too late to cancel: its status is {job.status}.")
    files.purge(store)
    return find(store, caller, table, id)


def forget(store: Store, job_id: str) -> None:
    """Delete a refused job or a failed render, with its resource, once the caller has been told why."""
    with store.database.writing() as session:
        job = session.get(Job, job_id)
        if job and job.error_status and (job.error_status < FAULT or job.kind == Kind.RENDER):
            session.execute(delete(IdempotencyKey).filter_by(resource_id=job.resource_id))
            delete_with_files(session, job_id)
    files.purge(store)


def delete_with_files(session: Session, job_id: str) -> None:
    files.release(session, File.job_id == job_id)
    session.execute(delete(Job).filter_by(id=job_id))


def finish(store: Store, session: Session, job: Job, error: DyetraceError | None = None) -> None:
    """A refused file is deleted. After a fault of ours it is kept, as nothing may be wrong with it."""
    job.status, job.token, job.due_at = Status.FAILED if error else Status.DONE, None, now()
    if error:
        job.error, job.error_status = str(error), error.status
    else:
        job.progress = 1
    own, passing = File.job_id == job.id, File.role == Role.UPLOAD
    if not error or error.status < FAULT:
        files.release(session, own if error else own & passing)
    else:
        for upload in session.scalars(select(File).where(own, passing)).all():
            files.give(session, job.id, upload, store.settings.marked_file_seconds)
    webhooks.notify(session, job)


def lease_end(store: Store) -> datetime:
    return now() + timedelta(seconds=store.settings.lease_seconds)
