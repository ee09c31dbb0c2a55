"""Opens a deployment's store, and sets it up if it is new."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from sqlalchemy import URL, make_url, select
from sqlalchemy.exc import DatabaseError, SQLAlchemyError
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError, SetupError, UnavailableError
from dyetrace.settings import Settings
from dyetrace.store import folder, locks, log
from dyetrace.store.blobs import Blobs, FolderBlobs
from dyetrace.store.database import LOCK_WAIT_SECONDS, Database, latest_revision, migrate
from dyetrace.store.scratch import Scratch
from dyetrace.store.tables import File, Job, LogEntry, Role
from dyetrace.store.vault import Vault, open_vault

LOST_DATABASE = (
    "The database is missing or empty, but {evidence} shows that this deployment was in use. Without it, no"
    " copy can be traced. Put it back, or run `dyetrace restore`, again if that was broken off. For a new"
    " deployment, name another data folder or bucket."
)


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    blobs: Blobs
    scratch: Scratch
    vault: Vault

    def troubles(self) -> list[str]:
        """What keeps the store from taking work, if anything."""
        try:
            with self.database.reading() as session:
                self.vault.require_current(session)
        except DyetraceError as error:
            return [str(error)]
        except SQLAlchemyError:
            return ["The database does not answer."]
        if not self.settings.data_dir.exists():
            return ["The data folder was deleted or moved while dyetrace ran."]
        full = None if self.scratch.has_room() else "The disk is full."
        return [trouble for trouble in (self.blobs.trouble(), full) if trouble]


def open_store(settings: Settings, *, create: bool = True) -> Store:
    """Open a deployment, migrating it if need be. Several processes may call this at once."""
    if create or settings.database_url or settings.data_dir.exists():
        folder.prepare(settings)
    with ExitStack() as on_failure, opening_errors():
        database = on_failure.enter_context(closing(Database(database_url(settings))))
        if not (revision := database.revision()) and not create:
            _require_no_lost_database(settings)
            where = settings.data_dir.resolve() if database.file else "The database"
            raise SetupError(f"{where} holds no deployment. Give the settings of `dyetrace serve`.")
        with nullcontext() if revision == latest_revision() else locks.upkeep(database, LOCK_WAIT_SECONDS):
            if not revision and not database.revision():  # another process may have just set it up
                _require_no_lost_database(settings)
            with database.writing() as session:
                vault = set_up(session, settings)
                if database.file:
                    folder.require_log_length(database.file.parent, log.length(session))
                if is_empty(session):
                    _require_no_blobs(settings)
            folder.mark_as_set_up(settings)
        on_failure.pop_all()
    return Store(settings, database, open_blobs(settings), open_scratch(settings), vault)


@contextmanager
def exclusively(store: Store) -> Iterator[Store]:
    """Keep out other backups, restores, rotations and migrations. Gives the store as the last one left it."""
    with locks.upkeep(store.database):
        yield reopened(store)


def reopened(store: Store) -> Store:
    """The store with the secret that is now in force."""
    with store.database.writing() as session:
        return replace(store, vault=set_up(session, store.settings))


@contextmanager
def in_service(settings: Settings, *, create: bool) -> Iterator[Store]:
    """Open the store for a process that keeps running. The secret cannot be rotated meanwhile."""
    store = open_store(settings, create=create)
    with closing(store.database), locks.service(store.database):
        yield reopened(store)


def set_up(session: Session, settings: Settings) -> Vault:
    """Migrate the database and open its vault, in the caller's writing transaction."""
    migrate(session)
    return open_vault(session, settings)


def is_empty(session: Session) -> bool:
    """Whether the deployment has done no work yet. It may have API keys."""
    return not any(session.scalar(select(column).limit(1)) for column in (LogEntry.hash, Job.id, File.name))


def database_url(settings: Settings) -> URL:
    if settings.database_url:
        return make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
    return URL.create("sqlite", database=str(settings.sqlite_file))


def open_blobs(settings: Settings) -> Blobs:
    if not settings.s3_url:
        (blobs := settings.data_dir.resolve() / "blobs").mkdir(exist_ok=True)
        return FolderBlobs(blobs)
    from dyetrace.store.bucket import BucketBlobs

    return BucketBlobs(settings)


def open_scratch(settings: Settings) -> Scratch:
    return Scratch(settings.data_dir.resolve() / "scratch")


@contextmanager
def opening_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise SetupError(f"The database cannot be opened: {error.orig}") from error


def _require_no_lost_database(settings: Settings) -> None:
    if not settings.database_url and folder.is_set_up(settings.data_dir):
        raise SetupError(LOST_DATABASE.format(evidence=settings.data_dir.resolve() / folder.MARKER))
    _require_no_blobs(settings)


def _require_no_blobs(settings: Settings) -> None:
    """Beside an empty database, any blob is left from a database that was lost."""
    blobs = open_blobs(settings) if settings.s3_url else FolderBlobs(settings.data_dir / "blobs")
    with suppress(UnavailableError):  # which /readyz reports
        for name in blobs.names():
            if name.partition("/")[0] in list(Role):
                raise SetupError(LOST_DATABASE.format(evidence=f"the blob {name}"))
