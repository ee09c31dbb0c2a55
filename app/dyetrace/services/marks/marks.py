"""Submitting a file to be marked or searched for marks. A worker does that: see `tasks`."""

from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.payload import spelling
from dyetrace.core.names import base_name, showable
from dyetrace.errors import ConflictError, GoneError
from dyetrace.services import files
from dyetrace.services.access import Caller
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import Detection, File, Mark, MarkingKey, Role, Status, new_id


def submit(
    store: Store,
    caller: Caller,
    content: BinaryIO,
    *,
    name: str | None = None,
    payload: str | None = None,
    scheme: str | None = None,
    strength: float | None = None,
    format: str | None = None,
) -> Mark:
    mark = Mark(
        id=new_id("mrk"),
        file_name=base_name(name),
        payload=spelling.parse(payload).hex(),
        scheme=scheme,
        strength=strength,
        format=format,
    )
    with files.received(store, Role.UPLOAD, [content]) as uploads, store.database.writing() as session:
        _ensure_key(store, session, caller)
        return jobs.add(store, session, caller, mark, uploads)


def submit_detection(
    store: Store, caller: Caller, content: BinaryIO, *, name: str = "file", scheme: str | None = None
) -> Detection:
    """``name`` is the sender's name for the file, with which every locator begins."""
    with files.received(store, Role.UPLOAD, [content]) as uploads, store.database.writing() as session:
        _ensure_key(store, session, caller)
        detection = Detection(id=new_id("det"), scheme=scheme, file_sha256=uploads[0].sha256)
        detection.outcome = {"file_name": showable(name)}
        return jobs.add(store, session, caller, detection, uploads)


def file_of(mark: Mark) -> File:
    if mark.job.status != Status.DONE:
        raise ConflictError(f"The mark has no file: its status is {mark.job.status}.")
    if not (file := mark.job.file(Role.MARKED)):
        raise GoneError("The marked file has expired. Its mark can still be read; to get a file, mark again.")
    return file


def marking_keys(store: Store, session: Session, workspace_id: str) -> list[bytes]:
    """The workspace's keys, newest first."""
    ids = select(MarkingKey.id).filter_by(workspace_id=workspace_id).order_by(MarkingKey.id.desc())
    return [store.vault.key(session, id) for id in session.scalars(ids).all()]


def add_key(store: Store, session: Session, workspace_id: str) -> None:
    """New marks will use a new key. Those made with earlier ones are still read."""
    session.add(row := MarkingKey(id=new_id("mky"), workspace_id=workspace_id))
    store.vault.add(session, row.id)


def _ensure_key(store: Store, session: Session, caller: Caller) -> None:
    if not marking_keys(store, session, caller.workspace_id):
        add_key(store, session, caller.workspace_id)
