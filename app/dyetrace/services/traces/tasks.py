"""Tracing a leak: decode what was read of each asset against its ledger, then of all assets together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.codes.pilot import is_unmarked
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.accuse import decode
from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.codes.tardos.decoding import Decoder, Verdict
from dyetrace.codes.tardos.pooling import Part, pool
from dyetrace.codes.tardos.scores import symmetric_weights
from dyetrace.core import progress
from dyetrace.core.arrays import Bits, Floats
from dyetrace.evidence.workings import Workings
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.services.traces.observations import sightings
from dyetrace.store import ledger
from dyetrace.store.tables import Copy, Finding, Trace

VERDICTS_BY_WEIGHT = (Verdict.ATTRIBUTED, Verdict.INCONCLUSIVE, Verdict.UNMARKED)

Accusations = dict[str, dict[str, Any]]
"""By the recipient's id. Each holds copies' ids and not a name, so that a name is kept in one place only."""


@dataclass(frozen=True)
class _Read:
    biases: Floats
    symbols: SoftSymbols
    accounts: list[dict[str, Any]]


def trace(context: JobContext) -> Record:
    with context.store.database.reading() as session:
        asked = context.resource(session, Trace)
    with progress.stage(0, 0.9):
        reads = {id: _Read(seen.biases, *seen.merged()) for id, seen in sightings(context, asked).items()}
    # Which assets are tested, and so how the bound is shared, is settled before any codeword is looked at.
    tested = {id: read for id, read in reads.items() if not is_unmarked(read.symbols, read.biases)}
    tests = len(tested) + 1 if len(tested) > 1 else 1
    accusations: Accusations = {}
    with context.store.database.reading() as session:
        findings = [_finding(session, asked, id, read, tests, accusations) for id, read in reads.items()]
        if tests > 1:
            accusations |= _pooled(session, asked, tested, tests, accusations)
    ranked = sorted(accusations.values(), key=lambda accusation: (accusation["bound"], -accusation["score"]))
    findings.sort(key=_weight)

    def record(session: Session) -> None:
        for rank, finding in enumerate(findings):
            earlier = session.scalars(
                select(func.count(Finding.trace_id)).filter_by(asset_id=finding.asset_id)
            ).one()
            finding.rank, finding.trace_number = rank, earlier + 1
            session.add(finding)
        row = context.resource(session, Trace)
        row.accusations = ranked
        row.verdict = (
            Verdict.ATTRIBUTED if ranked else findings[0].verdict if findings else Verdict.UNKNOWN_ASSET
        )
        context.caller.log(
            session,
            "trace.made",
            trace_id=row.id,
            asset_ids=[finding.asset_id for finding in findings],
            leak_sha256s=row.leak_sha256s,
            verdict=row.verdict,
            accused=[copy_id for accusation in ranked for copy_id in accusation["copy_ids"]],
        )

    return record


def _finding(
    session: Session, asked: Trace, asset_id: str, read: _Read, tests: int, accusations: Accusations
) -> Finding:
    """Decode one asset. Whoever it accuses enters ``accusations``, unless there on better grounds."""
    decoding = decode(
        read.symbols,
        read.biases,
        ledger.codewords(session, asset_id),
        decoder=Decoder(asked.decoder),
        bound=asked.false_accusation_bound,
        tests=tests,
    )
    ids = ledger.copies_at(session, asset_id, [lead.place for lead in decoding.leads])
    for lead in decoding.leads:
        if lead.bound is not None:
            holder = session.get_one(Copy, ids[lead.place]).recipient_id
            if holder not in accusations or lead.bound < accusations[holder]["bound"]:
                grounds = {"score": lead.score, "bound": lead.bound, "chances": tests * decoding.recipients}
                accusations[holder] = {"copy_ids": [ids[lead.place]], "pooled": False, **grounds}
    weights = {ids[lead.place]: lead.weights for lead in decoding.leads if lead.weights is not None}
    return Finding(
        trace_id=asked.id,
        asset_id=asset_id,
        verdict=decoding.verdict,
        details={
            "leads": [
                {"copy_id": ids[lead.place], "score": lead.score, "bound": lead.bound}
                for lead in decoding.leads
            ],
            "recipients_tested": decoding.recipients,
            "score_census": decoding.histogram,
            "share_of_code_read": float(read.symbols.read.mean()),
            "readings": read.accounts,
        },
        workings=Workings(read.symbols, weights).packed(),
    )


def _pooled(
    session: Session, asked: Trace, reads: Mapping[str, _Read], tests: int, known: Accusations
) -> Accusations:
    def codeword_of(asset_id: str, holder: str) -> Bits | None:
        packed = session.scalar(select(Copy.codeword).filter_by(asset_id=asset_id, recipient_id=holder))
        return unpack_codeword(packed, len(reads[asset_id].biases)) if packed else None

    def copies_of(holder: str) -> list[str]:
        held = select(Copy.id).filter_by(recipient_id=holder).where(Copy.asset_id.in_(reads))
        return list(session.scalars(held.order_by(Copy.asset_id)))

    parts = [
        Part(
            symmetric_weights(read.symbols, read.biases),
            read.biases,
            ledger.holders(session, id),
            ledger.codewords(session, id),
            partial(codeword_of, id),
        )
        for id, read in sorted(reads.items())
    ]
    return {
        each.holder: {
            "copy_ids": copies_of(each.holder),
            "pooled": True,
            "score": each.score,
            "bound": each.bound,
            "chances": each.chances,
        }
        for each in pool(parts, bound=asked.false_accusation_bound, tests=tests, spared=known)
    }


def _weight(finding: Finding) -> tuple[int, float]:
    """Puts first the asset that says most."""
    best = max((lead["score"] for lead in finding.details["leads"]), default=0)
    return VERDICTS_BY_WEIGHT.index(Verdict(finding.verdict)), -best
