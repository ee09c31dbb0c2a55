"""Checks the key and the size of every /v1 request. It is middleware, so that no body is read before that."""

from collections.abc import Collection

from pydantic import ByteSize
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dyetrace.api.problems import problem
from dyetrace.services.access import authenticate
from dyetrace.store.opening import Store

MAX_JSON_SIZE = ByteSize(4 * 2**20)  # JSON is parsed on the event loop, where an upload goes to the disk


class Gate:
    def __init__(self, app: ASGIApp, store: Store, upload_paths: Collection[str]) -> None:
        self._app, self._store, self._upload_paths = app, store, upload_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1"):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return await _unauthorised(
                "Send an API key as `Authorization: Bearer KEY`.", scope, receive, send
            )
        if not (caller := await run_in_threadpool(authenticate, self._store, key.strip())):
            return await _unauthorised("The API key is unknown or revoked.", scope, receive, send)
        scope.setdefault("state", {})["caller"] = caller

        is_multipart = headers.get("content-type", "").lower().startswith("multipart/form-data")
        is_upload = is_multipart and scope["path"] in self._upload_paths
        limit = self._store.settings.max_upload_size if is_upload else MAX_JSON_SIZE
        remedy = (
            "The operator can raise DYETRACE_MAX_UPLOAD_SIZE."
            if is_upload
            else "Send fewer recipients at once, and media as multipart."
        )
        too_large = HTTPException(413, f"The request is larger than {limit.human_readable()}. {remedy}")
        declared, received = int(headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared > limit:
                raise too_large
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        return await self._app(scope, receive_within_limit, send)


async def _unauthorised(detail: str, scope: Scope, receive: Receive, send: Send) -> None:
    await problem(401, detail, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
