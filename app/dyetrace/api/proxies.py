"""Tells the routes the scheme and path prefix under which a reverse proxy serves them."""

import re
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

PLAIN_PATH = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)
OWN_PREFIXES = ("/v1", "/l", "/console", "/docs")  # routes begin with these too, so a proxy must strip them


class BehindProxy:
    """The prefix is ``X-Forwarded-Prefix``, or else the path of the public URL.

    The headers are taken from any peer, as ``Host`` is: in a container the proxy's address is not known, and
    they shape only the addresses in the sender's own answer. A request may come with or without the prefix,
    so the proxy need not strip it, and a caller who bypasses the proxy can follow ``Location`` too.
    """

    def __init__(self, app: ASGIApp, public_url: str | None) -> None:
        self._app, self._prefix = app, urlsplit(public_url or "").path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if headers.get("x-forwarded-proto", "").lower().startswith("https"):
                scope["scheme"] = "https"
            forwarded = headers.get("x-forwarded-prefix", "").rstrip("/")
            scope["root_path"] = prefix = forwarded if PLAIN_PATH.fullmatch(forwarded) else self._prefix
            path, decoded = scope["path"], unquote(prefix)
            if prefix not in OWN_PREFIXES and path.startswith(f"{decoded}/"):
                path = path.removeprefix(decoded)
            scope["path"] = prefix + path  # the prefix stays percent-encoded, since it goes into headers
        await self._app(scope, receive, send)
