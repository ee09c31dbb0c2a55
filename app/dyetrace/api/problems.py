"""Errors as application/problem+json (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from dyetrace.errors import DyetraceError

MEDIA_TYPE = "application/problem+json"
FAULTS_SHOWN = 5
REMEDIES = {
    "file": "Send the media as a multipart upload; with curl, `-F file=@PATH`",
    "asset_id": "Say which asset leaked. GET /v1/assets lists the ids",
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(description="The cause, and what to do about it", examples=["The file is empty."])


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused", "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(DyetraceError)
    async def refused(request: Request, error: DyetraceError) -> JSONResponse:
        return problem(error.status, str(error))

    @app.exception_handler(HTTPException)
    async def unserved(request: Request, error: HTTPException) -> JSONResponse:
        detail = error.detail
        if error.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            detail = f"There is no such {request.method} route. /docs lists the routes."
        elif isinstance(error.__cause__, UnicodeDecodeError):
            detail = "The body is not in UTF-8. Save or send it as UTF-8."
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, " ".join(_described(fault) for fault in error.errors()[:FAULTS_SHOWN]))

    @app.exception_handler(Exception)
    async def broken(request: Request, error: Exception) -> JSONResponse:
        return problem(500, "The service failed to answer. Its log says why.")


def _described(fault: Mapping[str, Any]) -> str:
    where = ".".join(map(str, fault["loc"][1:]))
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {where}."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {where!r}. /docs lists the fields."
    if not where:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    return f"{where}: {REMEDIES.get(where, fault['msg'])}."
