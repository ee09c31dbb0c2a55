"""Serves the web console's files. They hold no data: the console calls the API as any client does."""

import mimetypes

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob: data:",  # fetched with the key, which an <img> cannot send
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, no string can ever become markup
    "trusted-types 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or a browser might mix the modules of two releases
}

router = APIRouter(include_in_schema=False)
ROUTERS = (router,)
_files = StaticFiles(packages=[("dyetrace", "console")])
mimetypes.add_type("text/javascript", ".js")  # some systems say text/plain, which browsers will not run


@router.api_route("/", methods=["GET", "HEAD"])
async def show_console(request: Request) -> Response:
    return await fetch_console_file(request, "index.html")


@router.get("/console/{name:path}")
async def fetch_console_file(request: Request, name: str) -> Response:
    response = await _files.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
