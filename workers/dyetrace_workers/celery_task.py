"""The one Celery task. Only workers import this module."""

from functools import cache, partial

from celery import shared_task

from dyetrace.core import process
from dyetrace.services.jobs.run import run_job
from dyetrace.settings import Settings
from dyetrace.store.opening import Store, open_store
from dyetrace_workers import broadcast
from dyetrace_workers.celery_app import TASK_NAME


@cache
def _store() -> Store:
    process.collect_seldom()
    store = open_store(Settings(), create=False)
    store.scratch.take_temporary_files()
    return store


@shared_task(name=TASK_NAME)  # type: ignore[untyped-decorator]
def run(job_id: str) -> None:
    run_job(_store(), job_id, partial(broadcast.announce, _store().settings))
