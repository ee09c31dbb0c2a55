"""How a request waits for a job. It holds no thread meanwhile, and makes no query."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from dyetrace.api.problems import problem
from dyetrace.errors import FAULT, DyetraceError
from dyetrace.services.delivery.renders import NotReadyError
from dyetrace.services.jobs import events, jobs
from dyetrace.store.tables import Job

LONGEST_WAIT_SECONDS = 3600
CHECK_SECONDS = 1.0  # between checks that the client is still there, and that the server is not stopping
MOST_PROXY_REPEATS = 8  # nginx gives up after ten internal redirects
REPEATS = "waited"  # the query parameter that counts how often a request was repeated


async def advanced(request: Request, job: Job, deadline: float) -> Job | None:
    """The job once it has advanced, or None if it was deleted. Raises `TimeoutError` at the deadline."""
    future = events.next_state(job)
    state = asyncio.wrap_future(future)  # never cancelled, since other requests share the future
    while not state.done():
        left = deadline - time.monotonic()
        if left <= 0 or request.app.state.is_stopping() or await request.is_disconnected():
            raise TimeoutError
        await asyncio.wait([state], timeout=min(left, CHECK_SECONDS))
    return state.result()


async def for_renders(request: Request, pending: NotReadyError, deadline: float) -> None:
    """Wait until it is worth asking again. Raises a render's error, or ``pending`` if time runs out."""
    for awaited in sorted(pending.jobs, key=lambda job: not job.error):
        try:
            job = awaited if awaited.error else await advanced(request, awaited, deadline)
        except TimeoutError:
            raise pending from None
        if job and job.error:
            await run_in_threadpool(
                jobs.forget, request.app.state.store, job.id
            )  # the next fetch tries again
            failure = DyetraceError(job.error)
            failure.status = job.error_status or FAULT
            raise failure


async def when_ready(request: Request, answer: Callable[[], Awaitable[Response]], seconds: float) -> Response:
    """Call ``answer`` until it raises no `NotReadyError`. That error gets through after ``seconds``."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await answer()
        except NotReadyError as pending:
            await for_renders(request, pending, deadline)


async def patiently(request: Request, answer: Callable[[], Awaitable[Response]]) -> Response:
    """`when_ready` for a plain download, whose client would save any other answer as the file.

    nginx ends a request that is silent for a minute. Before that, `X-Accel-Redirect` makes it repeat the
    request, which its client does not notice.
    """
    if not _is_from_nginx(request):
        return await when_ready(request, answer, LONGEST_WAIT_SECONDS)
    try:
        return await when_ready(request, answer, request.app.state.store.settings.proxy_wait_seconds)
    except NotReadyError as pending:
        if repeats(request) >= MOST_PROXY_REPEATS or request.app.state.is_stopping():
            raise
        again = {"X-Accel-Redirect": f"{quote(request.url.path, safe='/%')}?{next_query(request)}"}
        return problem(pending.status, str(pending), again | {"Retry-After": str(pending.retry_seconds)})


def repeats(request: Request) -> int:
    count = request.query_params.get(REPEATS, "")
    return int(count) if re.fullmatch("[0-9]{1,9}", count) else 0


def next_query(request: Request) -> str:
    """The query string with which to repeat a request that is still waiting."""
    return urlencode({**request.query_params, REPEATS: repeats(request) + 1})


def _is_from_nginx(request: Request) -> bool:
    """By default it asks in HTTP/1.0. The header is the usual way for a proxy to offer the feature."""
    offered = request.headers.get("x-sendfile-type", "").lower() == "x-accel-redirect"
    return offered or request.scope["http_version"] == "1.0"
