"""/v1/traces: naming the recipients that a leak came from."""

from functools import partial
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import Call, Context, Multipart, Paged, Post, Wait, accepted_as, created
from dyetrace.api.filters import Person, Search
from dyetrace.api.gate import guarded
from dyetrace.api.resources import add_job_routes, in_status
from dyetrace.api.schemas import Page, Text, Work
from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, LOOSEST_BOUND, Decoder, Verdict
from dyetrace.errors import DyetraceError
from dyetrace.services.traces import findings, traces
from dyetrace.store import tables
from dyetrace.store.tables import Scope, Status
from dyetrace.tracing.result import ABRIDGED_LENGTH, Accused, Result

PARSED_FILES = 10 * traces.MOST_FILES  # so that too many get the advice in `submit`, not the parser's error

router = guarded("traces", Scope.TRACE)
ROUTERS = (router,)


class AccusedRecipient(Accused):
    recipient_id: str | None = Field(examples=["rcp_0657d1f4107b52e03a9c41d8f27b65"])


class Trace(Result, Work):
    id: str = Field(examples=["trc_0657d2a91c30f4d7be52086a1c9e47"])
    accused: list[AccusedRecipient] = Field(  # type: ignore[assignment]
        default=[], description=Result.model_fields["accused"].description
    )
    leak_names: list[str] = Field(description="Of the files that were sent", examples=[["album.zip"]])
    file_count: int = Field(examples=[1])
    is_abridged: bool = Field(
        default=False,
        description=f"In a list, a large trace has no advice, and only its first {ABRIDGED_LENGTH} files,"
        " parts, notes, assets and readings. Get the trace itself for all of them.",
    )


class Inquiry(BaseModel, extra="forbid"):
    """A misspelt field is refused: it would otherwise loosen the bound without a word."""

    file: list[UploadFile] = Field(
        min_length=1, description=f"The leak as it was found, in up to {traces.MOST_FILES:,} files"
    )
    asset_id: Text | None = Field(None, description="Look for this asset only", examples=[""])
    false_accusation_bound: float = Field(DEFAULT_BOUND, gt=0, le=LOOSEST_BOUND)
    decoder: Decoder = Decoder.JOINT


def _shown(call: Context, row: tables.Trace) -> Trace:
    with call.store.database.reading() as session:
        return _described(session, row, findings.result(session, row))


def _listed(call: Context, row: tables.Trace) -> Trace:
    """A trace whose rows are damaged is listed with that as its error, and names nobody."""
    with call.store.database.reading() as session:
        try:
            trace = _described(session, row, traces.listed_result(session, row))
        except DyetraceError as error:
            trace = _described(session, row, findings.result(session, row, stored={}))
            trace.error = str(error)
    if row.abridged_result:
        trace.is_abridged, trace.advice = True, []
        del trace.leak_names[ABRIDGED_LENGTH:], trace.leak_sha256s[ABRIDGED_LENGTH:]
    return trace


def _described(session: Session, row: tables.Trace, result: Result) -> Trace:
    people = findings.people_of(session, result)
    accused = [
        AccusedRecipient(**dict(each), recipient_id=people.get(each.copy_id)) for each in result.accused
    ]
    return Trace(
        **Trace.state(row),
        **dict(result.model_copy(update={"accused": accused})),
        leak_names=row.leak_names,
        file_count=len(row.leak_names),
    )


@router.post(
    "/traces", status_code=201, responses=accepted_as(Trace), form_limits={"max_files": PARSED_FILES}
)
async def trace_leak(call: Post, wait: Wait, form: Annotated[Inquiry, Multipart]) -> Trace:
    """Find the assets that a leak holds, compare it with their masters, and test their recipients."""
    submit = partial(
        traces.submit,
        call.store,
        call.caller,
        [upload.file for upload in form.file],
        form.asset_id,
        names=[upload.filename or "" for upload in form.file],
        decoder=form.decoder,
        bound=form.false_accusation_bound,
    )
    return await run_in_threadpool(_shown, call, await created(call, submit, wait))


@router.get("/traces")
def list_traces(
    call: Call,
    paging: Paged,
    person: Person,
    search: Search = None,
    status: Status | None = None,
    verdict: Verdict | None = None,
    asset_id: str | None = None,
) -> Page[Trace]:
    """By a recipient, those that accuse them. `search` looks in file names, titles and the accused."""
    table = tables.Trace
    filters = (
        table.verdict == verdict if verdict else None,
        table.findings.any(asset_id=asset_id) if asset_id else None,
        None if person is None else traces.accusing(person),
        *(traces.holding(call.caller, word) for word in (search or "").split()),
    )
    rows = traces.page(call.store, call.caller, paging, in_status(table, status), *filters)
    return Page[Trace].of([_listed(call, row) for row in rows], paging.limit)


add_job_routes(router, router, tables.Trace, Trace, _shown)
