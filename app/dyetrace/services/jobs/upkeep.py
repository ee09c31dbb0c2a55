"""Chores that repeat on a thread: the sweeper, the webhooks' sender, and the renewal of leases."""

import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dyetrace.services import access, disk, files
from dyetrace.services.delivery import activity, streams, windows
from dyetrace.services.jobs import events, jobs, leases, notices
from dyetrace.services.mail import dispatch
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
    """Run the API's background chores: resend and watch jobs, notify webhooks, expire and evict files."""
    first = True

    def sweep() -> None:
        nonlocal first
        # An earlier run's queue may have died with it.
        leases.sweep(store, lambda job: send(job.id, job.is_urgent), all_queued=first)
        first = False

    def tidy() -> None:
        leases.trim_scratch(store)
        access.forget_old_requests(store)
        activity.forget_old_addresses(store)

    with (
        repeating(sweep, SWEEP_SECONDS),
        repeating(lambda: events.watch(store), 0),
        repeating(lambda: disk.make_room(store), SWEEP_SECONDS),
        repeating(lambda: windows.log_due_sums(store), SWEEP_SECONDS),
        repeating(lambda: files.purge(store), SWEEP_SECONDS),
        repeating(lambda: notices.send_due(store), SWEEP_SECONDS),
        repeating(lambda: streams.queue_next(store, send), SWEEP_SECONDS),
        repeating(lambda: dispatch.start_job(store, send), SWEEP_SECONDS),
        repeating(tidy, TIDY_SECONDS),
    ):
        yield
