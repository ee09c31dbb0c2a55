"""What every route is handed: the store, the caller, and a way to see a job through."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Form, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from dyetrace.errors import UnusableInputError
from dyetrace.services import access, jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Status, Worked

USUAL_WAIT_SECONDS = 30
LONGEST_WAIT_SECONDS = 3600
POLL_SECONDS = (0.004, 0.25)
POLL_SHARE = 0.1  # of the time waited so far, so that polling adds at most that much to any job

Resource = TypeVar("Resource", bound=Worked)


@dataclass(frozen=True)
class Context:
    store: Store
    caller: access.Caller
    request: Request
    response: Response


async def _context(request: Request, response: Response) -> Context:
    return Context(request.app.state.store, request.state.caller, request, response)


async def _preferred_wait(
    prefer: Annotated[
        list[str] | None, Header(description="`wait=N` or `respond-async`, to change how long the call waits")
    ] = None,
) -> int | None:
    preferences = ",".join(prefer or ()).lower()
    if wait := re.search(r'\bwait\s*=\s*"?([0-9]{1,9})', preferences):
        return min(int(wait[1]), LONGEST_WAIT_SECONDS)
    return 0 if "respond-async" in preferences else None


Call = Annotated[Context, Depends(_context)]
Wait = Annotated[int | None, Depends(_preferred_wait)]
Multipart = Form(media_type="multipart/form-data")
After = Annotated[str, Query(description="The `next` of the page before")]
Limit = Annotated[int, Query(ge=1, le=1000)]


def accepted_as(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": model, "description": "Not finished yet: poll `Location`"}}


async def worked(call: Context, resource: Resource, seconds: float) -> Resource:
    """Send the resource's job to a runner, and give the resource as it is once finished or out of time."""
    if resource.job.status in FINISHED:
        return resource
    await run_in_threadpool(call.request.app.state.send, resource.job_id)
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        if call.request.app.state.is_stopping() or await call.request.is_disconnected():
            break
        await asyncio.sleep(min(max(POLL_SHARE * waited, POLL_SECONDS[0]), POLL_SECONDS[1]))
        if await run_in_threadpool(jobs.is_finished, call.store, resource.job_id):
            break
    if not seconds:
        return resource
    return await run_in_threadpool(access.find, call.store, call.caller, type(resource), resource.id)


async def created(call: Context, submit: Callable[[], Resource], wait: int | None) -> Resource:
    """Answer an upload: 201 if done, 202 if not yet, and for a refused file its error, with nothing kept."""
    if call.request.query_params:
        raise UnusableInputError("Options go in the form, not in the URL; with curl, `-F NAME=VALUE`.")
    if len((await call.request.form()).getlist("file")) > 1:
        raise UnusableInputError("The form holds several files. Send one in each call.")
    resource = await worked(
        call, await run_in_threadpool(submit), USUAL_WAIT_SECONDS if wait is None else wait
    )
    if resource.job.error_status:
        await run_in_threadpool(jobs.forget, call.store, resource.job_id)
        raise HTTPException(resource.job.error_status, resource.job.error)
    call.response.status_code = 201 if resource.job.status == Status.DONE else 202
    call.response.headers["Location"] = f"{call.request.url.path}/{resource.id}"
    return resource
