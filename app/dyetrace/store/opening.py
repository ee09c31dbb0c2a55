"""Opens a data folder, and sets it up if it is new."""

import os
from dataclasses import dataclass
from pathlib import Path

from dyetrace.errors import SetupError
from dyetrace.settings import Settings
from dyetrace.store.blobs import Blobs
from dyetrace.store.database import Database, migrate
from dyetrace.store.vault import Vault, open_vault

PRIVATE_UMASK = 0o077


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    blobs: Blobs
    vault: Vault


def database_file(settings: Settings) -> Path:
    return settings.data_dir.resolve() / "dyetrace.sqlite"


def open_store(settings: Settings) -> Store:
    """Several processes may call this at once: the write lock lets one of them set things up."""
    folder = settings.data_dir.resolve()
    os.umask(PRIVATE_UMASK)  # the folder may be one that others can list, and it holds masters
    try:
        (folder / "blobs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{folder} cannot serve as the data folder: {error.strerror}.") from error
    database = Database(database_file(settings))
    with database.writing() as session:
        migrate(session)
        secret = settings.secret.get_secret_value() if settings.secret else None
        vault = open_vault(session, secret, folder / "secret")
    return Store(settings, database, Blobs(folder / "blobs"), vault)
