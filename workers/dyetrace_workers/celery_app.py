"""The runner for `dyetrace worker`: Celery on Redis. Its messages hold only job ids."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery, signals
from celery.worker import state
from kombu.exceptions import OperationalError

from dyetrace import logs
from dyetrace.errors import SetupError
from dyetrace.services.jobs.jobs import Runner
from dyetrace.services.jobs.upkeep import repeating
from dyetrace.settings import Settings, hiding_variables
from dyetrace.store.opening import open_store
from dyetrace_workers import broadcast, redis_client
from dyetrace_workers.stopping import hand_back

TASK_NAME = "dyetrace.run_job"
CELERY_VARIABLES = "CELERY_"  # such as CELERY_BROKER_URL, which Celery prefers to the URL that it is given
URGENT, ORDINARY = 0, 6  # priorities: on Redis, lower numbers are taken first
STOP_POLL_SECONDS = 0.25
CHILD_START_SECONDS = 60  # a spawned child imports every numerical library afresh

logger = logging.getLogger(__name__)


def create_celery(settings: Settings) -> Celery:
    if not settings.redis_url:
        raise SetupError("Set DYETRACE_REDIS_URL. Without Redis, `dyetrace serve` runs workers of its own.")
    app = Celery("dyetrace", broker=redis_client.url(settings))
    app.conf.update(
        imports=["dyetrace_workers.celery_task"],
        task_default_queue="dyetrace",
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        worker_concurrency=settings.workers,
        worker_pool_start_method="spawn",  # native thread pools hang after a fork
        worker_proc_alive_timeout=CHILD_START_SECONDS,
        worker_prefetch_multiplier=1,
        task_acks_late=True,  # so that a busy worker holds no job which an idle one could start
        worker_enable_remote_control=False,
    )
    return app


@contextmanager
def celery_sender(settings: Settings) -> Iterator[Runner]:
    with hiding_variables(CELERY_VARIABLES), create_celery(settings) as app, broadcast.listening(settings):
        app.conf.broker_transport_options = {"max_retries": 0, **redis_client.TIMEOUTS}
        yield _Sender(app, settings)


class _Sender:
    def __init__(self, app: Celery, settings: Settings) -> None:
        self._app, self._settings = app, settings

    def send(self, job_id: str, is_urgent: bool = False) -> None:
        try:
            self._app.send_task(
                TASK_NAME, [job_id], ignore_result=True, priority=URGENT if is_urgent else ORDINARY
            )
        except OperationalError as error:
            logger.warning("Redis did not take %s, so it will be sent again: %s", job_id, error)

    def troubles(self) -> list[str]:
        return [trouble] if (trouble := redis_client.trouble(self._settings)) else []


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _log_as_the_service_does(**_: object) -> None:
    logs.configure()


def run_worker(settings: Settings) -> None:
    """Work until stopped. Its children read their settings from the environment."""
    store, handed_back = open_store(settings, create=False), set[str]()
    is_stopping = False

    @signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
    def note_the_stop(**_: object) -> None:
        nonlocal is_stopping
        is_stopping = True

    def hand_back_if_stopping() -> None:
        """Celery waits for running jobs, but a supervisor such as Compose kills it after ten seconds."""
        if is_stopping:
            job_ids = {request.args[0] for request in list(state.reserved_requests)} - handed_back
            handed_back.update(job_id for job_id in job_ids if hand_back(store, job_id))

    with hiding_variables(CELERY_VARIABLES), repeating(hand_back_if_stopping, STOP_POLL_SECONDS):
        create_celery(settings).worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle"])
