"""Tells the routes the scheme and path prefix under which a reverse proxy serves them."""

from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

OWN_PREFIXES = ("/v1", "/l", "/console", "/docs")  # routes begin with these too, so a proxy must strip them


class BehindProxy:
    """The prefix is the path of the public URL.

    A request may come with or without it, so the proxy need not strip it, and a caller who bypasses the proxy
    can follow ``Location`` too. ``X-Forwarded-Proto`` is taken from any peer, as ``Host`` is: in a container
    the proxy's address is not known, and the header shapes only the links in the sender's own answer.
    """

    def __init__(self, app: ASGIApp, public_url: str | None) -> None:
        self._app = app
        self._prefix = urlsplit(public_url or "").path.rstrip("/")  # percent-encoded, as headers need it

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if Headers(scope=scope).get("x-forwarded-proto", "").lower().startswith("https"):
                scope["scheme"] = "https"
            path, decoded = scope["path"], unquote(self._prefix)
            if decoded not in OWN_PREFIXES and path.startswith(f"{decoded}/"):
                path = path.removeprefix(decoded)
            scope["root_path"], scope["path"] = self._prefix, self._prefix + path
        await self._app(scope, receive, send)
