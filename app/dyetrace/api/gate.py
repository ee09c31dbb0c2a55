"""What every /v1 route checks before any of the body is read: the key, its scope, the size and the queue."""

from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import ByteSize
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from dyetrace.api import problems
from dyetrace.api.forms import FormRequest
from dyetrace.api.waiting import REPEATS
from dyetrace.core.names import showable
from dyetrace.errors import ForbiddenError, UnusableInputError
from dyetrace.services.admin import keys
from dyetrace.services.files import CHUNK_BYTES
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import Scope

MAX_JSON_SIZE = ByteSize(4 * 2**20)  # JSON is parsed on the event loop, where an upload goes to the disk


def guarded(tag: str, *scopes: Scope, prefix: str = "/v1") -> APIRouter:
    """A router for keys that have any of these scopes."""
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=type("Guarded", (_Guarded,), {"scopes": frozenset(scopes)}),
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # only so that the docs show it
        responses=problems.DOCUMENTED,
    )


class _Guarded(APIRoute):
    scopes: ClassVar[frozenset[Scope]]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["openapi_extra"] = {"x-scopes": sorted(self.scopes)}
        super().__init__(*arguments, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {
            field.alias
            for field in get_flat_params(self.dependant)
            if isinstance(field.field_info, params.Query)
        }

        async def checked(request: Request) -> Response:
            takes_form = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)
            is_upload = takes_form and request.headers.get("content-type", "").lower().startswith(
                "multipart/"
            )
            await run_in_threadpool(self._admit, request, is_upload)
            if request.method != "POST":  # which takes none, and says where its options go
                _require_known(request, known)
            return await handle(_limited(request, is_upload))

        return checked

    def _admit(self, request: Request, is_upload: bool) -> None:
        store: Store = request.app.state.store
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise _unauthorised("Send an API key as `Authorization: Bearer KEY`.")
        if not (caller := keys.authenticate(store, key.strip())):
            raise _unauthorised("The API key is unknown or revoked.")
        request.state.caller = caller
        if not self.scopes & caller.scopes:
            raise ForbiddenError(f"This call needs a key with the scope {' or '.join(sorted(self.scopes))}.")
        if is_upload:
            size = min(int(request.headers.get("content-length", 0)), store.settings.max_upload_size)
            jobs.require_room(store, caller, 2 * size)  # it is spooled, and then copied


def _require_known(request: Request, known: set[str]) -> None:
    """A misspelt filter would give the whole list, as if it were the answer."""
    if unknown := sorted(request.query_params.keys() - known - {REPEATS}):
        choice = f"It takes {', '.join(sorted(known))}." if known else "It takes none."
        raise UnusableInputError(f"This call has no parameter {showable(unknown[0])!r}. {choice}")


def _limited(request: Request, is_upload: bool) -> Request:
    limit = request.app.state.store.settings.max_upload_size if is_upload else MAX_JSON_SIZE
    remedy = (
        "The operator can raise DYETRACE_MAX_UPLOAD_SIZE."
        if is_upload
        else "Send fewer recipients at once, and media as multipart."
    )
    too_large = HTTPException(413, f"The request is larger than {limit.human_readable()}. {remedy}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0

    async def receive() -> Message:
        """Gathers the body in large parts, since each that is stored costs a trip to a thread."""
        nonlocal received
        parts, enough = [], received + CHUNK_BYTES
        while (message := await request.receive())["type"] == "http.request":
            parts.append(message.get("body", b""))
            if (received := received + len(parts[-1])) > limit:
                raise too_large
            if received >= enough or not message.get("more_body"):
                return {**message, "body": b"".join(parts)}
        return message

    return FormRequest(request.scope, receive)


def _unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
