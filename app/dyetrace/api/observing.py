"""Gives each request an id, logs it, and records its duration for the metrics."""

import logging
import time

import structlog
from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dyetrace.api.problems import problem
from dyetrace.store.tables import new_id

METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE")
PROBES = ("/healthz", "/readyz", "/metrics")
REQUEST_SECONDS = Histogram(
    "dyetrace_request_seconds",
    "How long this process took to answer",
    ["method", "route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 30),
)

logger = logging.getLogger(__name__)


class Observed:
    """Only the route's pattern is recorded, never the URL, which may hold a link's token or a name."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, started, status = new_id("req"), time.monotonic(), 0

        async def noted(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(
                    {"X-Request-Id": request_id, "X-Content-Type-Options": "nosniff"}
                )
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                if "\0" in scope["path"] or b"%00" in scope["query_string"]:  # PostgreSQL cannot store it
                    await problem(400, "The URL holds a NUL character.")(scope, receive, noted)
                else:
                    await self._app(scope, receive, noted)
            except Exception:
                logger.exception("The request failed")
                if not status:
                    await problem(500, f"The service failed to answer. Look for {request_id} in its log.")(
                        scope, receive, noted
                    )
            _record(scope, status, time.monotonic() - started)
        return None


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    if route not in PROBES or status != 200:
        key_id = getattr(scope.get("state", {}).get("caller"), "key_id", None)
        facts = {
            "method": method,
            "route": route,
            "status": status,
            "seconds": round(seconds, 3),
            "key_id": key_id,
        }
        logger.info("request", extra=facts)
