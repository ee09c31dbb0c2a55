"""Several files as one ZIP that is never stored. Its bytes are always the same, so a download can resume."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import RawIOBase
from typing import Any
from zipfile import ZipFile, ZipInfo

from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.files import CHUNK_BYTES

READABLE = 0o100644 << 16  # as Unix keeps a file's mode in a ZIP
ZEROS = memoryview(bytes(CHUNK_BYTES))


def zipped(stem: str, files: Sequence[Delivery]) -> Delivery:
    # The files are not compressed, so the size depends on theirs alone, and zeros can stand in for them.
    size = sum(map(len, _written(files, _zeros)))
    etag = hashlib.sha256(repr([(file.filename, file.etag) for file in files]).encode()).hexdigest()
    return Delivery(stem, ".zip", "application/zip", size, etag, partial(_between, files))


def _between(files: Sequence[Delivery], start: int, stop: int) -> Iterator[bytes]:
    """What comes before ``start`` is read too, since the directory at the end holds its checksums."""
    position = 0
    for chunk in _written(files, Delivery.whole):
        yield chunk[max(0, start - position) : stop - position]
        if (position := position + len(chunk)) >= stop:
            return


def _written(files: Sequence[Delivery], content: Callable[[Delivery], Iterable[Any]]) -> Iterator[bytes]:
    with ZipFile(pipe := _Pipe(), "w") as archive:
        for file in files:
            entry = ZipInfo(file.filename)
            entry.file_size, entry.external_attr = file.size, READABLE
            with archive.open(entry, "w") as member:
                for chunk in content(file):
                    member.write(chunk)
                    yield from pipe.drained()
    yield from pipe.drained()


def _zeros(file: Delivery) -> Iterator[memoryview]:
    return (ZEROS[: file.size - position] for position in range(0, file.size, CHUNK_BYTES))


class _Pipe(RawIOBase):
    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self._chunks.append(chunk)
        return len(chunk)

    def drained(self) -> list[bytes]:
        chunks, self._chunks = self._chunks, []
        return chunks
