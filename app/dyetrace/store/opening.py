"""Opens a deployment's store, and sets it up if it is new."""

import os
from dataclasses import dataclass

from sqlalchemy import URL, make_url
from sqlalchemy.exc import DatabaseError

from dyetrace.errors import SetupError
from dyetrace.settings import Settings
from dyetrace.store.blobs import Blobs, FolderBlobs
from dyetrace.store.database import Database, migrate
from dyetrace.store.scratch import Scratch
from dyetrace.store.vault import Vault, open_vault

PRIVATE_UMASK = 0o077


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    blobs: Blobs
    scratch: Scratch
    vault: Vault

    def troubles(self) -> list[str]:
        """What keeps the store from taking work, if anything."""
        checks = {
            "The database does not answer.": self.database.answers,
            "The blob store does not answer.": self.blobs.answers,
            "The disk is full.": self.scratch.has_room,
        }
        return [trouble for trouble, passes in checks.items() if not passes()]


def database_url(settings: Settings) -> URL:
    if settings.database_url:
        return make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
    return URL.create("sqlite", database=str(settings.sqlite_file))


def open_store(settings: Settings) -> Store:
    """Several processes may call this at once: the write lock lets one of them set things up."""
    folder = settings.data_dir.resolve()
    os.umask(PRIVATE_UMASK)  # the folder may be one that others can list, and it holds masters
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch, blobs = Scratch(folder / "scratch"), _blobs(settings)
    except OSError as error:
        raise SetupError(f"{folder} cannot serve as the data folder: {error.strerror}.") from error
    database = Database(database_url(settings))
    secret = settings.secret.get_secret_value() if settings.secret else None
    try:
        with database.writing() as session:
            migrate(session)
            # A secret made on one machine's disk would be unknown to the others, and lost with it.
            vault = open_vault(session, secret, None if settings.database_url else settings.secret_file)
    except DatabaseError as error:
        raise SetupError(f"The database cannot be opened: {error.orig}") from error
    return Store(settings, database, blobs, scratch, vault)


def _blobs(settings: Settings) -> Blobs:
    if not settings.s3_url:
        return FolderBlobs(settings.data_dir.resolve() / "blobs")
    from dyetrace.store.bucket import BucketBlobs

    return BucketBlobs(settings)
