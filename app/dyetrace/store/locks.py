"""Locks between the processes of a deployment. Each ends with its process, however that ends.

With SQLite they are file locks. With PostgreSQL they are advisory locks of a transaction, never of a
session, since behind a pooler a session is not one process's own.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, text
from sqlalchemy.exc import SQLAlchemyError

from dyetrace.errors import ConflictError
from dyetrace.store.database import Database

UPKEEP_WAIT_SECONDS = 10.0
POLL_SECONDS = 0.05
HEARTBEAT_SECONDS = 0.5
WATCH_SECONDS = 3.0  # several heartbeats, since a busy machine delays them
SERVICE_FILE = "service.lock"
UPKEEP_LOCK, SERVICE_LOCK = int.from_bytes(b"dytu"), int.from_bytes(b"dyts")
SERVICE_WAITS = text(
    "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database"
    f" WHERE datname = current_database() AND locktype = 'advisory' AND objid = {SERVICE_LOCK}"
    " AND NOT granted)"
)

UPKEEP_RUNS = "A backup, restore, rotation or migration is under way. Try again when it is done."
SERVICE_RUNS = "The service is running. Stop every `dyetrace serve` and `dyetrace worker` first."


@contextmanager
def upkeep(database: Database, wait_seconds: float | None = None) -> Iterator[None]:
    """Held by a backup, restore, rotation or migration, so that only one of them runs at a time."""
    with _exclusive_lock(database, ".", UPKEEP_LOCK) as (acquire, _):
        if not _within(wait_seconds or UPKEEP_WAIT_SECONDS, acquire):
            raise ConflictError(UPKEEP_RUNS)
        yield


@contextmanager
def service(database: Database) -> Iterator[None]:
    """Held by each running service and worker, for `no_service` to notice.

    On PostgreSQL it is taken briefly at intervals, since holding it would keep a transaction open for good.
    """
    if database.file:
        with _opened(database.file.parent / SERVICE_FILE) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield
        return
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(SQLAlchemyError), database.engine.begin() as connection:
                connection.execute(text(f"SELECT pg_advisory_xact_lock_shared({SERVICE_LOCK})"))

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


@contextmanager
def no_service(database: Database) -> Iterator[None]:
    """Refuses if a service or a worker is running."""
    with _exclusive_lock(database, SERVICE_FILE, SERVICE_LOCK) as (acquire, is_awaited):
        if not _within(HEARTBEAT_SECONDS, acquire) or is_awaited():
            raise ConflictError(SERVICE_RUNS)
        yield


@contextmanager
def stopped(folder: Path) -> Iterator[None]:
    """`no_service` for a data folder on SQLite that is only to be read."""
    if not (file := folder / SERVICE_FILE).exists():
        yield
        return
    with file.open("rb") as lock:
        if not _try_flock(lock.fileno()):
            raise ConflictError(f"A service runs on {folder}. Stop it, or take a `dyetrace backup` of it.")
        yield


Test = Callable[[], bool]


@contextmanager
def _exclusive_lock(database: Database, name: str, number: int) -> Iterator[tuple[Test, Test]]:
    """Gives two functions: one tries to take the lock, and one watches for a heartbeat that waits for it."""
    if database.file:
        with _opened(database.file.parent / name) as descriptor:
            yield partial(_try_flock, descriptor), lambda: False
        return
    connection = database.engine.connect()
    try:
        yield (
            partial(_try_advisory_lock, connection, number),
            partial(_within, WATCH_SECONDS, lambda: bool(connection.scalar(SERVICE_WAITS))),
        )
    finally:
        with suppress(SQLAlchemyError):  # a connection that broke has lost the lock already
            connection.close()


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_flock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _try_advisory_lock(connection: Connection, number: int) -> bool:
    if not connection.scalar(text(f"SELECT pg_try_advisory_xact_lock({number})")):
        connection.rollback()  # which frees the pooler's connection for whoever has the lock
        return False
    connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
    return True


def _within(seconds: float, condition: Test) -> bool:
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return holds
