"""The runner for workers that are started on their own: Celery on Redis. It carries only job ids."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery, signals
from kombu.exceptions import OperationalError

from dyetrace import logs
from dyetrace.errors import SetupError
from dyetrace.services.jobs.jobs import Runner
from dyetrace.settings import Settings
from dyetrace_workers import broadcast

TASK_NAME = "dyetrace.run_job"
CONNECT_SECONDS = 2
CHILD_START_SECONDS = 60  # a spawned child imports every numerical library afresh

logger = logging.getLogger(__name__)


def create_celery(settings: Settings) -> Celery:
    if not settings.redis_url:
        raise SetupError("Set DYETRACE_REDIS_URL. Without Redis, `dyetrace serve` runs workers of its own.")
    app = Celery("dyetrace", broker=settings.redis_url.get_secret_value())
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
    with create_celery(settings) as app, broadcast.listening(settings):
        timeouts = {"socket_timeout": CONNECT_SECONDS, "socket_connect_timeout": CONNECT_SECONDS}
        app.conf.broker_transport_options = {"max_retries": 0, **timeouts}
        yield _Sender(app)


class _Sender:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def send(self, job_id: str) -> None:
        try:
            self._app.send_task(TASK_NAME, [job_id], ignore_result=True)
        except OperationalError as error:
            logger.warning("Redis did not take %s, so it will be sent again: %s", job_id, error)

    def troubles(self) -> list[str]:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except OperationalError:
            return ["Redis does not answer."]
        return []


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _log_as_the_service_does(**_: object) -> None:
    logs.configure()


def run_worker(settings: Settings) -> None:
    """Work until stopped. Its children read their settings from the environment."""
    create_celery(settings).worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle"])
