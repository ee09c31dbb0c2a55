"""/l/TOKEN: what a recipient sees, plays and fetches. The token is the only credential."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from dyetrace.api import pages, problems, waiting
from dyetrace.api.download import download, not_made_yet
from dyetrace.errors import DyetraceError, NotFoundError
from dyetrace.services.delivery import confirmations, plays, visits, windows
from dyetrace.services.delivery.activity import Visitor
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.renders import NotReadyError
from dyetrace.store.tables import Action

# A browser is soon shown a page. Each time that page reloads, it stays in view while the request waits.
FIRST_PAGE_WAIT_SECONDS, LATER_PAGE_WAIT_SECONDS = 3, 20

# An archive's look-up queries for each member. A crowd of them must not take all threads from other calls.
_archive_turns = anyio.Semaphore(2)

router = APIRouter(prefix="/l", tags=["links"], responses=problems.DOCUMENTED)
ROUTERS = (router,)


@router.get("/{token}", response_class=HTMLResponse)
def show_link(request: Request, token: str) -> Response:
    """A page that plays and offers the recipient's copies. Loading it spends and confirms nothing."""
    try:
        return pages.of_visit(visits.begin(request.app.state.store, token), token)
    except DyetraceError as refusal:
        if not _shows_pages(request):
            raise
        return pages.of_refusal(refusal)


@router.post("/{token}/confirmations/{notice_sha256}", status_code=204)
def confirm_notice(request: Request, token: str, notice_sha256: str) -> None:
    """What the page sends when its reader accepts the campaign's notice."""
    confirmations.confirm(request.app.state.store, token, notice_sha256, _visitor(request))


@router.get("/{token}/{item}", response_class=Response)
async def fetch_by_link(request: Request, token: str, item: str) -> Response:
    """One copy by its id, or all of them as `zip`. A HEAD, a retry and resuming count as no download."""
    answer = partial(_file, request, token, item)
    if not _shows_pages(request):
        return await waiting.patiently(request, answer)
    try:
        seconds = LATER_PAGE_WAIT_SECONDS if waiting.repeats(request) else FIRST_PAGE_WAIT_SECONDS
        return await waiting.when_ready(request, answer, seconds)
    except NotReadyError:
        return pages.waiting(token, item, waiting.next_query(request))
    except DyetraceError as refusal:
        return pages.of_refusal(refusal, token)


@router.get("/{token}/{copy_id}/stream", response_class=Response)
async def stream_by_link(request: Request, token: str, copy_id: str) -> Response:
    """The copy as the page plays or shows it. All its ranges together are one play, and no download."""
    return await waiting.patiently(request, partial(_stream, request, token, copy_id, Action.PLAY))


@router.get("/{token}/{copy_id}/preview", response_class=Response)
async def preview_by_link(request: Request, token: str, copy_id: str) -> Response:
    """The same, for a picture or a text that the page shows with no click. It is logged as a view."""
    return await waiting.patiently(request, partial(_stream, request, token, copy_id, Action.VIEW))


async def _file(request: Request, token: str, item: str) -> Response:
    state = request.app.state
    visit = await run_in_threadpool(visits.begin, state.store, token)
    formats = {each.copy_id: each.format for each in visit.chosen(item)}
    windows.require_any_left(state.store, visit.link, item, is_range="range" in request.headers)
    renderer = visit.renderer(state.runner.send)
    async with _archive_turns if item == visits.ARCHIVE else nullcontext():
        file = await _made(request, partial(visit.file, renderer, item))
    if not file:
        return not_made_yet()
    transfer = windows.Transfer(
        state.store, visit.link.id, item, formats, file, _visitor(request), "if-range" in request.headers
    )
    return await download(request, file, transfer.begin, transfer.end)


async def _stream(request: Request, token: str, copy_id: str, kind: Action) -> Response:
    state = request.app.state
    visit = await run_in_threadpool(visits.begin, state.store, token)
    item, renderer = visit.streamed(copy_id), visit.renderer(state.runner.send)
    if kind == Action.VIEW and item.medium == "audio":
        raise NotFoundError("A recording has no preview, only a stream.")
    if not (file := await _made(request, partial(visit.stream, renderer, item))):
        return not_made_yet()

    def begin(part: range) -> None:
        if plays.record(visit, item, kind, _visitor(request), file, part):
            visit.prepare_track_after(renderer, item)

    return await download(request, file, begin, disposition="inline")


async def _made(request: Request, find: Callable[..., Delivery]) -> Delivery | None:
    """A HEAD starts no render, and gets None in place of `NotReadyError`."""
    if request.method != "HEAD":
        return await run_in_threadpool(find)
    with suppress(NotReadyError):
        return await run_in_threadpool(find, start_work=False)
    return None


def _visitor(request: Request) -> Visitor:
    """The server has already put the address that a trusted proxy forwards in place of the proxy's own."""
    host = request.client.host if request.client else ""
    return Visitor.of(request.app.state.store, host, request.headers.get("user-agent", ""))


def _shows_pages(request: Request) -> bool:
    """Whether a person will see the answer. Java's client asks for HTML too, and so does "Save link as"."""
    return (
        "text/html" in request.headers.get("accept", "")
        and request.headers.get("sec-fetch-dest", "document") in ("document", "iframe")
        and not request.headers.get("user-agent", "").startswith("Java/")
    )
