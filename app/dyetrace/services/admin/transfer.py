"""Reading whole tables and blobs with checks, and copying them from one store to another."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from sqlalchemy import Table, delete, insert, select
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError, UnavailableError
from dyetrace.services import files
from dyetrace.store import checksums
from dyetrace.store.blobs import Blobs
from dyetrace.store.scratch import Scratch
from dyetrace.store.tables import Base, File, LogEntry, Role

ROWS_PER_BATCH = 1000


def batches(session: Session, table: Table) -> Iterator[list[dict[str, Any]]]:
    try:
        result = session.execute(select(table).execution_options(yield_per=ROWS_PER_BATCH))
        columns = list(result.keys())
        for rows in result.partitions():
            yield [dict(zip(columns, row, strict=True)) for row in rows]
    except (ValueError, TypeError) as error:  # JSON or a time that does not parse
        raise SetupError(f"The database is damaged: a row of {table.name} cannot be read.") from error


def copy_rows(source: Session, target: Session) -> None:
    """Replace the rows of an empty deployment. What the source has cached is left behind."""
    target.flush()
    target.expunge_all()
    for table in reversed(Base.metadata.sorted_tables):
        if table.name != LogEntry.__tablename__:  # which is empty, and refuses to be deleted from
            target.execute(delete(table))
    for table in Base.metadata.sorted_tables:
        for rows in batches(source, table):
            target.execute(insert(table), rows)
    # An upload that was still arriving would expire, and take with it a blob that has survived in the target.
    target.execute(delete(File).where(File.job_id.is_(None), File.role != Role.CACHE))
    files.release(target, File.role == Role.CACHE)


def lasting_files(session: Session) -> Sequence[File]:
    """The files that cannot be made again."""
    return session.scalars(select(File).where(File.job_id.is_not(None), File.role != Role.CACHE)).all()


def copy_blob(source: Blobs, target: Blobs, scratch: Scratch, file: File) -> bool:
    """Whether it was intact. A changed blob is copied all the same, but never over another."""
    with scratch.folder() as folder:
        with (folder / "blob").open("wb") as copy:
            is_whole = is_intact(source, file, copy)
            has_content = copy.tell() > 0
        if is_whole or (has_content and not target.exists(file.name)):
            target.put(file.name, folder / "blob")
    return is_whole


def is_intact(blobs: Blobs, file: File, copy: BinaryIO | None = None) -> bool:
    """Whether a blob can be read, and has its size and hashes. What is read is also written to ``copy``."""
    digest, size, copy_error = hashlib.sha256(), 0, None

    def take(block: bytes) -> None:
        nonlocal size, copy_error
        digest.update(block)
        size += len(block)
        try:
            if copy:
                copy.write(block)
        except OSError as error:
            copy_error = error
            raise

    try:
        with blobs.open(file.name) as content:
            found = checksums.compute(content, file.size, take)
    except (OSError, UnavailableError) as error:
        if error is copy_error or (isinstance(error, UnavailableError) and not blobs.answers()):
            raise  # the fault is the target's or the whole store's, and not this blob's
        return False
    return size == file.size and file.sha256 in ("", digest.hexdigest()) and file.checksums in (None, found)


def damaged_blob(name: str) -> str:
    return f"The blob {name} is missing or was changed, or cannot be read."
