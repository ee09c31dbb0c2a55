"""The one function that every runner calls."""

import logging
from collections.abc import Callable
from pathlib import Path

from dyetrace.errors import DyetraceError
from dyetrace.services import jobs
from dyetrace.services.upkeep import repeating
from dyetrace.services.work.register import register
from dyetrace.services.work.render import render
from dyetrace.services.work.trace import trace
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job

RENEWALS_PER_LEASE = 4

WORK: dict[str, Callable[[Store, Job, Path], jobs.Record]] = {
    jobs.Kind.REGISTER: register,
    jobs.Kind.RENDER: render,
    jobs.Kind.TRACE: trace,
}

logger = logging.getLogger(__name__)


def run_job(store: Store, job_id: str) -> None:
    """Do a job, unless it is taken or finished. Calling this twice, even at once, records one result."""
    if not (attempt := jobs.claim(store, job_id)):
        return
    try:
        with (
            repeating(lambda: jobs.renew(store, attempt), store.settings.lease_seconds / RENEWALS_PER_LEASE),
            store.blobs.scratch(str(attempt.token)) as scratch,
        ):
            jobs.complete(store, attempt, WORK[attempt.kind](store, attempt, scratch))
    except DyetraceError as refusal:
        jobs.fail(store, attempt, refusal)
    except Exception:
        logger.exception("Attempt %d of %s broke off", attempt.attempts, job_id)
        jobs.abandon(store, attempt)
    except SystemExit:
        jobs.hand_back(store, attempt)
        raise
