"""Blobs in an S3 bucket."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from dyetrace.errors import UnavailableError
from dyetrace.settings import Settings

READ_BYTES = 2**22
RETRY_SECONDS = 3  # beyond this a job is put off, and a call is told to come back


class BucketBlobs:
    def __init__(self, settings: Settings) -> None:
        assert settings.s3_url
        assert settings.s3_secret_access_key
        where: dict[str, Any] = {"endpoint": settings.s3_endpoint} if settings.s3_endpoint else {}
        # The keys are always given: without them obstore would ask the network for the instance's.
        self._store = S3Store.from_url(
            settings.s3_url,
            access_key_id=str(settings.s3_access_key_id),
            secret_access_key=settings.s3_secret_access_key.get_secret_value(),
            region=settings.s3_region,
            client_options={"allow_http": True, "timeout": timedelta(minutes=5)},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=RETRY_SECONDS)},
            **where,
        )

    def put(self, name: str, file: Path) -> None:
        with _reaching():
            self._store.put(name, file, max_concurrency=2)

    def open(self, name: str) -> BinaryIO:
        return io.BufferedReader(_Object(self._store, name), READ_BYTES)

    def fetch(self, name: str, scratch: Path) -> Path:
        file = scratch / name.replace("/", "-")
        if not file.exists():
            with self.open(name) as content, file.open("wb") as copy:
                shutil.copyfileobj(content, copy, READ_BYTES)
        return file

    def remove(self, name: str) -> None:
        with _reaching():
            self._store.delete(name)

    def exists(self, name: str) -> bool:
        try:
            return not _Object(self._store, name).closed
        except FileNotFoundError:
            return False

    def names(self) -> Iterator[str]:
        with _reaching():
            yield from (found["path"] for batch in self._store.list() for found in batch)

    def answers(self) -> bool:
        try:
            self._store.list_with_delimiter()
        except (BaseError, OSError):
            return False
        return True


class _Object(io.RawIOBase):
    """An object as a file that can be read from anywhere."""

    def __init__(self, store: S3Store, name: str) -> None:
        self._store, self._name, self._position = store, name, 0
        with _reaching():
            self._size = store.head(name)["size"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if length := max(0, min(len(buffer), self._size - self._position)):
            with _reaching():
                buffer[:length] = memoryview(
                    self._store.get_range(self._name, start=self._position, length=length)
                )
        self._position += length
        return length


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise UnavailableError("The blob store does not answer. Try again later.") from error
