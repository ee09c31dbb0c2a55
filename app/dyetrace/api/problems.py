"""Errors as application/problem+json (RFC 9457)."""

import errno
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.exceptions import HTTPException

from dyetrace.errors import DyetraceError, FaultyRowsError, PassingError

MEDIA_TYPE = "application/problem+json"
FAULTS_SHOWN = 5
RETRY_LATER = {"Retry-After": "5"}
DISK_FULL = "The service's disk is full, and nothing of this request was kept. Try again later."
REMEDIES = {
    "file": "Send the media as a multipart upload; with curl, `-F file=@PATH`",
}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(description="The cause, and what to do about it", examples=["The file is empty."])
    errors: list[dict[str, Any]] | None = Field(
        None, description="For a table: each faulty `row` and its `detail`"
    )


_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}  # which `openapi` adds
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused", "content": _CONTENT},
    "5XX": {"description": "The service failed, or is unavailable for now", "content": _CONTENT},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> JSONResponse:
    # The detail may quote half a surrogate pair from the request.
    printable = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable, **more)
    return JSONResponse(body.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(DyetraceError)
    async def refused(request: Request, error: DyetraceError) -> JSONResponse:
        if isinstance(error, FaultyRowsError):
            return problem(
                error.status, str(error), errors=[{"row": row, "detail": why} for row, why in error.faults]
            )
        later = {"Retry-After": str(error.retry_seconds)} if isinstance(error, PassingError) else None
        return problem(error.status, str(error), later)

    @app.exception_handler(HTTPException)
    async def unserved(request: Request, error: HTTPException) -> JSONResponse:
        detail = error.detail
        if error.status_code == HTTPStatus.ACCEPTED:
            return JSONResponse({"status": detail}, error.status_code, error.headers)
        if isinstance(error.__cause__, OSError):
            return await disk_failed(request, error.__cause__)
        if detail in (HTTPStatus.NOT_FOUND.phrase, HTTPStatus.METHOD_NOT_ALLOWED.phrase):
            detail = f"There is no such {request.method} route. /docs lists the routes."
        elif isinstance(error.__cause__, UnicodeDecodeError):
            detail = "The body is not in UTF-8. Save or send it as UTF-8."
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, " ".join(_described(fault) for fault in error.errors()[:FAULTS_SHOWN]))

    @app.exception_handler(OperationalError)
    @app.exception_handler(TimeoutError)
    async def database_failed(request: Request, error: Exception) -> JSONResponse:
        logger.error("The database failed: %s", error)
        return problem(503, "The database does not answer, or is full. Try again later.", RETRY_LATER)

    @app.exception_handler(OSError)
    async def disk_failed(request: Request, error: OSError) -> JSONResponse:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
        return problem(503, DISK_FULL, RETRY_LATER)


def _described(fault: Mapping[str, Any]) -> str:
    where = ".".join(map(str, fault["loc"][1:]))
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {where}."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {where!r}. /docs lists the fields."
    if not where:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    return f"{where}: {REMEDIES.get(where, fault['msg'])}."
