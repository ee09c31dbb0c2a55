"""What an investigator hands to others: a trace's report and evidence, and what they are checked against."""

from functools import partial
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import Call, Context, produced
from dyetrace.api.download import download, not_made_yet
from dyetrace.api.gate import guarded
from dyetrace.evidence.signing import as_pem
from dyetrace.services import access
from dyetrace.services.delivery import deliveries
from dyetrace.services.exports import exports
from dyetrace.services.exports.exports import Form, SignedHead
from dyetrace.store.tables import Scope, Trace

router = guarded("evidence", Scope.TRACE)
anyones = guarded("evidence", *Scope)
ROUTERS = (router, anyones)

Alone = Annotated[
    str | None, Query(description="An accused's id, to have it about them alone, with no other person's name")
]


@router.get("/traces/{id}/report", response_class=Response)
async def fetch_report(call: Call, id: str, recipient_id: Alone = None) -> Response:
    """A PDF that explains the result to someone who is no specialist."""
    return await _exported(call, id, Form.REPORT, recipient_id)


@router.get("/traces/{id}/evidence", response_class=Response)
async def fetch_evidence(call: Call, id: str, recipient_id: Alone = None) -> Response:
    """A signed ZIP, which `dyetrace verify` checks offline."""
    return await _exported(call, id, Form.EVIDENCE, recipient_id)


@router.get("/traces/{id}/exhibits", response_class=Response)
async def fetch_exhibits(call: Call, id: str) -> Response:
    """The report's pictures, as JSON: the leak beside the accused's copy, with what matched."""
    return await _exported(call, id, Form.EXHIBITS)


@anyones.get("/log/head")
def get_log_head(call: Call) -> SignedHead:
    """Lodge this with a third party. It pins every entry so far, and tells nothing of them."""
    return exports.signed_head(call.store, call.caller)


@anyones.get("/signing-key", response_class=PlainTextResponse)
def get_signing_key(call: Call) -> str:
    """The public key, as PEM, that this deployment's evidence and log heads are signed with."""
    with call.store.database.reading() as session:
        return as_pem(exports.signer(call.store, session).public_key)


async def _exported(call: Context, trace_id: str, form: Form, recipient_id: str | None = None) -> Response:
    if call.request.method == "HEAD":
        await run_in_threadpool(access.find, call.store, call.caller, Trace, trace_id)
        return not_made_yet()
    export = await run_in_threadpool(exports.request, call.store, call.caller, trace_id, form, recipient_id)
    file = exports.file_of(call.store, await produced(call, export, None))
    logged = partial(deliveries.log, call.store, call.caller, "trace.exported", file, trace_id=trace_id)
    return await download(call.request, file, logged)
