"""Storing blobs, assigning them to jobs, and removing them when they expire. `verified` reads them."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

import filetype
from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from dyetrace.errors import UnavailableError, UnusableInputError
from dyetrace.interfaces.embedding import Format
from dyetrace.store import checksums
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, Job, Kind, Role, new_serial, now

UNCLAIMED_LIFE = timedelta(days=1)  # only a crash leaves a file that no job takes
UNKNOWN_FORMAT = Format("application/octet-stream", "")
CACHES = (Kind.RENDER, Kind.EXPORT)
FILES_PER_PURGE = 200
JOBS_PER_STATEMENT = 900  # a database takes only so many values in one
TOUCH_INTERVAL = timedelta(minutes=1)  # a cache's use is recorded no more often, to spare transactions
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
    file = _described(role, path, format, start)
    _put_all(store, {path: file})
    return file


def _described(role: Role, path: Path, format: Format, start: int | None = None) -> File:
    sha256, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as content:
        block_checksums = checksums.compute(content, size, sha256.update if start is None else None)
    return File(
        name=f"{role}/{new_serial()}",
        role=role,
        start=start or 0,
        size=size,
        sha256=sha256.hexdigest() if start is None else "",
        checksums=block_checksums,
        content_type=format.content_type,
        suffix=format.suffix,
        expires_at=now() + UNCLAIMED_LIFE,
    )


def _put_all(store: Store, files: Mapping[Path, File]) -> None:
    with store.database.writing() as session:
        session.add_all(files.values())
    for path, file in files.items():
        store.blobs.put(file.name, path)


@contextmanager
def received(store: Store, role: Role, contents: Sequence[BinaryIO | Path]) -> Iterator[list[File]]:
    """Store uploads for the block to give to a job. Those that it does not give are removed."""
    stored, names = dict[Path, File](), []
    try:
        with store.scratch.folder() as scratch:
            for number, content in enumerate(contents):
                _copy(content, upload := scratch / str(number))
                if not upload.stat().st_size and len(contents) == 1:
                    raise UnusableInputError(
                        "The file is empty. With curl, send its content as `-F file=@PATH`."
                    )
                stored[upload] = _described(role, upload, format_of(upload))
                names.append(stored[upload].name)  # after a rollback, the rows can no longer be asked
            _put_all(store, stored)
        yield list(stored.values())
    finally:
        spare = File.name.in_(names) & File.job_id.is_(None)
        with store.database.reading() as session:
            is_any = session.scalar(select(File.name).where(spare).limit(1))
        if is_any:
            with store.database.writing() as session:
                release(session, spare)
            with suppress(UnavailableError):  # which would hide the first error; the sweeper purges too
                purge(store)


def _copy(content: BinaryIO | Path, target: Path) -> None:
    with (
        content.open("rb") if isinstance(content, Path) else nullcontext(content) as source,
        target.open("wb") as copy,
    ):
        shutil.copyfileobj(source, copy, CHUNK_BYTES)


def format_of(upload: Path) -> Format:
    """The type and suffix with which an upload is handed out again. Nothing else relies on this guess."""
    kind = filetype.guess(upload)
    return Format(kind.mime, f".{kind.extension}") if kind else UNKNOWN_FORMAT


def give(session: Session, job_id: str, file: File, seconds: float | None = None) -> None:
    """Assign a file to a job, to be kept for ``seconds`` or else for ever."""
    session.add(file)
    file.job_id, file.used_at = job_id, now()
    file.expires_at = now() + timedelta(seconds=seconds) if seconds else None


def touch(store: Store, cached: Sequence[File]) -> None:
    """Record that cached files are in use, which postpones their expiry and their eviction."""
    if names := [file.name for file in cached if file.used_at < now() - TOUCH_INTERVAL]:
        expires_at = now() + timedelta(seconds=store.settings.render_cache_seconds)
        kept = update(File).where(File.name.in_(names), File.job_id.is_not(None))
        with store.database.writing() as session:
            session.execute(kept.values(used_at=now()))
            session.execute(kept.where(File.expires_at < expires_at).values(expires_at=expires_at))


def release(session: Session, which: ColumnElement[bool]) -> None:
    """Expire files now, for the next `purge`. A render or export loses its job and other pieces too."""
    ending = update(File).values(job_id=None, expires_at=now())
    theirs = select(Job.id).where(Job.id.in_(select(File.job_id).where(which)), Job.kind.in_(CACHES))
    caches = session.scalars(theirs).all()
    session.execute(ending.where(which))
    for first in range(0, len(caches), JOBS_PER_STATEMENT):
        some = caches[first : first + JOBS_PER_STATEMENT]
        session.execute(ending.where(File.job_id.in_(some)))
        session.execute(delete(Job).where(Job.id.in_(some)))


def purge(store: Store) -> None:
    """Remove the files that have expired."""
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
