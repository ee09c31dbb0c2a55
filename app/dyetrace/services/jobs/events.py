"""Word from a worker that a job has moved on, which wakes those who wait for it in this process.

It only spares them asking often. Word may be lost, so they also look at the job's row now and then.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from weakref import WeakValueDictionary

PATIENCE_SECONDS = 0.5

Announce = Callable[[str], None]
"""How a worker sends word of a job."""

_awaited: WeakValueDictionary[str, Future[None]] = WeakValueDictionary()
_lock = threading.Lock()


def expected(job_id: str) -> Future[None]:
    """The next word of a job. Ask for it before looking at the row, or word may come in between."""
    with _lock:
        return _awaited.setdefault(job_id, Future())


def arrived(job_id: str) -> None:
    with _lock:
        word = _awaited.pop(job_id, None)
    if word:
        word.set_result(None)
