"""Reading blobs, each verified against its checksums. Nothing else in the service reads one unchecked.

A damaged cache is discarded, so that it is made again. Any other damaged blob is refused by name.
"""

import errno
import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from sqlalchemy import update

from dyetrace.errors import DyetraceError, UnavailableError
from dyetrace.services import files
from dyetrace.store import checksums
from dyetrace.store.checksums import MismatchError, VerifiedReader
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, Role

LARGEST_VERIFIED_AHEAD_BYTES = 2**27  # takes about 30 ms on a local disk

logger = logging.getLogger(__name__)


class CacheLostError(UnavailableError):
    """A cached file was damaged or evicted. The next attempt makes it again."""


def fetch(store: Store, file: File, scratch: Path) -> Path:
    """The blob as a local file, to be read only. A copy may be made in the folder ``scratch``."""
    with _reporting_damage(store, file):
        with (path := store.blobs.fetch(file.name, scratch)).open("rb") as content:
            _verify_whole(store, file, content)
        return path


def require_intact(store: Store, file: File) -> None:
    with _reporting_damage(store, file), store.blobs.open(file.name) as content:
        _verify_whole(store, file, content)


def verify_ahead(store: Store, file: File) -> None:
    """Where it is cheap, find damage before a download starts, while an error can still be sent."""
    if not store.settings.s3_url and file.size <= LARGEST_VERIFIED_AHEAD_BYTES:
        require_intact(store, file)


@contextmanager
def opened(store: Store, file: File) -> Iterator[BinaryIO]:
    """The blob as a seekable file, of which only the blocks that are read are verified."""
    with _reporting_damage(store, file), store.blobs.open(file.name) as content:
        known = file.checksums or _verify_whole(store, file, content)
        yield cast(BinaryIO, VerifiedReader(content, file.size, known))


def chunks(store: Store, file: File, start: int, stop: int) -> Iterator[bytes]:
    with opened(store, file) as content:
        content.seek(start)
        for position in range(start, stop, files.CHUNK_BYTES):
            yield content.read(min(files.CHUNK_BYTES, stop - position))


def _verify_whole(store: Store, file: File, content: BinaryIO) -> bytes:
    """Return the blob's checksums. One that has none yet is verified by its SHA-256, and gains them."""
    digest = hashlib.sha256()
    found = checksums.compute(content, file.size, None if file.checksums else digest.update)
    if not (found == file.checksums if file.checksums else digest.hexdigest() == file.sha256):
        raise MismatchError
    if not file.checksums:
        _set_checksums(store, file, found)
    return found


@contextmanager
def _reporting_damage(store: Store, file: File) -> Iterator[None]:
    try:
        yield
    except (MismatchError, OSError) as error:
        if (
            isinstance(error, OSError)
            and not isinstance(error, FileNotFoundError)
            and error.errno != errno.EIO
        ):
            raise
        state = "missing" if isinstance(error, FileNotFoundError) else "damaged"
        if file.role == Role.CACHE:
            logger.warning("The cached blob %s is %s, and will be made again", file.name, state)
            with store.database.writing() as session:
                files.release(session, File.name == file.name)
            raise CacheLostError("A cached file was lost. Ask again, and it is made again.", 1) from error
        logger.error("The blob %s is %s", file.name, state)
        if file.checksums:  # without them, the next reader verifies all of it before using any
            _set_checksums(store, file, None)
        raise DyetraceError(f"The blob {file.name} is {state}. Restore it from a backup.") from error


def _set_checksums(store: Store, file: File, value: bytes | None) -> None:
    with store.database.writing() as session:
        session.execute(update(File).filter_by(name=file.name).values(checksums=value))
    file.checksums = value
