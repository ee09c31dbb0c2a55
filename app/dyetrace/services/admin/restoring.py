"""Checking a backup, and restoring it into an empty deployment."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select, text
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError, DyetraceError, NotFoundError, SetupError, UnusableInputError
from dyetrace.services.admin import audit, keys
from dyetrace.services.admin.manifest import STAMP, Manifest, damaged_backup
from dyetrace.services.admin.transfer import copy_blob, copy_rows, damaged_blob, is_intact, lasting_files
from dyetrace.settings import Settings
from dyetrace.store import folder as data_folder
from dyetrace.store import locks, log
from dyetrace.store.blobs import FolderBlobs
from dyetrace.store.database import Database
from dyetrace.store.opening import (
    Store,
    database_url,
    is_empty,
    open_blobs,
    open_scratch,
    opening_errors,
    set_up,
)
from dyetrace.store.tables import Link, LogEntry, Workspace, now

STAGING = ".dyetrace-restoring"


@dataclass(frozen=True)
class Restored:
    """``links`` counts those that were not revoked when the backup was made."""

    backup_time: datetime
    links: int
    faults: list[str]


def check(settings: Settings) -> list[str]:
    """What is amiss in the backup that ``settings`` have as their data folder. It is left as it is."""
    with TemporaryDirectory() as name, _opened(settings.data_dir, Path(name), settings) as (backup, _):
        return list(audit.faults(backup))


def restore(
    settings: Settings, folder: Path, *, close_links: bool = False, salvage: bool = False
) -> Restored:
    """Fill an empty deployment from a backup, which is left as it is. A failure leaves both as they were.

    The blobs go first. One transaction then makes the schema and all rows, and no damaged blob or key holds
    it back, since the ledger matters most. With ``salvage``, neither does a manifest that disagrees.
    """
    if settings.data_dir.resolve() == folder:
        raise ConflictError("A backup cannot be restored over itself. Name a new --data-dir.")
    with (
        _target(settings) as (database, added),
        _opened(folder, settings.data_dir.resolve() / STAGING, settings, salvage) as (backup, made_at),
        backup.database.reading() as source,
    ):
        faults, blobs, scratch = (
            list(audit.record_faults(backup)),
            open_blobs(settings),
            open_scratch(settings),
        )
        for file in lasting_files(source):
            if not blobs.exists(file.name):
                added.append(file.name)
            elif is_intact(blobs, file):
                continue
            if not copy_blob(backup.blobs, blobs, scratch, file):
                faults.append(damaged_blob(file.name))
        with database.writing() as session:
            vault = set_up(session, settings)
            _require_empty(session)
            copy_rows(source, session)
            data_folder.note_log_length(settings.data_dir, 0)  # it may be that of a database that was lost
            backup.vault.rewrap(session, vault)
            for workspace_id in session.scalars(select(Workspace.id)).all():
                log.append_restore(
                    session, workspace_id, keys.operator_of(session, workspace_id).key_id, made_at
                )
            links = session.scalars(select(func.count(Link.id)).filter_by(revoked_at=None)).one()
            if close_links:
                revoke_links(session)
        keys.first_key_file(settings).unlink(missing_ok=True)
        data_folder.mark_as_set_up(settings)
    return Restored(made_at, links, faults)


def revoke_links(session: Session) -> int:
    """Revoke every link of the deployment, and log each. Gives their number."""
    count = 0
    for workspace_id in session.scalars(select(Workspace.id)).all():
        live = session.query(Link.id).filter_by(workspace_id=workspace_id, revoked_at=None)
        details = [{"link_id": id} for (id,) in live.order_by(Link.id)]
        session.query(Link).filter_by(workspace_id=workspace_id, revoked_at=None).update(
            {"revoked_at": now()}
        )
        log.append(
            session, workspace_id, keys.operator_of(session, workspace_id).key_id, "link.revoked", details
        )
        count += len(details)
    return count


@contextmanager
def _target(settings: Settings) -> Iterator[tuple[Database, list[str]]]:
    """The empty deployment's database, locked, and a list for the blobs that a failure is to remove."""
    folder, added = settings.data_dir.resolve(), list[str]()
    is_new_folder = not folder.exists()
    data_folder.prepare(settings)
    with closing(Database(database_url(settings))) as database, opening_errors(), locks.upkeep(database):
        earlier, is_new_file = set(folder.iterdir()), database.file and not database.revision()
        try:
            # A service whose database was deleted still has the files that a new one would share.
            with locks.no_service(database) if is_new_file else nullcontext():
                if not is_new_file:
                    with database.writing() as session:  # to refuse before anything is copied
                        set_up(session, settings)
                        _require_empty(session)
                        session.rollback()
                yield database, added
        except BaseException:
            with suppress(DyetraceError, SQLAlchemyError, OSError):  # when in doubt, nothing is removed
                if _has_no_rows(database):
                    blobs = open_blobs(settings)
                    for name in added:
                        blobs.remove(name)
                    if not database.revision():
                        database.close()
                        _remove(*([folder] if is_new_folder else set(folder.iterdir()) - earlier))
            raise


def _has_no_rows(database: Database) -> bool:
    if not database.revision():
        return True
    with database.reading() as session:
        return is_empty(session)


def _require_empty(session: Session) -> None:
    if not is_empty(session):
        raise ConflictError("The deployment is not empty. Restore into a new data folder or database.")


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def _opened(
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
    _remove(staging)
    staging.mkdir(0o700)
    try:
        for file in (*folder.glob(f"{kept.sqlite_file.name}*"), *folder.glob(f"{kept.secret_file.name}*")):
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
        _remove(staging)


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
