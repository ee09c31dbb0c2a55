"""/v1/traces: naming the recipients that a leak came from."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import After, Call, Context, Limit, Multipart, Wait, accepted_as, created
from dyetrace.api.schemas import AssetId, CopyId, Page, RecipientName, Work
from dyetrace.codes.decoding import DEFAULT_BOUND, LOOSEST_BOUND, Decoder, Verdict
from dyetrace.services import access, traces
from dyetrace.store import tables

EXPLANATIONS = {
    Verdict.ATTRIBUTED: "The leak was made from the copy issued to each recipient in `accused`.",
    Verdict.INCONCLUSIVE: (
        "The evidence is too weak to name anyone, and `leads` are not matches. A longer, larger or less"
        " damaged leak may do."
    ),
    Verdict.UNMARKED: (
        "The leak shows no mark where one would surely have survived. It came from another source than"
        " this asset's copies, or its mark was removed."
    ),
    Verdict.UNKNOWN_ASSET: "No part of the asset was found in the file. Check `asset_id`.",
}

router = APIRouter(prefix="/v1/traces", tags=["traces"])


class Accused(BaseModel):
    recipient: RecipientName
    copy_id: CopyId
    false_accusation_bound: float = Field(
        description="The chance that any innocent recipient would match this well is at most this",
        examples=[3e-41],
    )


class Lead(BaseModel):
    """Someone to look into. Unless `accused` is true, this is no evidence against them."""

    recipient: RecipientName
    copy_id: CopyId
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    accused: bool


class Trace(Work):
    id: str = Field(examples=["trc_0657d2a91c30f4d7be52086a1c9e47"])
    verdict: Verdict | None = None
    explanation: str | None = Field(None, examples=[EXPLANATIONS[Verdict.ATTRIBUTED]])
    asset_id: AssetId | None = Field(description="Null if the verdict is `unknown_asset`")
    accused: list[Accused] = Field(description="Those who pass the sound test, and nobody else")
    leads: list[Lead] = Field(description="The likeliest recipients, best first, accused or not")
    decoder: Decoder
    false_accusation_bound: float = Field(description="As it was asked for", examples=[DEFAULT_BOUND])
    leak_sha256: str
    recipients_tested: int | None = Field(None, examples=[1000])
    share_of_code_read: float | None = Field(None, examples=[0.98])
    alignment: dict[str, Any] | None = Field(None, description="What matched, and what was undone")
    trace_number: int | None = Field(None, description="1 for the asset's first trace", examples=[1])


class Inquiry(BaseModel, extra="forbid"):
    """A misspelt field is refused: it would otherwise loosen the bound without a word."""

    file: UploadFile = Field(description="The leak, as it was found")
    asset_id: AssetId = Field(description="The asset that leaked")
    false_accusation_bound: float = Field(DEFAULT_BOUND, gt=0, le=LOOSEST_BOUND)
    decoder: Decoder = Decoder.JOINT


@router.post("", status_code=201, responses=accepted_as(Trace))
async def trace_leak(call: Call, wait: Wait, form: Annotated[Inquiry, Multipart]) -> Trace:
    """Compare a leak with the master, and test the asset's recipients against what is read."""
    submit = partial(
        traces.submit,
        call.store,
        call.caller,
        form.file.file,
        form.asset_id,
        decoder=form.decoder,
        bound=form.false_accusation_bound,
    )
    return (await run_in_threadpool(_shown, call, [await created(call, submit, wait)]))[0]


@router.get("")
def list_traces(call: Call, after: After = "", limit: Limit = 100) -> Page[Trace]:
    rows = access.page(call.store, call.caller, tables.Trace, after=after, limit=limit)
    return Page[Trace].of(_shown(call, rows), limit)


@router.get("/{trace_id}")
def get_trace(call: Call, trace_id: str) -> Trace:
    return _shown(call, [access.find(call.store, call.caller, tables.Trace, trace_id)])[0]


def _shown(call: Context, rows: Sequence[tables.Trace]) -> list[Trace]:
    names = traces.names_in(call.store, rows)
    return [_with_names(row, names) for row in rows]


def _with_names(row: tables.Trace, names: dict[str, str]) -> Trace:
    findings = dict(row.findings or {})
    leads = [lead | {"recipient": names[lead["copy_id"]]} for lead in findings.pop("leads", [])]
    verdict = findings.get("verdict")
    return Trace(
        **Trace.progress(row),
        **findings,
        explanation=verdict and EXPLANATIONS[verdict],
        asset_id=None if verdict == Verdict.UNKNOWN_ASSET else row.asset_id,
        accused=[Accused(**lead, false_accusation_bound=lead["bound"]) for lead in leads if lead["bound"]],
        leads=[Lead(**lead, accused=bool(lead["bound"])) for lead in leads],
        decoder=Decoder(row.decoder),
        false_accusation_bound=row.false_accusation_bound,
        leak_sha256=row.leak_sha256,
    )
