"""Reading the log, and checking a deployment against it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError
from dyetrace.evidence.chain import commitment
from dyetrace.services import files
from dyetrace.services.access import Caller
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, File, LogEntry, MarkingKey, Registration, Role, Workspace


def entries(
    store: Store, caller: Caller, *, after: int, limit: int, subject: str | None = None
) -> Sequence[LogEntry]:
    query = select(LogEntry).where(LogEntry.workspace_id == caller.workspace_id, LogEntry.sequence > after)
    if subject:
        query = query.filter_by(subject=subject)
    with store.database.reading() as session:
        return session.scalars(query.order_by(LogEntry.sequence).limit(limit)).all()


def faults(store: Store) -> Iterator[str]:
    """Broken chains, rows that are no longer what the log committed to, and blobs that are amiss."""
    with store.database.reading() as session:
        for workspace in session.scalars(select(Workspace)).all():
            if sequence := log.first_break(session, workspace.id):
                yield f"The log of {workspace.name!r} is broken at entry {sequence}."
                continue
            for _, body, _ in log.entries(session, workspace.id):
                if what := _changed(session, json.loads(body)):
                    yield f"The {what} of {workspace.name!r} is missing or was changed."
        owners = select(Registration.asset_id).join(Asset).filter_by(deleted_at=None), select(MarkingKey.id)
        for owner in (owner for query in owners for owner in session.scalars(query).all()):
            try:
                store.vault.key(session, owner)
            except (NoResultFound, SetupError):
                yield f"The key of {owner} is missing or was changed."
    yield from _blob_faults(store)


def _changed(session: Session, entry: Mapping[str, Any]) -> str | None:
    if entry["event"] == "copy.issued" and not _is_as_issued(session.get(Copy, entry["copy_id"]), entry):
        return f"copy {entry['copy_id']}"
    if entry["event"] == "asset.registered" and not _is_as_registered(session, entry):
        return f"asset {entry['asset_id']}"
    return None


def _is_as_issued(copy: Copy | None, entry: Mapping[str, Any]) -> bool:
    if copy is None:
        return False
    holder = copy.recipient
    return bool(
        copy.asset_id == entry["asset_id"]
        and commitment(copy.salt, copy.codeword) == entry["codeword_commitment"]
        and holder.id == entry["recipient_id"]
        and (
            holder.name == holder.id
            or commitment(holder.salt, holder.name.encode()) == entry["recipient_commitment"]
        )
    )


def _is_as_registered(session: Session, entry: Mapping[str, Any]) -> bool:
    if not (asset := session.get(Asset, entry["asset_id"])) or not asset.registration:
        return False
    if not asset.deleted_at:
        master = asset.job.file(Role.MASTER)
        if not master or master.sha256 != entry["master_sha256"]:
            return False
    return bool(
        commitment(asset.registration.salt, asset.registration.packed_biases) == entry["biases_commitment"]
    )


def _blob_faults(store: Store) -> Iterator[str]:
    stored = set(store.blobs.names())  # before the rows, which are made first
    with store.database.reading() as session:
        rows = session.scalars(select(File)).all()
    for name in sorted(stored - {file.name for file in rows}):
        if store.blobs.exists(name):
            yield f"The blob {name} is an orphan: nothing in the database refers to it."
    for file in rows:
        if file.job_id and not _is_intact(store, file) and _is_needed(store, file):
            yield f"The blob {file.name} is missing or was changed."


def _is_intact(store: Store, file: File) -> bool:
    """A piece has no checksum, so only its size can tell."""
    try:
        with store.blobs.open(file.name) as content:
            if file.sha256:
                return files.digest(content) == file.sha256
            return content.seek(0, os.SEEK_END) == file.size
    except FileNotFoundError:
        return False


def _is_needed(store: Store, file: File) -> bool:
    """A cached file that is gone is made again, and any file may have expired while the check ran."""
    if file.role == Role.CACHE:
        return store.blobs.exists(file.name)
    with store.database.reading() as session:
        return session.scalar(select(File.job_id).filter_by(name=file.name)) is not None
