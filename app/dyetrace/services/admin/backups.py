"""Backing up and restoring. A backup is itself a data folder, on SQLite whatever the deployment runs on."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError, NotFoundError
from dyetrace.services import files
from dyetrace.settings import Settings
from dyetrace.store.blobs import FolderBlobs, sync
from dyetrace.store.opening import Store, open_store
from dyetrace.store.tables import Base, File, Job, LogEntry, Role

ROWS_PER_BATCH = 5000


def back_up(store: Store, folder: Path) -> list[str]:
    """Gives the blobs that were amiss, if any. The service may go on running.

    A secret from the environment is not copied. In place of one from the folder, the backup has its own.
    """
    if folder.exists():
        raise ConflictError(f"{folder} exists. Name a new folder for each backup.")
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    backup = open_store(Settings.model_construct(data_dir=partial, secret=store.settings.secret))
    with closing(backup.database):
        faults = _copy(store, backup)
    partial.rename(folder)
    sync(folder.parent)
    return faults


def restore(store: Store, folder: Path) -> list[str]:
    """Fill an empty deployment from a backup, which is left as it is. Gives the blobs that were amiss."""
    kept = Settings.model_construct(data_dir=folder)
    if not kept.sqlite_file.exists():
        raise NotFoundError(f"{folder} holds no backup. Give the folder that `dyetrace backup` made.")
    with store.scratch.folder() as scratch:
        for file in (*folder.glob(f"{kept.sqlite_file.name}*"), *folder.glob(kept.secret_file.name)):
            shutil.copyfile(file, scratch / file.name)  # opening it may migrate it
        secret = None if kept.secret_file.exists() else store.settings.secret
        backup = open_store(Settings.model_construct(data_dir=scratch, secret=secret))
        with closing(backup.database):
            return _copy(replace(backup, blobs=FolderBlobs(folder / "blobs")), store)


def _copy(source: Store, target: Store) -> list[str]:
    """The rows go last and all at once. No bad blob holds them back, since the ledger matters most."""
    with target.database.reading() as session:
        _require_empty(session)
    with source.database.reading() as reading:
        wanted = reading.scalars(select(File).where(File.job_id.is_not(None), File.role != Role.CACHE)).all()
        amiss = [file.name for file in wanted if not _copied(source, target, file)]
        with target.database.writing() as writing:
            _require_empty(writing)
            _copy_rows(reading, writing)
            source.vault.hand_over(writing, target.vault)
            files.release(writing, File.role == Role.CACHE)
    with source.database.reading() as session:  # one that expired meanwhile is no fault
        return list(session.scalars(select(File.name).where(File.name.in_(amiss), File.job_id.is_not(None))))


def _require_empty(session: Session) -> None:
    if session.scalar(select(Job.id).limit(1)) or session.scalar(select(LogEntry.hash).limit(1)):
        raise ConflictError("The deployment is not empty. Restore into a new data folder or database.")


def _copy_rows(source: Session, target: Session) -> None:
    for table in reversed(Base.metadata.sorted_tables):
        if table.name != LogEntry.__tablename__:
            target.execute(delete(table))
    for table in Base.metadata.sorted_tables:
        every = select(table).execution_options(yield_per=ROWS_PER_BATCH)
        for rows in source.execute(every).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])


def _copied(source: Store, target: Store, file: File) -> bool:
    """Whether it was there, and as it was stored. One that has changed is copied all the same."""
    with target.scratch.folder() as scratch:
        try:
            shutil.copyfile(source.blobs.fetch(file.name, scratch), scratch / "copy")
        except FileNotFoundError:
            return False
        with (scratch / "copy").open("rb") as content:
            is_intact = files.digest(content) == file.sha256
        target.blobs.put(file.name, scratch / "copy")
    return is_intact
