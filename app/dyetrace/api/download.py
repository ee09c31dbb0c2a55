"""The response that carries a file, or the range of it that was asked for."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any
from urllib.parse import quote

import anyio
from fastapi import HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from dyetrace.services.delivery.deliveries import Delivery

ONE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")
AS_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {202: {"description": "Not made yet. Only with `Prefer`"}},
}


async def download(
    request: Request,
    delivery: Delivery,
    starting: Callable[[range], None] = lambda part: None,
    broken_off: Callable[[int], None] = lambda unsent: None,
) -> Response:
    """``starting`` is called before any byte goes out, and may refuse. A HEAD does not call it."""
    name = delivery.filename
    plain_name = re.sub("[^ -~]|%", "_", name)
    headers = {
        "ETag": f'"{delivery.etag}"',
        "Accept-Ranges": "bytes" if delivery.can_resume else "none",
        "Cache-Control": "private, no-store",  # a cache must never hand one recipient's copy to another
        "Content-Disposition": f"attachment; filename=\"{plain_name}\"; filename*=utf-8''{quote(name)}",
    }
    part, status = range(delivery.size), 200
    is_same = delivery.can_resume and request.headers.get("if-range", headers["ETag"]) == headers["ETag"]
    if is_same and (asked := _range(request, part)):
        part, status = asked, 206
        headers["Content-Range"] = f"bytes {part.start}-{part[-1]}/{delivery.size}"
    headers["Content-Length"] = str(len(part))
    if request.method == "HEAD":
        return Response(None, status, headers, delivery.content_type)
    chunks = delivery.chunks(part.start, part.stop)
    first = await run_in_threadpool(
        next, chunks, b""
    )  # so that a lost file is an error, not a cut-off answer
    await run_in_threadpool(starting, part)
    return _Stream(first, chunks, broken_off, status, headers, delivery.content_type)


def _range(request: Request, whole: range) -> range | None:
    """Several ranges, or a malformed one, get the whole file, as RFC 9110 allows."""
    if not (asked := ONE_RANGE.fullmatch(request.headers.get("range", "").strip())):
        return None
    first, last, tail = asked.groups()
    part = (
        whole[max(0, len(whole) - int(tail)) :]
        if tail
        else whole[int(first) : int(last) + 1 if last else None]
    )
    if not part:
        detail = f"The Range header names no part of the file's {len(whole)} bytes."
        raise HTTPException(416, detail, {"Content-Range": f"bytes */{len(whole)}"})
    return part


class _Stream(StreamingResponse):
    def __init__(
        self,
        first: bytes,
        rest: Iterator[bytes],
        broken_off: Callable[[int], None],
        status: int,
        headers: dict[str, str],
        content_type: str,
    ) -> None:
        super().__init__(self._counted(first, rest), status, headers, content_type)
        self._unsent, self._broken_off = int(headers["Content-Length"]), broken_off

    async def _counted(self, chunk: bytes | None, rest: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk is not None:
            self._unsent -= len(chunk)
            yield chunk
            chunk = await run_in_threadpool(next, rest, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self._unsent:
                with anyio.CancelScope(shield=True):
                    await run_in_threadpool(self._broken_off, self._unsent)
