"""Waiting for a job to advance: to finish, or to store another piece of its file.

One thread reads the rows of all awaited jobs, so waiting costs a request no thread and no query. Workers
announce a job when it advances, which makes that thread look at once. An announcement may be lost, so it
also looks twice a second.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from weakref import WeakValueDictionary

from sqlalchemy import select

from dyetrace.services.files import JOBS_PER_STATEMENT
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Job

POLL_SECONDS = 0.5

Announce = Callable[[str], None]
"""How a worker announces that the job with this id has advanced."""

# By the job's id, and the number of files that it had when its waiters last saw it.
_awaited: WeakValueDictionary[tuple[str, int], Future[Job | None]] = WeakValueDictionary()
_announced: set[str] = set()
_changed = threading.Condition()


def next_state(job: Job) -> Future[Job | None]:
    """Resolves to the job once it has advanced beyond this snapshot, or to None if it was deleted."""
    with _changed:
        if not (future := _awaited.get(key := (job.id, len(job.files)))):
            _awaited[key] = future = Future()
            arrived(job.id)  # it may have advanced since the snapshot
        return future


def arrived(job_id: str) -> None:
    """Take a worker's announcement."""
    with _changed:
        if _awaited:
            _announced.add(job_id)
            _changed.notify()


def watch(store: Store) -> None:
    """Handle announcements for `POLL_SECONDS`, then check every awaited job. The API calls this in a loop."""
    end = time.monotonic() + POLL_SECONDS
    while (left := end - time.monotonic()) > 0:
        with _changed:
            _changed.wait_for(lambda: _announced, left)
            keys = [key for key in _awaited if key[0] in _announced]
            _announced.clear()
        _resolve(store, keys)
    with _changed:
        keys = list(_awaited)
    _resolve(store, keys)


def _resolve(store: Store, keys: list[tuple[str, int]]) -> None:
    for first in range(0, len(keys), JOBS_PER_STATEMENT):
        some = keys[first : first + JOBS_PER_STATEMENT]
        with store.database.reading() as session:
            jobs = {job.id: job for job in session.scalars(select(Job).where(Job.id.in_(dict(some))))}
        for job_id, file_count in some:
            if not (job := jobs.get(job_id)) or job.status in FINISHED or len(job.files) != file_count:
                with _changed:
                    future = _awaited.pop((job_id, file_count), None)
                if future:
                    future.set_result(job)
