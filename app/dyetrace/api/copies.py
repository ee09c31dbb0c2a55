"""Issuing copies, and fetching their files."""

from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, computed_field
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import LONGEST_WAIT_SECONDS, After, Call, Limit, Wait, worked
from dyetrace.api.download import Download
from dyetrace.api.schemas import AssetId, CopyId, Page, RecipientName
from dyetrace.services import copies, deliveries
from dyetrace.store.tables import Status

MOST_RECIPIENTS_PER_CALL = 10_000
RETRY_LATER = {"Retry-After": "5"}

router = APIRouter(prefix="/v1", tags=["copies"])


def _nameable(name: str) -> str:
    if name.isspace() or "\0" in name:
        raise ValueError("a recipient cannot be blank or hold a NUL character")
    return name


class Order(BaseModel):
    recipients: list[Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_nameable)]] = Field(
        max_length=MOST_RECIPIENTS_PER_CALL,
        description="Any strings, compared exactly",
        examples=[["ana@example.com", "ben@example.com"]],
    )


class Copy(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: CopyId
    asset_id: AssetId
    recipient: RecipientName
    created_at: datetime
    codeword: str | None = Field(
        None, description="Only for a bare code", examples=["0110"], exclude_if=lambda word: word is None
    )

    @computed_field(examples=["/v1/copies/cpy_0657d1f4107b52e03a9c41d8f27b65/file"])  # type: ignore[prop-decorator]
    @property
    def file_url(self) -> str:
        return f"/v1/copies/{self.id}/file"


class Issued(BaseModel):
    items: list[Copy]


@router.post("/assets/{asset_id}/copies", status_code=201)
def issue_copies(call: Call, asset_id: str, order: Order) -> Issued:
    """Give each recipient a codeword of their own. Asking again gives the same copies."""
    issued = copies.issue(call.store, call.caller, asset_id, order.recipients)
    return Issued(items=[Copy.model_validate(copy) for copy in issued])


@router.get("/assets/{asset_id}/copies")
def list_copies(call: Call, asset_id: str, after: After = "", limit: Limit = 100) -> Page[Copy]:
    issued = copies.of_asset(call.store, call.caller, asset_id, after=after, limit=limit)
    return Page[Copy].of([Copy.model_validate(copy) for copy in issued], limit)


@router.get("/copies/{copy_id}")
def get_copy(call: Call, copy_id: str) -> Copy:
    return Copy.model_validate(copies.find(call.store, call.caller, copy_id))


@router.get(
    "/copies/{copy_id}/file",
    response_class=FileResponse,
    responses={202: {"description": "Still rendering. Only given to a call that set `Prefer`"}},
)
async def fetch_copy(
    call: Call,
    wait: Wait,
    copy_id: str,
    format: Annotated[str | None, Query(description="One of the asset's `formats`", examples=["mp3"])] = None,
) -> Response:
    """The copy's file. The call waits while it is rendered, and the fetch is logged with the key."""
    render = await run_in_threadpool(deliveries.request, call.store, call.caller, copy_id, format)
    render = await worked(call, render, LONGEST_WAIT_SECONDS if wait is None else wait)
    if render.job.error_status:
        raise HTTPException(render.job.error_status, render.job.error)
    if render.job.status != Status.DONE:
        if wait is None:  # a plain download would save a 202's body as if it were the file
            raise HTTPException(503, "The copy is still being rendered. Ask again later.", RETRY_LATER)
        return JSONResponse({"status": render.job.status}, 202, RETRY_LATER)
    log = partial(deliveries.log_fetch, call.store, call.caller, render, call.request.headers.get("range"))
    return Download(deliveries.locate(call.store, render), log)
