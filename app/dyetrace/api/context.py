"""What every route is handed: the store, the caller, and a way to see a job through."""

import hashlib
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import Depends, Form, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from dyetrace.api.schemas import Time
from dyetrace.api.waiting import LONGEST_WAIT_SECONDS, advanced
from dyetrace.errors import UnavailableError, UnusableInputError
from dyetrace.services import access, files
from dyetrace.services.jobs import jobs
from dyetrace.services.jobs.jobs import Resource
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Job, Status

USUAL_WAIT_SECONDS = 30
FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")


@dataclass(frozen=True)
class Context:
    store: Store
    caller: access.Caller
    request: Request
    response: Response


async def _context(request: Request, response: Response) -> Context:
    return Context(request.app.state.store, request.state.caller, request, response)


Call = Annotated[Context, Depends(_context)]


async def _posting_context(
    call: Call,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="Your name for this request. Sent again, it creates nothing new"),
    ] = None,
) -> Context:
    request = call.request
    if request.query_params:
        raise UnusableInputError(
            "Options go in the form or the JSON, not in the URL; with curl, `-F NAME=VALUE`."
        )
    if not idempotency_key:
        return call
    body: object
    if request.headers.get("content-type", "").lower().startswith(FORMS):  # whose raw bytes differ each time
        fields = (await request.form()).multi_items()
        body = sorted([(name, await run_in_threadpool(_digest, value)) for name, value in fields])
    else:
        body = await request.body()
    named = access.NamedRequest(
        idempotency_key, hashlib.sha256(repr((request.url.path, body)).encode()).digest()
    )
    return replace(call, caller=replace(call.caller, request=named))


def _digest(value: UploadFile | str) -> str:
    if isinstance(value, str):
        return value
    digest = files.digest(value.file)
    value.file.seek(0)
    return digest


async def _preferred_wait(
    request: Request,
    prefer: Annotated[
        str | None, Header(description="`wait=N` or `respond-async`, to change how long the call waits")
    ] = None,
) -> int | None:
    preferences = ",".join(request.headers.getlist("prefer")).lower()  # ``prefer`` has only the first line
    if wait := re.search(r'\bwait\s*=\s*"?([0-9]{1,9})', preferences):
        return min(int(wait[1]), LONGEST_WAIT_SECONDS)
    return 0 if "respond-async" in preferences else None


Limit = Annotated[int, Query(ge=1, le=1000)]
Order = Literal["oldest", "newest"]


async def _paging(
    after: Annotated[str, Query(description="The `next` of the page before")] = "",
    limit: Limit = 100,
    order: Order = "oldest",
    since: Annotated[Time | None, Query(description="Only what was created at or after this time")] = None,
    until: Annotated[Time | None, Query(description="Only what was created before this time")] = None,
) -> access.Paging:
    return access.Paging(after, limit, order == "newest", since, until)


Post = Annotated[Context, Depends(_posting_context)]
Wait = Annotated[int | None, Depends(_preferred_wait)]
Paged = Annotated[access.Paging, Depends(_paging)]
Multipart = Form(media_type="multipart/form-data")


def accepted_as(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": model, "description": "Not finished yet: poll `Location`"}}


async def worked(call: Context, resource: Resource, seconds: float) -> Resource:
    """Send the resource's job to a runner, and give the resource as it is once finished or out of time."""
    if not resource.is_awaited:
        return resource
    deadline = time.monotonic() + seconds
    await run_in_threadpool(call.request.app.state.runner.send, resource.job_id, resource.job.is_urgent)
    job: Job | None = resource.job
    with suppress(TimeoutError):
        while job and job.status not in FINISHED:
            job = await advanced(call.request, job, deadline)
    return await run_in_threadpool(access.find, call.store, call.caller, type(resource), resource.id)


async def produced(call: Context, resource: Resource, wait: int | None) -> Resource:
    """The resource once its file is there. A plain download waits, since it would save a 202 as the file."""
    resource = await worked(call, resource, LONGEST_WAIT_SECONDS if wait is None else wait)
    if resource.job.error_status:
        raise HTTPException(resource.job.error_status, resource.job.error)
    if not resource.is_awaited:
        return resource
    if wait is None:
        raise UnavailableError("The file is still being made. Ask again later.")
    raise HTTPException(202, resource.job.status, {"Retry-After": "5"})


async def created(call: Context, submit: Callable[[], Resource], wait: int | None) -> Resource:
    """Answer an upload: 201 if done, 202 if not yet, and for a refused file its error, with nothing kept."""
    resource = await worked(
        call, await run_in_threadpool(submit), USUAL_WAIT_SECONDS if wait is None else wait
    )
    if resource.job.error_status:
        await run_in_threadpool(jobs.forget, call.store, resource.job_id)
        raise HTTPException(resource.job.error_status, resource.job.error)
    call.response.status_code = 201 if resource.job.status == Status.DONE else 202
    call.response.headers["Location"] = f"{call.request.url.path}/{resource.id}"
    return resource


async def _one_file(request: Request) -> None:
    if len((await request.form()).getlist("file")) > 1:
        raise UnusableInputError("The form holds several files. Send one in each call.")


ONE_FILE = [Depends(_one_file)]
