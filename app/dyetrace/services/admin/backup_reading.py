"""Opening a backup, once it has proved to be finished and unchanged. It is never written to."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, text

from dyetrace.errors import NotFoundError, SetupError, UnusableInputError
from dyetrace.services.admin import audit
from dyetrace.services.admin.manifest import STAMP, Manifest, damaged_backup
from dyetrace.settings import Settings
from dyetrace.store import folder as data_folder
from dyetrace.store import locks
from dyetrace.store.blobs import FolderBlobs
from dyetrace.store.database import Database
from dyetrace.store.opening import (
    Store,
    database_url,
    open_scratch,
    set_up,
)
from dyetrace.store.tables import LogEntry, Workspace


def check(settings: Settings) -> list[str]:
    """What is amiss in the backup that ``settings`` have as their data folder. It is left as it is."""
    with (
        TemporaryDirectory() as name,
        open_backup(settings.data_dir, Path(name) / "staging", settings) as (backup, _),
    ):
        return list(audit.faults(backup))


@contextmanager
def open_backup(
    folder: Path, staging: Path, target: Settings, salvage: bool = False
) -> Iterator[tuple[Store, datetime]]:
    """A verified backup as a store, and its time. The database is copied to ``staging``, and migrated there.

    A data folder serves too, as does a backup from before manifests.
    """
    kept = Settings.model_construct(data_dir=folder)
    if not kept.sqlite_file.exists():
        raise NotFoundError(f"{folder} holds no backup. Give the folder that `dyetrace backup` made.")
    manifest = Manifest.read(folder) if data_folder.is_backup(kept) and not salvage else None
    staged = Settings.model_construct(
        data_dir=staging, secret=None if kept.secret_file.exists() else target.secret
    )
    shutil.rmtree(staging, ignore_errors=True)  # left by a restore that was killed
    staging.mkdir(0o700)
    try:
        with locks.stopped(folder):  # a database and its log that change meanwhile would be copied torn
            for own in (kept.sqlite_file, kept.secret_file):
                for file in folder.glob(f"{own.name}*"):
                    if not manifest or file.name in manifest.files:
                        shutil.copyfile(file, staging / file.name)
        if manifest:
            manifest.verify(staging)
        with closing(Database(database_url(staged))) as database:
            if not database.revision():
                raise UnusableInputError("The backup's database is empty. Use another backup.")
            with database.reading() as session:
                if not manifest and not salvage and session.scalar(text(STAMP)):
                    raise damaged_backup(f"it has no {data_folder.MANIFEST}")
            backup = _migrated(database, staged, FolderBlobs(folder / "blobs"))
            if not salvage and (damage := audit.database_damage(backup)):
                raise damaged_backup(damage.rstrip("."))
            yield backup, manifest.made_at if manifest else _last_logged(backup)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _migrated(database: Database, settings: Settings, blobs: FolderBlobs) -> Store:
    if not settings.secret and not settings.secret_file.exists():
        raise SetupError(
            "The backup has no secret of its own. Set the DYETRACE_SECRET that it was made with."
        )
    with database.writing() as session:
        return Store(settings, database, blobs, open_scratch(settings), set_up(session, settings))


def _last_logged(backup: Store) -> datetime:
    """The time of a backup with no manifest. If nothing was logged, it is a draft that never got its rows."""
    times = []
    with backup.database.reading() as session:
        for workspace_id in session.scalars(select(Workspace.id)).all():
            own = select(LogEntry.body).filter_by(workspace_id=workspace_id)
            if body := session.scalar(own.order_by(LogEntry.sequence.desc()).limit(1)):
                times.append(datetime.fromisoformat(json.loads(body)["at"]))
    if not times:
        raise UnusableInputError("The backup is unfinished or empty: nothing is in its log. Use another.")
    return max(times)
