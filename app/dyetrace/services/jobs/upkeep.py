"""Chores that repeat on a thread: the sweeper, the webhooks' sender, and the renewal of leases."""

import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dyetrace.services import access, files
from dyetrace.services.jobs import jobs, leases, notices
from dyetrace.store.opening import Store

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 60.0

logger = logging.getLogger(__name__)


@contextmanager
def repeating(chore: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call ``chore`` at intervals for as long as the block runs. One failure does not stop it."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                chore()
            except Exception:
                logger.exception("A background chore failed, and will be tried again")

    threading.Thread(target=contextvars.copy_context().run, args=[repeat], daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


@contextmanager
def sweeping(store: Store, send: jobs.Send) -> Iterator[None]:
    """Keep every accepted job moving, tell the webhooks, and remove what has expired."""
    first = True

    def sweep() -> None:
        nonlocal first
        leases.sweep(store, send, all_queued=first)  # an earlier run's queue may have died with it
        first = False

    def tidy() -> None:
        leases.trim_scratch(store)
        access.forget_old_requests(store)

    with (
        repeating(sweep, SWEEP_SECONDS),
        repeating(lambda: files.purge(store), SWEEP_SECONDS),
        repeating(lambda: notices.send_due(store), SWEEP_SECONDS),
        repeating(tidy, TIDY_SECONDS),
    ):
        yield
