"""Puts names, titles and plain words to a trace's findings."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.evidence.result import EXPLANATIONS, Accused, Found, Lead, Result
from dyetrace.store.tables import Asset, Copy, Finding, Recipient, Trace

WELL_READ = 0.9  # of the code; with less, more of the content would help most
MORE = {"audio": "A longer stretch", "image": "A larger part of the picture", "text": "More of the text"}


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
    first: dict[str, Any] = {}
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
