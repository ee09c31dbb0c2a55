"""Issuing copies, and fetching their files."""

from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field, computed_field
from starlette.concurrency import run_in_threadpool

from dyetrace.api import waiting
from dyetrace.api.context import Call, Context, Paged, Post, Wait
from dyetrace.api.download import AS_FILE, download, not_made_yet
from dyetrace.api.filters import Person, Search
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import AssetId, CopyId, LeftOut, Page, RecipientName, Recipients, TypedList
from dyetrace.errors import UnusableInputError
from dyetrace.services.delivery import copies, deliveries
from dyetrace.services.delivery.renders import NotReadyError, Renderer
from dyetrace.services.people import rosters
from dyetrace.store.tables import Scope

router = guarded("copies", Scope.DISTRIBUTE)
ROUTERS = (router,)


class Order(BaseModel, extra="forbid"):
    recipients: Recipients | None = Field(
        None, description="Any strings. All spellings of one mail address are one recipient"
    )
    text: TypedList = None


class Copy(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: CopyId
    asset_id: AssetId
    asset_title: str | None = Field(examples=["Night Drive"])
    recipient: RecipientName
    recipient_id: str = Field(examples=["rcp_0657d1f4107b52e03a9c41d8f27b65"])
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
    left_out: list[LeftOut] = Field(description="Of those in `text`", examples=[[]])


@router.post("/assets/{id}/copies", status_code=201)
def issue_copies(call: Post, id: str, order: Order) -> Issued:
    """Give each recipient a codeword of their own. Asking again gives the same copies."""
    if order.text and order.recipients is None:
        by_name, left_out = copies.issue_to_list(call.store, call.caller, id, rosters.typed(order.text))
        issued = list(by_name.values())
    elif order.recipients is not None and not order.text:
        issued, left_out = copies.issue(call.store, call.caller, id, order.recipients), {}
    else:
        raise UnusableInputError("Give either `recipients` or `text`.")
    return Issued(items=[Copy.model_validate(copy) for copy in issued], left_out=LeftOut.each_of(left_out))


@router.get("/assets/{id}/copies")
def list_copies_of_asset(
    call: Call, id: str, paging: Paged, person: Person, search: Search = None
) -> Page[Copy]:
    return list_copies(call, paging, person, id, search)


@router.get("/copies")
def list_copies(
    call: Call, paging: Paged, person: Person, asset_id: str | None = None, search: Search = None
) -> Page[Copy]:
    """`search` looks in the recipient's name and details, and in the asset's title and file name."""
    issued = copies.listed(call.store, call.caller, paging, asset_id=asset_id, holders=person, search=search)
    return Page[Copy].of([Copy.model_validate(copy) for copy in issued], paging.limit)


@router.get("/copies/{id}")
def get_copy(call: Call, id: str) -> Copy:
    return Copy.model_validate(copies.find(call.store, call.caller, id))


@router.get("/copies/{id}/file", **AS_FILE)
async def fetch_copy(
    call: Call,
    wait: Wait,
    id: str,
    format: Annotated[str | None, Query(description="One of the asset's `formats`", examples=["mp3"])] = None,
) -> Response:
    """The copy's file. The call waits while it is rendered, and the fetch is logged with the key."""
    answer = partial(_file, call, id, format)
    if wait is None:
        return await waiting.patiently(call.request, answer)
    try:
        return await waiting.when_ready(call.request, answer, wait)
    except NotReadyError as pending:
        raise HTTPException(
            202, pending.jobs[0].status, {"Retry-After": str(pending.retry_seconds)}
        ) from None


async def _file(call: Context, copy_id: str, format: str | None) -> Response:
    renderer = Renderer(call.store, call.caller, call.request.app.state.runner.send)
    is_head = call.request.method == "HEAD"
    try:
        [file] = await run_in_threadpool(
            deliveries.of_copies, renderer, [(copy_id, format)], start_work=not is_head
        )
    except NotReadyError:
        if is_head:
            return not_made_yet()
        raise
    logged = partial(deliveries.log, call.store, call.caller, "copy.fetched", file, copy_id=copy_id)
    return await download(call.request, file, logged)
