"""Blobs in an S3 bucket."""

import io
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, cast

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from dyetrace.errors import UnavailableError
from dyetrace.settings import Settings, hiding_variables

READ_AHEAD_BYTES = 2**22
RETRIES = 4
REQUEST_TIMEOUT = timedelta(minutes=5)  # enough for one part of an upload on a slow line
PROBE_TIMEOUT = timedelta(seconds=3)
PROBE = ".probe"  # the object that is written to learn whether writing is allowed
WRITE_PROBE_SECONDS = 60  # between such writes, since anyone may ask /readyz

logger = logging.getLogger(__name__)


class BucketBlobs:
    def __init__(self, settings: Settings) -> None:
        self._store = _connect(settings, REQUEST_TIMEOUT, RETRIES)
        self._probing = _connect(settings, PROBE_TIMEOUT, 1)
        self._writable_until = 0.0

    def put(self, name: str, file: Path) -> None:
        try:
            with _explaining("write"):
                self._store.put(name, file, max_concurrency=2)
        except UnavailableError:
            self._writable_until = 0
            raise

    def open(self, name: str) -> BinaryIO:
        return cast(BinaryIO, _Reader(self._store, name))

    def fetch(self, name: str, scratch: Path) -> Path:
        file = scratch / name.replace("/", "-")
        if not file.exists():
            with self.open(name) as content, (partial := file.with_suffix(".partial")).open("wb") as copy:
                shutil.copyfileobj(content, copy, READ_AHEAD_BYTES)
            partial.replace(file)
        return file

    def remove(self, name: str) -> None:
        with _explaining("delete"):
            self._store.delete(name)

    def exists(self, name: str) -> bool:
        try:
            with _explaining("read"):
                self._store.head(name)
        except FileNotFoundError:
            return False
        return True

    def names(self) -> Iterator[str]:
        with _explaining("list"):
            listed = (found["path"] for batch in self._store.list() for found in batch)
            yield from (name for name in listed if name != PROBE)

    def answers(self) -> bool:
        try:
            self._probing.list_with_delimiter()
        except (BaseError, OSError):
            return False
        return True

    def trouble(self) -> str | None:
        """Why new blobs cannot be stored, if they cannot."""
        try:
            with _explaining("list"):
                self._probing.list_with_delimiter()
            if time.monotonic() > self._writable_until:
                with _explaining("write"):
                    self._probing.put(PROBE, b"dyetrace")
                with _explaining("delete"):
                    self._probing.delete(PROBE)
                self._writable_until = time.monotonic() + WRITE_PROBE_SECONDS
        except UnavailableError as error:
            return str(error)
        return None


def _connect(settings: Settings, timeout: timedelta, retries: int) -> S3Store:
    # With no endpoint obstore would call Amazon, and with no keys the cloud's metadata service.
    assert settings.s3_url
    assert settings.s3_endpoint
    assert settings.s3_access_key_id
    assert settings.s3_secret_access_key
    client: Any = {"allow_http": settings.s3_endpoint.startswith("http://"), "timeout": timeout}
    if settings.ca_file:
        client["root_certificate"] = settings.ca_file.read_bytes()
    with hiding_variables("AWS_"):
        return S3Store.from_url(
            settings.s3_url,
            endpoint=settings.s3_endpoint,
            access_key_id=settings.s3_access_key_id,
            secret_access_key=settings.s3_secret_access_key.get_secret_value(),
            region=settings.s3_region,
            client_options=client,
            # retry_timeout runs from the first attempt's start, so a slow failure must fit within it.
            retry_config={"max_retries": retries, "retry_timeout": 2 * timeout},
        )


class _Reader(io.RawIOBase):
    """An object as a seekable file, read with range requests.

    It reads ahead by as much as has been read since the last seek. So a sequential read takes few
    requests, and a read after a seek fetches no spare bytes.
    """

    def __init__(self, store: S3Store, name: str) -> None:
        self._store, self._name = store, name
        self._position, self._read_since_seek, self._ahead = 0, 0, memoryview(b"")
        with _explaining("read"):
            self._size = store.head(name)["size"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position != self._position:
            self._position, self._read_since_seek, self._ahead = position, 0, memoryview(b"")
        return position

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self._size - self._position))
        filled = self._take(memoryview(buffer)[:wanted])
        if missing := wanted - filled:
            length = max(missing, min(self._read_since_seek, READ_AHEAD_BYTES, self._size - self._position))
            with _explaining("read"):
                fetched = self._store.get_range(self._name, start=self._position, length=length)
            self._ahead = memoryview(fetched)
            filled += self._take(memoryview(buffer)[filled:wanted])
        return filled

    def _take(self, target: memoryview) -> int:
        """Move bytes that were already fetched into ``target``, and return their number."""
        count = min(len(target), len(self._ahead))
        target[:count], self._ahead = self._ahead[:count], self._ahead[count:]
        self._position += count
        self._read_since_seek += count
        return count


@contextmanager
def _explaining(action: str) -> Iterator[None]:
    """The caller is told the kind of failure. The server's own words, with its address, go to the log."""
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        if isinstance(error, FileNotFoundError) and action == "read":
            raise
        logger.error("The bucket failed to %s: %s", action, error)
        raise UnavailableError(_cause(error, action)) from error


def _cause(error: Exception, action: str) -> str:
    # Of a listing or a multipart upload, obstore gives the status only in the text.
    if isinstance(error, PermissionDeniedError | UnauthenticatedError) or "403 Forbidden" in str(error):
        return (
            f"The blob store does not let dyetrace {action} (access denied). The operator should check"
            " DYETRACE_S3_ACCESS_KEY_ID, its secret and its permissions."
        )
    if "NoSuchBucket" in str(error):
        return "The blob store has no such bucket. The operator should check DYETRACE_S3_URL."
    if "InvalidCertificate" in str(error):
        return "The blob store's certificate is not trusted. The operator should check DYETRACE_CA_FILE."
    return "The blob store does not answer. Try again later."
