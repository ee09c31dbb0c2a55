"""Making a backup: a folder with the database as SQLite, the blobs, and a manifest. See also `restoring`."""

import shutil
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from sqlalchemy import text
from sqlalchemy.orm import Session

from dyetrace.errors import BusyError, ConflictError
from dyetrace.services.admin import audit
from dyetrace.services.admin.manifest import STAMP, Manifest
from dyetrace.services.admin.transfer import copy_blob, copy_rows, damaged_blob, lasting_files
from dyetrace.settings import Settings
from dyetrace.store.blobs import sync
from dyetrace.store.database import Database
from dyetrace.store.opening import Store, database_url, exclusively, open_blobs, open_scratch, set_up
from dyetrace.store.tables import now

MOST_SNAPSHOTS = 20


def back_up(store: Store, folder: Path) -> list[str]:
    """Make ``folder`` a backup, or leave nothing there. Gives what was amiss. The service may go on running.

    A secret from the environment is not copied. In place of one from the data folder, the backup has its own.
    """
    data_folder = store.settings.data_dir.resolve()
    if {data_folder / "blobs", data_folder / "scratch"} & {folder, *folder.parents}:
        raise ConflictError(f"dyetrace manages the files in {folder.parent}. Name a folder elsewhere.")
    with exclusively(store) as store:
        if folder.exists():
            raise ConflictError(f"{folder} exists. Name a new folder for each backup.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=f".{folder.name[:50]}.unfinished-", dir=folder.parent))
        try:
            faults = _write(store, Settings.model_construct(data_dir=draft, secret=store.settings.secret))
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        sync(folder.parent)
    return faults


def _write(store: Store, settings: Settings) -> list[str]:
    with closing(Database(database_url(settings))) as database:
        with database.writing() as session:
            vault = set_up(session, settings)
            session.execute(text(f"{STAMP} = 1"))
        backup = Store(settings, database, open_blobs(settings), open_scratch(settings), vault)
        made_at, damaged = _copy_snapshot(store, backup)
        faults = [*audit.record_faults(backup), *map(damaged_blob, sorted(damaged))]
    shutil.rmtree(settings.data_dir / "scratch")
    Manifest.of(made_at, settings.sqlite_file, settings.secret_file).write(settings.data_dir)
    return faults


def _copy_snapshot(store: Store, backup: Store) -> tuple[datetime, set[str]]:
    """Copy the rows of one moment, with exactly their blobs. Gives that moment and the damaged blobs.

    Blobs may be deleted meanwhile. If one of the snapshot's goes before it is copied, a new snapshot is
    taken. Each has only the newest blobs left to copy, so the time in which that can happen shrinks.
    """
    with store.database.reading() as session:
        earlier = lasting_files(session)
    intact = {file.name: copy_blob(store.blobs, backup.blobs, backup.scratch, file) for file in earlier}
    for _ in range(MOST_SNAPSHOTS):
        made_at = now()
        with store.database.reading() as snapshot:
            wanted = {file.name: file for file in lasting_files(snapshot)}
            for name in wanted.keys() - intact.keys():
                intact[name] = copy_blob(store.blobs, backup.blobs, backup.scratch, wanted[name])
            if (damaged := {name for name in wanted if not intact[name]}) and not damaged <= _lasting(store):
                continue
            _copy_rows(store, snapshot, backup)
        for name in intact.keys() - wanted.keys():
            backup.blobs.remove(name)
        return made_at, damaged
    raise BusyError("Files are being deleted faster than they can be backed up. Try again.")


def _lasting(store: Store) -> set[str]:
    with store.database.reading() as session:
        return {file.name for file in lasting_files(session)}


def _copy_rows(store: Store, snapshot: Session, backup: Store) -> None:
    with backup.database.writing() as session:
        copy_rows(snapshot, session)
        store.vault.rewrap(session, backup.vault)
