"""The response that carries a file, or the range of it that was asked for."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import anyio
from fastapi import HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from dyetrace.api import waiting
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.renders import NotReadyError

ONE_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", re.IGNORECASE)
LONGEST_STALL_SECONDS = 600  # that a download under way waits for its next piece
NEVER_CACHED = {"Cache-Control": "private, no-store"}  # a cache must never hand one person's copy to another
AS_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {202: {"description": "Not made yet. Only with `Prefer`"}},
}


async def download(
    request: Request,
    delivery: Delivery,
    begin: Callable[[range], None] = lambda part: None,
    end: Callable[[range, int], None] | None = None,
    *,
    disposition: str = "attachment",
) -> Response:
    """``begin`` is called with the range before any byte goes out, and may refuse. A HEAD does not call it.

    ``end`` is then called once with the number of bytes sent: just before the last, or when it breaks off.
    """
    name = delivery.filename
    plain_name = re.sub("[^ -~]|%", "_", name)
    headers = NEVER_CACHED | {
        "ETag": f'"{delivery.etag}"',
        "Accept-Ranges": "bytes" if delivery.can_resume else "none",
        "Content-Disposition": f"{disposition}; filename=\"{plain_name}\"; filename*=utf-8''{quote(name)}",
        "X-Accel-Buffering": "no",  # or nginx would take the whole file at once, whatever its client takes
    }
    part, status = range(delivery.size), 200
    is_same = delivery.can_resume and request.headers.get("if-range", headers["ETag"]) == headers["ETag"]
    if is_same and (asked := requested_range(request.headers.get("range", ""), delivery.size)):
        part, status = asked, 206
        headers["Content-Range"] = f"bytes {part.start}-{part[-1]}/{delivery.size}"
    headers["Content-Length"] = str(len(part))
    if request.method == "HEAD":
        return Response(None, status, headers, delivery.content_type)
    chunks = delivery.chunks(part.start, part.stop)
    first = await run_in_threadpool(next, chunks, b"")  # while an error can still be the answer
    await run_in_threadpool(begin, part)
    return _Stream(request, delivery, part, first, chunks, end, status, headers)


def not_made_yet() -> Response:
    """The answer to a HEAD for a file that a GET would have to make. Its length and tag are not known."""
    response = Response(None, headers=NEVER_CACHED)
    del response.headers["content-length"]
    return response


def requested_range(header: str, size: int) -> range | None:
    """The bytes that a `Range` header names. None, for the whole file, if it is malformed or has several."""
    if not (asked := ONE_RANGE.fullmatch(header.strip())):
        return None
    first, last, tail = asked.groups()
    if last and int(last) < int(first):
        return None
    start = max(0, size - int(tail)) if tail else int(first)
    if not (part := range(start, min(size, int(last) + 1) if last else size)):
        detail = f"The Range header names no part of the file's {size} bytes."
        raise HTTPException(416, detail, {"Content-Range": f"bytes */{size}"})
    return part


class _Stream(Response):
    """Sends a range, and waits wherever its next bytes are still being rendered."""

    def __init__(
        self,
        request: Request,
        delivery: Delivery,
        part: range,
        first: bytes,
        rest: Iterator[bytes],
        end: Callable[[range, int], None] | None,
        status: int,
        headers: dict[str, str],
    ) -> None:
        super().__init__(None, status, headers, delivery.content_type)
        self._request, self._delivery, self._part, self._end = request, delivery, part, end
        self._chunk, self._rest, self._sent = first, rest, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def stop_when_client_leaves() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_when_client_leaves)
                try:
                    await self._send_all(send)
                except NotReadyError:
                    if not await self._request.is_disconnected():  # leaving ends the wait, and is no fault
                        raise
                tasks.cancel_scope.cancel()
        finally:
            await self._report(self._sent)

    async def _send_all(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        while self._sent + len(self._chunk) < len(self._part):
            await send({"type": "http.response.body", "body": self._chunk, "more_body": True})
            self._sent += len(self._chunk)
            self._chunk = await self._next_chunk()
        await anyio.lowlevel.checkpoint()  # ends here if the client has left
        await self._report(len(self._part))  # so that no file goes out whole without being logged
        await send({"type": "http.response.body", "body": self._chunk})

    async def _next_chunk(self) -> bytes:
        deadline = time.monotonic() + LONGEST_STALL_SECONDS
        while True:
            try:
                return await run_in_threadpool(next, self._rest)
            except NotReadyError as pending:
                await waiting.for_renders(self._request, pending, deadline)
                self._rest = self._delivery.chunks(self._part.start + self._sent, self._part.stop)

    async def _report(self, sent: int) -> None:
        end, self._end = self._end, None
        if end:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(end, self._part, sent)
