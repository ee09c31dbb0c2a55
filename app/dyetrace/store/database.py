"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

from contextlib import AbstractContextManager, closing
from importlib.resources import files
from sqlite3 import Connection as SqliteConnection

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session, sessionmaker

from dyetrace.errors import SetupError
from dyetrace.store.tables import WrappedKey

LOCK_WAIT_SECONDS = 60
CONNECT_SECONDS = 5
SPARE_CONNECTIONS = 10  # beyond the five that are kept open; PostgreSQL allows 100 in all by default
WRITE_LOCK = int.from_bytes(b"dyetrace")


class Database:
    def __init__(self, url: URL) -> None:
        is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": LOCK_WAIT_SECONDS}
            if is_sqlite
            else {"connect_timeout": CONNECT_SECONDS},
            max_overflow=-1 if is_sqlite else SPARE_CONNECTIONS,
            pool_timeout=LOCK_WAIT_SECONDS,
            pool_pre_ping=not is_sqlite,
            hide_parameters=True,  # from error messages, and so from logs: they hold codewords and names
        )
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "begin", _begin)
        self._readers = sessionmaker(self.engine, expire_on_commit=False)
        self._writers = sessionmaker(self.engine.execution_options(writing=True), expire_on_commit=False)

    def reading(self) -> AbstractContextManager[Session]:
        """A consistent view, which blocks nobody."""
        return self._readers.begin()

    def writing(self) -> AbstractContextManager[Session]:
        """A transaction that holds the one write lock from its start, so what it reads stays true."""
        return self._writers.begin()

    def close(self) -> None:
        """The last process to close SQLite folds the write-ahead log into the database's own file."""
        self.engine.dispose()

    def shed_history(self) -> None:
        """Drop earlier versions of rows from SQLite's write-ahead log. PostgreSQL vacuums by itself."""
        if self.engine.dialect.name == "sqlite":
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().executescript(
                    "PRAGMA busy_timeout=2000; PRAGMA wal_checkpoint(TRUNCATE);"
                    f" PRAGMA busy_timeout={1000 * LOCK_WAIT_SECONDS}"
                )

    def answers(self) -> bool:
        try:
            with self.reading() as session:
                return session.scalar(select(WrappedKey.owner).limit(1)) is not None
        except SQLAlchemyError:
            return False


def migrate(session: Session) -> None:
    """Bring the schema up to date, inside the session's transaction."""
    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(files("dyetrace_migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise SetupError(f"The database is from a later dyetrace ({error}). Upgrade this one.") from error


def _configure_sqlite(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None  # transactions are opened by _begin, not by the driver
    # A codeword that was handed out must outlive a power cut, hence FULL.
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")  # or an erased name would linger in the file


def _begin(connection: Connection) -> None:
    reading, writing = {
        "sqlite": ("BEGIN", "BEGIN IMMEDIATE"),
        "postgresql": (
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            # A process that hangs with the lock must not hold everyone else up for ever.
            f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
            f" SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s';"
            f" SELECT pg_advisory_xact_lock({WRITE_LOCK})",
        ),
    }[connection.dialect.name]
    connection.exec_driver_sql(writing if connection.get_execution_options().get("writing") else reading)
