"""The runner that needs nothing else installed: supervised child processes of the service itself."""

import itertools
import logging
import multiprocessing
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnProcess

from dyetrace import logs
from dyetrace.core import process
from dyetrace.services.jobs import events
from dyetrace.services.jobs.jobs import Runner
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace_workers.stopping import hand_back

RESTART_PAUSE_SECONDS = 1.0  # so that a child which cannot start does not spin
STOP_SECONDS = 3.0  # for a child to hand its job back

logger = logging.getLogger(__name__)


@contextmanager
def embedded_pool(settings: Settings) -> Iterator[Runner]:
    pool = _Pool(settings)
    for _ in range(settings.workers):
        threading.Thread(target=pool.supervise, daemon=True).start()
    try:
        yield pool
    finally:
        pool.stop()


class _Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: queue.PriorityQueue[tuple[bool, int, str]] = queue.PriorityQueue()
        self._order = itertools.count()
        self._children: dict[SpawnProcess, str | None] = {}  # each with the job that it was given
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def send(self, job_id: str, is_urgent: bool = False) -> None:
        self._waiting.put((not is_urgent, next(self._order), job_id))

    def troubles(self) -> list[str]:
        return []

    def supervise(self) -> None:
        """Send jobs to one child, and replace it if it dies. Its job is queued again when the lease ends."""
        while started := self._start_child():
            child, pipe = started
            with pipe, suppress(EOFError, OSError):
                while True:
                    while job_id := pipe.recv():
                        events.arrived(job_id)
                    self._children[child] = None
                    self._children[child] = job_id = self._waiting.get()[-1]
                    pipe.send(job_id)
            with self._lock:
                child.join()
                del self._children[child]
            if not self._stopped.wait(RESTART_PAUSE_SECONDS):
                logger.error("A worker ended with status %s, and is being replaced", child.exitcode)

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            for child in self._children:
                child.terminate()
            deadline, unfinished = time.monotonic() + STOP_SECONDS, []
            for child, job_id in self._children.items():
                child.join(max(0, deadline - time.monotonic()))
                if child.is_alive() and job_id:
                    unfinished.append(job_id)
                child.kill()
        if unfinished:
            with closing((store := open_store(self._settings, create=False)).database):
                for job_id in unfinished:
                    hand_back(store, job_id)

    def _start_child(self) -> tuple[SpawnProcess, Connection] | None:
        spawning = multiprocessing.get_context("spawn")  # native thread pools hang after a fork
        with self._lock:
            if self._stopped.is_set():
                return None
            ours, theirs = spawning.Pipe()
            child = spawning.Process(target=_work, args=(self._settings, theirs), daemon=True)
            with theirs:
                child.start()
            self._children[child] = None
        return child, ours


def _work(settings: Settings, pipe: Connection) -> None:
    """A child's main loop. It ends when the pipe closes, so it does not outlive a killed service."""
    process.collect_seldom()
    from dyetrace.services.jobs.run import run_job  # the numerical libraries stay out of the API's process

    logs.configure()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    store = open_store(settings, create=False)
    store.scratch.take_temporary_files()
    with closing(store.database), suppress(EOFError, ConnectionError):
        while True:
            pipe.send(None)  # asks for a job
            run_job(store, pipe.recv(), pipe.send)
