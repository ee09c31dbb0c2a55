"""Tracing a leak: read it against the master, decode it against the ledger, and put names to the result."""

from pathlib import Path
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.codes.accuse import decode
from dyetrace.codes.decoding import Decoder, Lead, Verdict
from dyetrace.services.jobs import Record
from dyetrace.services.work.media import source_of
from dyetrace.store import ledger, log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Job, Status, Trace


def trace(store: Store, job: Job, scratch: Path) -> Record:
    with store.database.reading() as session:
        asked = session.scalars(select(Trace).filter_by(job_id=job.id)).one()
        source = source_of(store, session.get_one(Asset, asked.asset_id))
    reading = source.medium.read(source.master, source.carrier, store.blobs.path(asked.leak))

    findings: dict[str, Any] = {"verdict": Verdict.UNKNOWN_ASSET, "leads": []}
    if reading:
        with store.database.reading() as session:
            decoding = decode(
                reading.symbols,
                source.carrier.biases,
                ledger.codewords(session, asked.asset_id),
                decoder=Decoder(asked.decoder),
                bound=asked.false_accusation_bound,
            )
            findings = {
                "verdict": decoding.verdict,
                "leads": [_with_copy(session, asked.asset_id, lead) for lead in decoding.leads],
                "recipients_tested": decoding.recipients,
                "share_of_code_read": float(reading.symbols.read.mean()),
                "alignment": dict(reading.alignment),
            }
    entry = {
        "trace_id": asked.id,
        "asset_id": asked.asset_id,
        "leak_sha256": asked.leak_sha256,
        "verdict": findings["verdict"],
        "accused": [lead["copy_id"] for lead in findings["leads"] if lead["bound"] is not None],
    }

    def record(session: Session) -> None:
        done = (
            select(func.count(Trace.id))
            .filter_by(asset_id=asked.asset_id)
            .join(Job)
            .filter_by(status=Status.DONE)
        )
        session.get_one(Trace, asked.id).findings = findings | {"trace_number": session.scalar(done)}
        log.append(session, job.workspace_id, job.key_id, "leak.traced", [entry])

    return record


def _with_copy(session: Session, asset_id: str, lead: Lead) -> dict[str, Any]:
    """Findings hold the copy's id and not the name, so that a name is kept in one place only."""
    return {
        "copy_id": ledger.copy_at(session, asset_id, lead.place),
        "score": lead.score,
        "bound": lead.bound,
    }
