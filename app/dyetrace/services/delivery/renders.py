"""The render cache, as a download uses it: queueing renders, and reading their pieces as they are stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import GoneError, UnavailableError
from dyetrace.services import verified
from dyetrace.services.access import Caller
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, FileSummary, Job, Render, Status, new_id, now

FAILURE_MEMORY = timedelta(minutes=1)  # for a client that polls to learn of a failure that nobody has seen


class NotReadyError(UnavailableError):
    """The file is still being rendered. Ask again when each of ``jobs`` has advanced."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__("The file is still being made. Ask again in a moment.")
        self.jobs = jobs


@dataclass(frozen=True)
class Renderer:
    """Queues renders in a caller's name. ``send`` hands a new job to the workers, if there are any.

    Only one that ``is_for_link`` makes pictures at a screen's size.
    """

    store: Store
    caller: Caller
    send: jobs.Send = lambda job_id, is_urgent: None
    is_for_link: bool = False

    def queue(self, wanted: Sequence[tuple[str, str]], *, is_urgent: bool = False) -> list[Render]:
        """The render of each copy id and format, queued now unless it exists."""
        caller, renders, added = Caller(self.caller.workspace_id, self.caller.key_id), [], []
        with self.store.database.writing() as session:
            for copy_id, format in wanted:
                if (render := find(session, copy_id, format)) and is_stale(render):
                    jobs.delete_with_files(session, render.job_id)
                    session.expunge(render)
                    render = None
                if not render:
                    render = Render(id=new_id("rnd"), copy_id=copy_id, format=format)
                    added.append(jobs.add(self.store, session, caller, render, is_urgent=is_urgent).job)
                renders.append(render)
        for job in added:
            self.send(job.id, job.is_urgent)
        return renders

    def chunks(self, file: FileSummary, pieces: Sequence[File], start: int, stop: int) -> Iterator[bytes]:
        """A range of a rendered file. ``pieces`` are those known to be stored; others are looked up.

        Raises `NotReadyError` at a piece that is not made yet, or that was lost and is being made again.
        """
        while start < stop:
            if not (piece := _holding(pieces, start)):
                pieces = (job := self._current_job(file)).files
                if not (piece := _holding(pieces, start)):
                    raise NotReadyError([job])
            end = min(stop - piece.start, piece.size)
            with suppress(verified.CacheLostError):
                for chunk in verified.chunks(self.store, piece, start - piece.start, end):
                    yield chunk
                    start += len(chunk)
                continue
            pieces = ()

    def _current_job(self, file: FileSummary) -> Job:
        """The job that makes this very file. A download is under way, so a new one goes ahead of others."""
        with self.store.database.reading() as session:
            render = find(session, file.copy_id, file.format)
            latest = session.get_one(FileSummary, (file.copy_id, file.format))
        if latest.etag != file.etag:
            raise GoneError("The file was made again, with other bytes. Download it from the start.")
        if not render or is_stale(render):
            self.queue([(file.copy_id, file.format)], is_urgent=True)
            return self._current_job(file)
        return render.job


def find(session: Session, copy_id: str, format: str) -> Render | None:
    return session.scalar(select(Render).filter_by(copy_id=copy_id, format=format))


def pending_jobs(store: Store, wanted: Sequence[tuple[str, str | None]]) -> list[Job]:
    """The unfinished jobs, if each copy id and format has a render that has not failed."""
    with store.database.reading() as session:
        theirs = session.scalars(select(Render).where(Render.copy_id.in_(dict(wanted)))).all()
    known = [render.job for render in theirs if (render.copy_id, render.format) in wanted]
    if len(known) < len(wanted) or any(job.status == Status.FAILED for job in known):
        return []
    return [job for job in known if job.status != Status.DONE]


def is_stale(render: Render) -> bool:
    """Whether it failed so long ago that the cause may be gone."""
    return render.job.status == Status.FAILED and render.job.due_at < now() - FAILURE_MEMORY


def _holding(pieces: Sequence[File], position: int) -> File | None:
    return next((piece for piece in pieces if 0 <= position - piece.start < piece.size), None)
