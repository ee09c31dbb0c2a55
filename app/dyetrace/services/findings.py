"""A trace's result as people read it, with names, titles and plain words."""

from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.decoding import DEFAULT_BOUND, Decoder, Verdict
from dyetrace.store.tables import Asset, Copy, Finding, Recipient, Trace

WELL_READ = 0.9  # of the code; with less, more of the content would help most
EXPLANATIONS = {
    Verdict.ATTRIBUTED: "The leak was made from the copy issued to each recipient who is accused.",
    Verdict.INCONCLUSIVE: "The evidence is too weak to name anyone, and leads are not matches.",
    Verdict.UNMARKED: (
        "The leak shows no mark where one would surely have survived. It came from another source than"
        " this asset's copies, or its mark was removed."
    ),
    Verdict.UNKNOWN_ASSET: "No part of any asset that was searched for was found in the leak.",
}
MORE = {"audio": "A longer stretch", "image": "A larger part of the picture", "text": "More of the text"}

Name = Annotated[str, Field(examples=["ana@example.com"])]
CopyId = Annotated[str, Field(examples=["cpy_0657d1f4107b52e03a9c41d8f27b65"])]
AssetId = Annotated[str, Field(examples=["ast_0657d1f3a2c4e89b1f60c27d54aa13"])]


class Accused(BaseModel):
    recipient: Name
    copy_id: CopyId
    asset_id: AssetId
    false_accusation_bound: float = Field(
        description="The chance that any innocent recipient would match this well is at most this",
        examples=[3e-41],
    )
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    pooled_copy_ids: list[str] = Field(
        [], description="If no asset alone was enough: their copies, at least one of which is in the leak"
    )


class Lead(BaseModel):
    """Someone to look into. Unless `accused` is true, this is no evidence against them."""

    recipient: Name
    copy_id: CopyId
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    accused: bool


class Reading(BaseModel):
    file: int = Field(description="Its place among the files that were sent, from 0")
    used: bool = Field(description="False if it was left out for being unmarked while another was not")
    alignment: dict[str, Any] = Field(description="What matched, and what was undone")


class Found(BaseModel):
    """What was learnt of one asset."""

    asset_id: AssetId
    title: str | None
    medium: str
    verdict: Verdict
    accused: list[Accused] = Field(description="On this asset's evidence alone")
    leads: list[Lead]
    recipients_tested: int = Field(examples=[1000])
    score_census: list[int] = Field(description="How many scored in each quarter of a deviation from -6 to 6")
    share_of_code_read: float = Field(examples=[0.98])
    readings: list[Reading]
    trace_number: int = Field(description="1 for the asset's first trace", examples=[1])


class Result(BaseModel):
    """From `asset_id` on, it repeats the first of `assets`."""

    verdict: Verdict | None = None
    explanation: str | None = Field(None, examples=[EXPLANATIONS[Verdict.ATTRIBUTED]])
    advice: list[str] = Field([], description="What would help, if the verdict is `inconclusive`")
    accused: list[Accused] = Field(
        [], description="Those who pass the sound test, each once, and nobody else"
    )
    assets: list[Found] = Field([], description="Each asset that was found, the most telling first")
    decoder: Decoder
    false_accusation_bound: float = Field(description="As it was asked for", examples=[DEFAULT_BOUND])
    leak_sha256s: list[str]
    asset_id: AssetId | None = Field(None, description="Null if the verdict is `unknown_asset`")
    leads: list[Lead] = Field([], description="The likeliest recipients, best first, accused or not")
    recipients_tested: int | None = None
    share_of_code_read: float | None = None
    alignment: dict[str, Any] | None = None
    trace_number: int | None = None


def result(session: Session, trace: Trace) -> Result:
    asked = {name: getattr(trace, name) for name in ("decoder", "false_accusation_bound", "leak_sha256s")}
    if not trace.verdict:
        return Result(**asked)
    ids = {lead["copy_id"] for finding in trace.findings for lead in finding.details["leads"]}
    ids.update(*(accusation["copy_ids"] for accusation in trace.accusations))
    held = select(Copy.id, Recipient.name, Copy.asset_id).join(Recipient).where(Copy.id.in_(ids))
    copies = {
        id: {"copy_id": id, "recipient": name, "asset_id": asset} for id, name, asset in session.execute(held)
    }
    assets = [_found(session, finding, copies) for finding in trace.findings]
    first = {}
    if assets:
        repeated = {"asset_id", "leads", "recipients_tested", "share_of_code_read", "trace_number"}
        used = next(reading for reading in assets[0].readings if reading.used)
        first = assets[0].model_dump(include=repeated) | {"alignment": used.alignment}
    return Result(
        verdict=Verdict(trace.verdict),
        explanation=EXPLANATIONS[Verdict(trace.verdict)],
        advice=_advice(assets[0]) if trace.verdict == Verdict.INCONCLUSIVE else [],
        accused=[
            _accused(each, copies[each["copy_ids"][0]], each["copy_ids"] if each["pooled"] else [])
            for each in trace.accusations
        ],
        assets=assets,
        **asked,
        **first,
    )


def _found(session: Session, finding: Finding, copies: dict[str, dict[str, str]]) -> Found:
    asset, details = session.get_one(Asset, finding.asset_id), dict(finding.details)
    leads = [(lead, copies[lead["copy_id"]]) for lead in details.pop("leads")]
    return Found(
        asset_id=asset.id,
        title=asset.title,
        medium=str(asset.medium),
        verdict=Verdict(finding.verdict),
        accused=[_accused(lead, copy, []) for lead, copy in leads if lead["bound"]],
        leads=[
            Lead.model_validate({**copy, "score": lead["score"], "accused": bool(lead["bound"])})
            for lead, copy in leads
        ],
        trace_number=finding.trace_number,
        **details,
    )


def _accused(grounds: dict[str, Any], copy: dict[str, str], pooled: list[str]) -> Accused:
    return Accused(
        **copy, score=grounds["score"], false_accusation_bound=grounds["bound"], pooled_copy_ids=pooled
    )


def _advice(found: Found) -> list[str]:
    if found.share_of_code_read and not found.recipients_tested:
        return ["No copy of this asset has been issued, so there is nobody to test."]
    more = MORE.get(found.medium, "More of the word")
    more += f": only {found.share_of_code_read:.0%} of the code was read."
    return [
        *([more] if found.share_of_code_read < WELL_READ else []),
        "A less damaged file: the leak as it was first posted, not a recording or a screenshot of it.",
        "Other files from the same leak, sent with this one in one trace. Their evidence adds up.",
    ]
