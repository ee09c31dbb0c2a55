"""Chores that repeat on a thread: the sweeper, and the renewal of leases."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dyetrace.services import deliveries, jobs
from dyetrace.store.opening import Store

SWEEP_SECONDS = 1.0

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

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


@contextmanager
def sweeping(store: Store, send: jobs.Send) -> Iterator[None]:
    """Keep every accepted job moving, and temporary files trimmed."""
    first = True

    def sweep() -> None:
        nonlocal first
        jobs.sweep(store, send, all_queued=first)  # an earlier run's queue may have died with it
        first = False
        jobs.trim_scratch(store)
        deliveries.expire(store)

    with repeating(sweep, SWEEP_SECONDS):
        yield
