"""Reading the pieces of a render in order, while a worker may still be adding to them."""

import time
from collections.abc import Iterator
from concurrent.futures import wait

from dyetrace.errors import GoneError
from dyetrace.services import files
from dyetrace.services.jobs import events
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, File, Job

LONGEST_STALL_SECONDS = 600


def chunks(store: Store, job: Job, start: int, stop: int) -> Iterator[bytes]:
    """An empty chunk means that the next is not there yet, and lets go of the caller's thread."""
    asked = time.monotonic()
    while start < stop:
        if piece := _holding(job, start):
            end = min(stop, piece.start + piece.size)
            yield from files.chunks(store, piece, start - piece.start, end - piece.start)
            start, asked = end, time.monotonic()
            continue
        word = events.expected(job.id)
        if _holding(job := _afresh(store, job), start):
            continue
        if job.status in FINISHED or time.monotonic() > asked + LONGEST_STALL_SECONDS:
            raise GoneError("The rest of the file was not made. Ask for it again.")
        wait([word], events.PATIENCE_SECONDS)
        yield b""


def _holding(job: Job, position: int) -> File | None:
    return next((piece for piece in job.files if 0 <= position - piece.start < piece.size), None)


def _afresh(store: Store, job: Job) -> Job:
    with store.database.reading() as session:
        if fresh := session.get(Job, job.id):
            return fresh
    raise GoneError("The file is no longer in the store.")
