"""Parsing a multipart form whose files all share one temporary file.

Starlette gives each file a temporary file of its own, and a megabyte of memory. A leak of a thousand files
would exhaust both.
"""

import io
from contextlib import aclosing
from typing import IO, Any, cast

from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser


class FormRequest(Request):
    async def _get_form(self, **limits: Any) -> FormData:
        if self._form is None and self.headers.get("content-type", "").startswith("multipart/form-data"):
            try:
                async with aclosing(self.stream()) as stream:
                    self._form = await _Parser(self.headers, stream, **limits).parse()
            except MultiPartException as error:
                raise HTTPException(400, error.message) from None
        return await super()._get_form(**limits)


class _Parser(MultiPartParser):
    _spool: IO[bytes] | None = None

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            if self._spool:
                upload.file.close()
            self._spool = self._spool or upload.file
            upload.file = cast(io.BufferedRandom, _Section(self._spool))


class _Section(io.RawIOBase):
    """One upload's bytes in the spool. Sections are written in turn, and used by one thread at a time."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._start, self._size, self._position = spool, 0, 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._start = self._spool.seek(0, io.SEEK_END) - self._size
        self._size += (written := self._spool.write(data))
        return written

    def readinto(self, buffer: Any) -> int:
        self._spool.seek(self._start + self._position)
        data = self._spool.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def close(self) -> None:
        """A form closes all of its files at once, when the request ends."""
        self._spool.close()
        super().close()
