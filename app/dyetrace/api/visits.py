"""/l/TOKEN: what a recipient sees and fetches. The token is the only credential."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from starlette.concurrency import run_in_threadpool

from dyetrace.api import problems, waiting
from dyetrace.api.download import NEVER_CACHED, download, not_made_yet
from dyetrace.errors import FAULT, DyetraceError
from dyetrace.services.delivery import visits, windows
from dyetrace.services.delivery.renders import NotReadyError, Renderer
from dyetrace.services.delivery.visits import ARCHIVE

# A browser is soon shown a page. Each time that page reloads, it stays in view while the request waits.
FIRST_PAGE_WAIT_SECONDS, LATER_PAGE_WAIT_SECONDS = 3, 20
PAGE_HEADERS = NEVER_CACHED | {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
}

router = APIRouter(prefix="/l", tags=["links"], responses=problems.DOCUMENTED)
ROUTERS = (router,)
_page = Environment(loader=PackageLoader("dyetrace.api"), autoescape=True).get_template("link.html")


@router.get("/{token}", response_class=HTMLResponse)
def show_link(request: Request, token: str) -> Response:
    """A page that offers the recipient's files, and says that each is marked for them. It counts nothing."""
    try:
        visit = visits.begin(request.app.state.store, token)
    except DyetraceError as refusal:
        return _refused(request, refusal)
    return HTMLResponse(_page.render(visit=visit, token=token, archive=ARCHIVE), headers=PAGE_HEADERS)


@router.get("/{token}/{item}", response_class=Response)
async def fetch_by_link(request: Request, token: str, item: str) -> Response:
    """One copy by its id, or all of them as `zip`. A HEAD, a retry and resuming count as no download."""
    answer = partial(_file, request, token, item)
    try:
        if not _shows_pages(request):
            return await waiting.patiently(request, answer)
        try:
            seconds = LATER_PAGE_WAIT_SECONDS if waiting.repeats(request) else FIRST_PAGE_WAIT_SECONDS
            return await waiting.when_ready(request, answer, seconds)
        except NotReadyError:
            page = _page.render(is_waiting=True, is_archive=item == ARCHIVE, token=token)
            return HTMLResponse(
                page, 202, PAGE_HEADERS | {"Refresh": f"1; url=?{waiting.next_query(request)}"}
            )
    except DyetraceError as refusal:
        return _refused(request, refusal)


async def _file(request: Request, token: str, item: str) -> Response:
    state, is_head = request.app.state, request.method == "HEAD"
    visit = await run_in_threadpool(visits.begin, state.store, token)
    copy_ids = [each.copy_id for each in visit.chosen(item)]
    windows.require_any_left(state.store, visit.link, item, is_range="range" in request.headers)
    renderer = Renderer(state.store, visit.caller, state.runner.send)
    try:
        file = await run_in_threadpool(visit.file, renderer, item, start_work=not is_head)
    except NotReadyError:
        if is_head:
            return not_made_yet()
        raise
    transfer = windows.Transfer(
        state.store, visit.link.id, item, copy_ids, file, "if-range" in request.headers
    )
    return await download(request, file, transfer.begin, transfer.end)


def _shows_pages(request: Request) -> bool:
    """Whether a person will see the answer. Java's client asks for HTML too, and so does "Save link as"."""
    return (
        "text/html" in request.headers.get("accept", "")
        and request.headers.get("sec-fetch-dest", "document") in ("document", "iframe")
        and not request.headers.get("user-agent", "").startswith("Java/")
    )


def _refused(request: Request, refusal: DyetraceError) -> Response:
    """A person gets a page, and a program the usual problem."""
    if not _shows_pages(request):
        raise refusal
    is_closed = refusal.status in (403, 404, 410)
    page = _page.render(refusal=refusal, is_closed=is_closed, is_fault=refusal.status >= FAULT)
    return HTMLResponse(page, refusal.status, PAGE_HEADERS)
