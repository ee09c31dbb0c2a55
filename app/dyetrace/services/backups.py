"""Backing up and restoring. A backup is itself a data folder, on SQLite whatever the deployment runs on."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError, DyetraceError, NotFoundError
from dyetrace.services import files
from dyetrace.settings import Settings
from dyetrace.store.blobs import FolderBlobs, sync
from dyetrace.store.opening import Store, open_store
from dyetrace.store.tables import Base, File, Job, LogEntry, Role

ROWS_PER_BATCH = 5000


def back_up(store: Store, folder: Path) -> None:
    """The service may go on running. A secret from the environment is not copied; one from the folder is."""
    if folder.exists():
        raise ConflictError(f"{folder} exists. Name a new folder for each backup.")
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    backup = open_store(Settings.model_construct(data_dir=partial, secret=store.settings.secret))
    with closing(backup.database):
        _copy(store, backup)
    partial.rename(folder)
    sync(folder.parent)


def restore(store: Store, folder: Path) -> None:
    """Fill an empty deployment from a backup, which is left as it is."""
    kept = Settings.model_construct(data_dir=folder)
    if not kept.sqlite_file.exists():
        raise NotFoundError(f"{folder} holds no backup. Give the folder that `dyetrace backup` made.")
    with store.scratch.folder() as scratch:
        for file in (*folder.glob(f"{kept.sqlite_file.name}*"), *folder.glob(kept.secret_file.name)):
            shutil.copyfile(file, scratch / file.name)  # opening it may migrate it
        secret = None if kept.secret_file.exists() else store.settings.secret
        backup = open_store(Settings.model_construct(data_dir=scratch, secret=secret))
        with closing(backup.database):
            _copy(replace(backup, blobs=FolderBlobs(folder / "blobs")), store)


def _copy(source: Store, target: Store) -> None:
    """All or nothing, as far as the target's database shows. Its keys are wrapped with its own secret."""
    with source.database.reading() as reading, target.database.writing() as writing:
        if writing.scalar(select(Job.id).limit(1)) or writing.scalar(select(LogEntry.hash).limit(1)):
            raise ConflictError("The deployment is not empty. Restore into a new data folder or database.")
        for table in reversed(Base.metadata.sorted_tables):
            if table.name != LogEntry.__tablename__:
                writing.execute(delete(table))
        for table in Base.metadata.sorted_tables:
            for rows in (
                reading.execute(select(table).execution_options(yield_per=ROWS_PER_BATCH))
                .mappings()
                .partitions()
            ):
                writing.execute(insert(table), [dict(row) for row in rows])
        source.vault.hand_over(writing, target.vault)
        for file in reading.scalars(select(File)).all():
            if not (file.job_id and file.role != Role.CACHE and _copied(source, target, file)):
                _forget(writing, file)


def _copied(source: Store, target: Store, file: File) -> bool:
    """False for a file that has been released since the rows were read."""
    with target.scratch.folder() as scratch:
        try:
            shutil.copyfile(source.blobs.fetch(file.name, scratch), scratch / "copy")
        except FileNotFoundError:
            with source.database.reading() as session:
                if session.scalar(select(File.job_id).filter_by(name=file.name)):
                    raise DyetraceError(f"The blob {file.name} is missing, so nothing was copied.") from None
            return False
        with (scratch / "copy").open("rb") as content:
            if files.digest(content) != file.sha256:
                raise DyetraceError(f"The blob {file.name} has been changed, so nothing was copied.")
        target.blobs.put(file.name, scratch / "copy")
    return True


def _forget(session: Session, file: File) -> None:
    files.release(session, File.name == file.name)
    session.execute(delete(File).filter_by(name=file.name))
