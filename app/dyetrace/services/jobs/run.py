"""The one function that every runner calls."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog
from sqlalchemy.exc import OperationalError

from dyetrace.core import limits, progress, scratch_space
from dyetrace.errors import DyetraceError, UnavailableError
from dyetrace.services import disk, files
from dyetrace.services.assets.tasks import register
from dyetrace.services.delivery.tasks import render
from dyetrace.services.exports.tasks import export
from dyetrace.services.jobs import events, leases
from dyetrace.services.jobs.context import JobContext, NoPlaceError
from dyetrace.services.jobs.upkeep import repeating
from dyetrace.services.mail.tasks import send_mails
from dyetrace.services.marks.tasks import detect, mark
from dyetrace.services.traces.tasks import trace
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Kind

RENEWALS_PER_LEASE = 4
PROGRESS_SECONDS = 1.0
PUT_OFF_SECONDS = 3.0
STUCK_SECONDS = 60.0  # after being cancelled, with no report of progress

WORK: dict[str, Callable[[JobContext], leases.Record]] = {
    Kind.ASSET: register,
    Kind.RENDER: render,
    Kind.TRACE: trace,
    Kind.MARK: mark,
    Kind.DETECTION: detect,
    Kind.EXPORT: export,
    Kind.MAIL: send_mails,
}

logger = logging.getLogger(__name__)


def run_job(store: Store, job_id: str, announce: events.Announce = events.arrived) -> None:
    """Do a job, unless it is taken or finished. Calling this twice, even at once, records one result."""
    with structlog.contextvars.bound_contextvars(job_id=job_id):
        try:
            leases.trim_scratch(store)
            if not store.scratch.has_room():
                disk.make_room(store)
            if store.scratch.has_room() and (attempt := leases.claim(store, job_id)):
                started, outcome = time.monotonic(), _attempt(store, attempt, announce)
                facts = {
                    "resource_id": attempt.resource_id,
                    "outcome": outcome,
                    "seconds": round(time.monotonic() - started, 3),
                }
                logger.info("job", extra=facts)
                files.purge(store)  # first, so that an upload is gone when its caller has the answer
                announce(job_id)
        except (OperationalError, UnavailableError) as error:  # the sweeper sends the job again
            logger.error("The store failed: %s", error)


def _attempt(store: Store, attempt: Job, announce: events.Announce) -> str:
    try:
        with (
            _leased(store, attempt),
            limits.applied(store.settings.limits),
            store.scratch.folder(attempt.token) as scratch,
            _blaming_the_store(store),
        ):
            context = JobContext(store, attempt, scratch, announce)
            with scratch_space.managed_by(context.make_room):
                context.begin()
                leases.complete(store, attempt, WORK[attempt.kind](context))
    except leases.LeaseLostError:
        return "dropped"
    except NoPlaceError as reason:
        leases.put_off(store, attempt, PUT_OFF_SECONDS)
        return f"put off: {reason}"
    except UnavailableError as trouble:
        leases.wait_out(store, attempt, trouble)
        return f"put off: {trouble}"
    except DyetraceError as refusal:
        leases.fail(store, attempt, refusal)
        return "failed"
    except Exception:
        logger.exception("Attempt %d broke off", attempt.attempts)
        leases.abandon(store, attempt)
        return "broke off"
    except (SystemExit, KeyboardInterrupt):
        leases.put_off(store, attempt)
        raise
    return "done"


@contextmanager
def _leased(store: Store, attempt: Job) -> Iterator[None]:
    """Renew the lease with the work's progress, and end the work at its next report once that fails."""
    done, held_at, is_held = 0.0, time.monotonic(), True

    def watch(share: float) -> None:
        nonlocal done
        if not is_held:
            raise leases.LeaseLostError
        done = max(done, share)

    def renew() -> None:
        nonlocal held_at, is_held
        if is_held := leases.renew(store, attempt, done):
            held_at = time.monotonic()
        elif time.monotonic() > held_at + STUCK_SECONDS:
            logger.error("The job does not stop, so its process is ended")
            os._exit(1)

    seconds = min(PROGRESS_SECONDS, store.settings.lease_seconds / RENEWALS_PER_LEASE)
    with repeating(renew, seconds), progress.watched(watch):
        yield


@contextmanager
def _blaming_the_store(store: Store) -> Iterator[None]:
    """Treat any error as temporary while the store has a trouble. A full disk can look like a bad file."""
    try:
        yield
    except Exception as error:
        if troubles := store.troubles():
            if not store.scratch.has_room():
                disk.evict(store, math.inf)  # the job needs more than it could foresee
            raise UnavailableError(" ".join(troubles)) from error
        raise
