"""A blob's life: it is stored, then a job takes it, and when its time is up it is removed."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

import filetype
from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from dyetrace.errors import GoneError, UnusableInputError
from dyetrace.interfaces.embedding import Format
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, Job, Kind, Role, new_serial, now

UNCLAIMED_LIFE = timedelta(days=1)  # only a crash leaves a file that no job takes
UNKNOWN_FORMAT = Format("application/octet-stream", "")
CACHES = (Kind.RENDER, Kind.EXPORT)
FILES_PER_PURGE = 200
JOBS_PER_STATEMENT = 900  # a database takes only so many values in one
CHUNK_BYTES = 2**20  # each costs the API a trip to a thread


def digest(content: Any) -> str:
    """The SHA-256 of a binary file's content."""
    return hashlib.file_digest(content, "sha256").hexdigest()


def put(
    store: Store, role: Role, path: Path, format: Format = UNKNOWN_FORMAT, *, start: int | None = None
) -> File:
    """Move a scratch file into the store. It is removed again unless it is given to a job.

    With ``start``, it is the piece of a file that begins there.
    """
    with path.open("rb") as content:
        sha256 = digest(content) if start is None else ""
    file = File(
        name=f"{role}/{new_serial()}",
        role=role,
        start=start or 0,
        size=path.stat().st_size,
        sha256=sha256,
        content_type=format.content_type,
        suffix=format.suffix,
        expires_at=now() + UNCLAIMED_LIFE,
    )
    with store.database.writing() as session:
        session.add(file)
    store.blobs.put(file.name, path)
    return file


@contextmanager
def received(store: Store, role: Role, contents: Sequence[BinaryIO]) -> Iterator[list[File]]:
    """Store uploads for the block to give to a job. Those that it does not give are removed."""
    stored, names = [], []
    try:
        for content in contents:
            with store.scratch.folder() as scratch:
                with (upload := scratch / "upload").open("wb") as copy:
                    shutil.copyfileobj(content, copy, CHUNK_BYTES)
                if not upload.stat().st_size and len(contents) == 1:
                    raise UnusableInputError(
                        "The file is empty. With curl, send its content as `-F file=@PATH`."
                    )
                stored.append(put(store, role, upload, format_of(upload)))
                names.append(stored[-1].name)  # after a rollback, the rows can no longer be asked
        yield stored
    finally:
        spare = File.name.in_(names) & File.job_id.is_(None)
        with store.database.reading() as session:
            is_any = session.scalar(select(File.name).where(spare).limit(1))
        if is_any:
            with store.database.writing() as session:
                release(session, spare)
            purge(store)


def format_of(upload: Path) -> Format:
    """Only so that whoever is handed the file again can open it."""
    kind = filetype.guess(upload)
    return Format(kind.mime, f".{kind.extension}") if kind else UNKNOWN_FORMAT


def opened(store: Store, file: File) -> BinaryIO:
    try:
        return store.blobs.open(file.name)
    except FileNotFoundError:
        raise GoneError("The file is no longer in the store.") from None


def chunks(store: Store, file: File, start: int, stop: int) -> Iterator[bytes]:
    with opened(store, file) as content:
        content.seek(start)
        for position in range(start, stop, CHUNK_BYTES):
            if len(chunk := content.read(wanted := min(CHUNK_BYTES, stop - position))) < wanted:
                raise GoneError("The end of the file is no longer in the store.")
            yield chunk


def give(session: Session, job_id: str, file: File, seconds: float | None = None) -> None:
    """Make a file a job's, for so long or for good."""
    session.add(file)
    file.job_id, file.expires_at = job_id, now() + timedelta(seconds=seconds) if seconds else None


def release(session: Session, which: ColumnElement[bool]) -> None:
    """End these files' time, for the next `purge`. A cached one takes its job and other pieces with it."""
    ending = update(File).values(job_id=None, expires_at=now())
    theirs = select(Job.id).where(Job.id.in_(select(File.job_id).where(which)), Job.kind.in_(CACHES))
    caches = session.scalars(theirs).all()
    session.execute(ending.where(which))
    for first in range(0, len(caches), JOBS_PER_STATEMENT):
        some = caches[first : first + JOBS_PER_STATEMENT]
        session.execute(ending.where(File.job_id.in_(some)))
        session.execute(delete(Job).where(Job.id.in_(some)))


def purge(store: Store) -> None:
    """Remove the files whose time is up."""
    expired = select(File.name).where(File.expires_at <= now()).limit(FILES_PER_PURGE)
    with store.database.reading() as session:
        if not session.scalar(expired):
            return
    with store.database.writing() as session:
        names = session.scalars(expired).all()
        release(session, File.name.in_(names))
    for name in names:
        store.blobs.remove(name)
    with store.database.writing() as session:
        session.execute(delete(File).where(File.name.in_(names)))
