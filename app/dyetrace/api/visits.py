"""/l/TOKEN: what a recipient sees and fetches. The token is all the proof that is asked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from starlette.concurrency import run_in_threadpool

from dyetrace.api import problems
from dyetrace.api.context import Context, worked
from dyetrace.api.copies import rendered
from dyetrace.api.download import download
from dyetrace.errors import DyetraceError, NotFoundError, UnavailableError
from dyetrace.services.delivery import archives, deliveries, visits
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.visits import ARCHIVE, Item

PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "private, no-store",
}

router = APIRouter(prefix="/l", tags=["links"], responses=problems.DOCUMENTED)
ROUTERS = (router,)
_page = Environment(loader=PackageLoader("dyetrace.api"), autoescape=True).get_template("link.html")


@router.get("/{token}", response_class=HTMLResponse)
def show_link(request: Request, token: str) -> Response:
    """A page that offers the recipient's files, and tells them that each is marked for them."""
    try:
        visit = visits.begin(request.app.state.store, token)
    except DyetraceError as refusal:
        return _refused(request, refusal)
    return HTMLResponse(_page.render(visit=visit, token=token, archive=ARCHIVE), headers=PAGE_HEADERS)


@router.get("/{token}/{item}", response_class=Response)
async def fetch_by_link(request: Request, response: Response, token: str, item: str) -> Response:
    """One copy by its id, or all of them as `zip`. Neither a HEAD nor resuming counts as a download."""
    store = request.app.state.store
    try:
        visit = await run_in_threadpool(visits.begin, store, token)
        if not (wanted := [each for each in visit.items if item in (each.copy_id, ARCHIVE)]):
            raise NotFoundError("This link has no such file.")
        files = await _files(Context(store, visit.caller, request, response), wanted)
        file = (
            await run_in_threadpool(archives.zipped, visit.title or "files", files)
            if item == ARCHIVE
            else files[0]
        )
        charge = partial(visits.charge, store, visit, item, [each.copy_id for each in wanted], file)
        return await download(request, file, charge, partial(visits.refund, store, visit, item))
    except DyetraceError as refusal:
        return _refused(request, refusal)


async def _files(call: Context, items: Sequence[Item]) -> list[Delivery]:
    for item in items[1:]:  # so that the workers render them side by side
        found = await run_in_threadpool(
            deliveries.request, call.store, call.caller, item.copy_id, item.format
        )
        if not isinstance(found, Delivery):
            await worked(call, found, 0)
    return [replace(await _file(call, item), stem=item.title) for item in items]


async def _file(call: Context, item: Item) -> Delivery:
    """A format that turns out to lose the mark gives way to the master's own."""
    for format in (item.format, None):
        with suppress(HTTPException):
            return await rendered(call, item.copy_id, format)
    raise UnavailableError("This file cannot be made at present. Try again later, or tell the link's sender.")


def _refused(request: Request, refusal: DyetraceError) -> Response:
    """A person gets a page, and a program the usual problem."""
    if "text/html" not in request.headers.get("accept", ""):
        raise refusal
    return HTMLResponse(_page.render(refusal=refusal), refusal.status, PAGE_HEADERS)
