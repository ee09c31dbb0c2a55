"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session, sessionmaker

from dyetrace.errors import SetupError, UnavailableError
from dyetrace.store.folder import MARKER

LOCK_WAIT_SECONDS = 60
CONNECT_SECONDS = 5
SPARE_CONNECTIONS = 10  # beyond the five that are kept open; PostgreSQL allows 100 in all by default
WRITE_LOCK = int.from_bytes(b"dyetrace")

# Nothing here outlives a transaction or relies on the server's defaults, so a pooler may come between.
BEGIN_READING = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"}
BEGIN_WRITING = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": (
        # At a stricter level, the snapshot would date from before the wait for the lock.
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
        # A process that hangs with the lock must not hold everyone else up for ever.
        f" SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
        f" SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s';"
        # A codeword that was handed out must outlive a power cut.
        " SELECT set_config('synchronous_commit', 'on', true)"
        " WHERE current_setting('synchronous_commit') = 'off';"
        f" SELECT pg_advisory_xact_lock({WRITE_LOCK})"
    ),
}


class Database:
    """``file`` is SQLite's, and None on PostgreSQL."""

    def __init__(self, url: URL) -> None:
        self.file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        self.engine = create_engine(
            url,
            connect_args={"timeout": LOCK_WAIT_SECONDS}
            if self.file
            # A prepared statement belongs to one server connection, which a pooler keeps changing.
            else {"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None},
            max_overflow=-1 if self.file else SPARE_CONNECTIONS,
            pool_timeout=LOCK_WAIT_SECONDS,
            pool_pre_ping=not self.file,
            hide_parameters=True,  # from error messages, and so from logs: they hold codewords and names
        )
        self._opened_inodes: dict[Path, int | None] = {}
        self._thread_lock = threading.Lock()
        if self.file:
            event.listen(self.engine, "connect", self._configure_sqlite)
            event.listen(self.engine, "handle_error", self._explain_corruption)
            for moment in ("do_connect", "begin", "commit"):
                event.listen(self.engine, moment, self._require_same_files)
        event.listen(self.engine, "begin", _begin)
        self._readers = sessionmaker(self.engine, expire_on_commit=False)
        self._writers = sessionmaker(self.engine.execution_options(writing=True), expire_on_commit=False)

    def reading(self) -> AbstractContextManager[Session]:
        """A consistent snapshot, which blocks nobody."""
        return self._readers.begin()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that holds the one write lock from its start, so what it reads stays true."""
        with self._turn(self.file.parent) if self.file else nullcontext(), self._writers.begin() as session:
            yield session

    @contextmanager
    def _turn(self, folder: Path) -> Iterator[None]:
        """Wait in a queue, where each process has one place.

        SQLite's own waiters poll, so an API with many threads that write would starve the workers.
        """
        if not self._thread_lock.acquire(timeout=LOCK_WAIT_SECONDS):
            raise UnavailableError("The database is busy. Try again later.")
        with ExitStack() as held:
            held.callback(self._thread_lock.release)
            with suppress(OSError):  # SQLite's lock is enough for a folder that has no marker yet
                fcntl.flock(held.enter_context((folder / MARKER).open("rb")), fcntl.LOCK_EX)
            yield

    def close(self) -> None:
        """The last process to close SQLite folds the write-ahead log into the database's own file."""
        self.engine.dispose()
        self._opened_inodes = {}

    def shed_history(self) -> None:
        """Drop earlier versions of rows from SQLite's write-ahead log. PostgreSQL vacuums by itself."""
        if self.file:
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().executescript(
                    "PRAGMA busy_timeout=2000; PRAGMA wal_checkpoint(TRUNCATE);"
                    f" PRAGMA busy_timeout={1000 * LOCK_WAIT_SECONDS}"
                )

    def revision(self) -> str | None:
        """The last migration that was applied, or None if there is no schema. Asking makes no file."""
        if self.file and not (self.file.exists() and self.file.stat().st_size):
            return None
        with self.reading() as session:
            return MigrationContext.configure(session.connection()).get_current_revision()

    def _configure_sqlite(self, connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # transactions are opened by _begin, not by the driver
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON;"
            " PRAGMA synchronous=FULL;"  # a codeword that was handed out must outlive a power cut
            " PRAGMA secure_delete=ON;"  # or an erased name would linger in the file
            " PRAGMA schema_version"  # a first read, which opens the write-ahead log
        )
        paths = (Path(f"{self.file}{suffix}") for suffix in ("", "-wal", "-shm"))
        self._opened_inodes = self._opened_inodes or {path: _inode(path) for path in paths}

    def _require_same_files(self, *_: object) -> None:
        """SQLite goes on writing to files that were deleted, and would lose each new codeword with them."""
        for path, inode in self._opened_inodes.items():
            if _inode(path) != inode:
                raise UnavailableError(
                    f"The database's file {path.name} was deleted, moved or replaced while dyetrace ran."
                    " Put it back, or stop dyetrace and restore a backup."
                )

    def _explain_corruption(self, context: ExceptionContext) -> None:
        error = context.original_exception
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise SetupError(f"The database is damaged: {error}. Restore a backup into a new folder.")


def migrate(session: Session) -> None:
    """Bring the schema up to date, inside the session's transaction."""
    if MigrationContext.configure(session.connection()).get_current_revision() == latest_revision():
        return
    try:
        command.upgrade(_alembic_config(connection=session.connection()), "head")
    except CommandError as error:
        raise SetupError(f"The database is from a later dyetrace ({error}). Upgrade this one.") from error


@cache
def latest_revision() -> str:
    return str(ScriptDirectory.from_config(_alembic_config()).get_current_head())


def _alembic_config(**attributes: object) -> Config:
    config = Config(attributes=attributes)
    config.set_main_option("script_location", str(files("dyetrace_migrations")).replace("%", "%%"))
    return config


def _begin(connection: Connection) -> None:
    statements = BEGIN_WRITING if connection.get_execution_options().get("writing") else BEGIN_READING
    connection.exec_driver_sql(statements[connection.dialect.name])


def _inode(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return path.stat().st_ino
    return None
