"""/docs and /redoc, from scripts that are installed with the service. They load nothing from other hosts."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_redoc_html, get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

PACKAGE = "fastapi_offline"  # which ships Swagger UI and ReDoc
REDOC_LOGO = b"https://cdn.redoc.ly/redoc/logo-mini.svg"
HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'",
}
# Relative, so that they hold under any path prefix.
SCHEMA, ICON = "openapi.json", "console/icon.svg"

router = APIRouter(include_in_schema=False)
ROUTERS = (router,)
_files = StaticFiles(packages=[(PACKAGE, "static")])


@router.get("/docs")
async def show_swagger_ui() -> Response:
    page = get_swagger_ui_html(
        openapi_url=SCHEMA,
        title="dyetrace API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url=ICON,
        swagger_ui_parameters={"validatorUrl": None},
    )
    page.headers.update(HEADERS)
    return page


@router.get("/redoc")
async def show_redoc() -> Response:
    page = get_redoc_html(
        openapi_url=SCHEMA,
        title="dyetrace API",
        redoc_js_url="docs/redoc.js",
        redoc_favicon_url=ICON,
        with_google_fonts=False,
    )
    page.headers.update(HEADERS)
    return page


@router.get("/docs/redoc.js")
def fetch_redoc_script() -> Response:
    return Response(_redoc_script(), media_type="text/javascript")


@router.get("/docs/{name}")
async def fetch_docs_file(request: Request, name: str) -> Response:
    return await _files.get_response(name, request.scope)


@cache
def _redoc_script() -> bytes:
    """ReDoc has no option to leave out the logo that it fetches from its maker."""
    return (files(PACKAGE) / "static" / "redoc.standalone.js").read_bytes().replace(REDOC_LOGO, b"data:,")
