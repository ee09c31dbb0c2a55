"""Restoring a backup into an empty deployment."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import func, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError, DyetraceError
from dyetrace.services.admin import audit, keys
from dyetrace.services.admin.backup_reading import open_backup
from dyetrace.services.admin.transfer import copy_blob, copy_rows, damaged_blob, is_intact, lasting_files
from dyetrace.services.mail import records as mail_records
from dyetrace.settings import Settings
from dyetrace.store import folder as data_folder
from dyetrace.store import locks, log
from dyetrace.store.database import Database
from dyetrace.store.opening import (
    database_url,
    is_empty,
    open_blobs,
    open_scratch,
    opening_errors,
    set_up,
)
from dyetrace.store.tables import Link, Workspace, now

STAGING = ".dyetrace-restoring"


@dataclass(frozen=True)
class Restored:
    """``links`` counts those that were not revoked when the backup was made, and ``mails`` those
    that were waiting."""

    backup_time: datetime
    links: int
    mails: int
    faults: list[str]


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
        open_backup(folder, settings.data_dir.resolve() / STAGING, settings, salvage) as (backup, made_at),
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
            mails = mail_records.hold_after_restore(session)
            for workspace_id in session.scalars(select(Workspace.id)).all():
                log.append_restore(
                    session, workspace_id, keys.operator_of(session, workspace_id).key_id, made_at
                )
            links = session.scalars(select(func.count(Link.id)).filter_by(revoked_at=None)).one()
            if close_links:
                revoke_links(session)
        keys.first_key_file(settings).unlink(missing_ok=True)
        data_folder.mark_as_set_up(settings)
    return Restored(made_at, links, mails, faults)


def revoke_links(session: Session) -> int:
    """Revoke every link of the deployment, and log each. Gives their number."""
    count = 0
    for workspace_id in session.scalars(select(Workspace.id)).all():
        live = update(Link).filter_by(workspace_id=workspace_id, revoked_at=None)
        ids = session.scalars(live.values(revoked_at=now()).returning(Link.id))
        details, operator = [{"link_id": id} for id in sorted(ids)], keys.operator_of(session, workspace_id)
        log.append(session, workspace_id, operator.key_id, "link.revoked", details)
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
