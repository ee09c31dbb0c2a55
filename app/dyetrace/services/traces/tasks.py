"""Tracing a leak against a workspace's catalogue and ledger, and recording the result."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.decoding import Decoder, Verdict
from dyetrace.core import progress
from dyetrace.services import files
from dyetrace.services.assets.catalogue import StoredCatalogue
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.store import ledger_damage
from dyetrace.store.ledger import SqlLedger
from dyetrace.store.tables import Accused, Finding, Role, Trace
from dyetrace.tracing import workings
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.trace import Traced, conclude, observe


def trace(context: JobContext) -> Record:
    store, scratch, catalogue = context.store, context.scratch, StoredCatalogue.of(context)
    with store.database.reading() as session:
        asked = context.resource(session, Trace)
    paths = {file.sha256: context.fetch(file) for file in context.job.files}
    uploads = [
        Upload(paths[sha256], name, sha256)
        for sha256, name in zip(asked.leak_sha256s, asked.leak_names, strict=True)
    ]
    with progress.stage(0, 0.9):
        observed = observe(uploads, catalogue, scratch, asked.asset_id)
    with progress.stage(0.9, 1), store.database.reading() as session:
        decoder, bound = Decoder(asked.decoder), asked.false_accusation_bound
        traced = conclude(
            uploads, observed, catalogue, SqlLedger(session), scratch, decoder=decoder, bound=bound
        )
        for found in () if traced.result.accused else traced.result.assets:
            if found.verdict == Verdict.INCONCLUSIVE:
                ledger_damage.require_none(session, found.asset_id)
    result = traced.result
    unpacked = [
        files.put(store, Role.LEAK, path, files.format_of(path))
        for sha256, path in traced.files.items()
        if sha256 not in paths
    ]

    def record(session: Session) -> None:
        for found in result.assets:
            earlier = select(func.count(Finding.trace_id)).filter_by(asset_id=found.asset_id)
            found.trace_number = session.scalars(earlier).one() + 1
            session.add(
                Finding(
                    trace_id=asked.id, asset_id=found.asset_id, workings=_workings(traced, found.asset_id)
                )
            )
        session.add_all(Accused(trace_id=asked.id, recipient_id=each.recipient) for each in result.accused)
        for file in unpacked:
            files.give(session, context.job.id, file)
        row = context.resource(session, Trace)
        row.verdict, row.result = result.verdict, result.model_dump(mode="json", exclude_unset=True)
        if abridged := result.abridged():
            row.abridged_result = abridged.model_dump(mode="json", exclude_unset=True)
        context.caller.log(
            session,
            "trace.made",
            trace_id=row.id,
            asset_ids=[found.asset_id for found in result.assets],
            leak_sha256s=row.leak_sha256s,
            part_sha256s=sorted(traced.files),
            tests=row.result["tests"],
            verdict=row.verdict,
            accused=[
                copy_id for each in result.accused for copy_id in each.pooled_copy_ids or [each.copy_id]
            ],
        )

    return record


def _workings(traced: Traced, asset_id: str) -> bytes:
    grounds = (each.grounds[asset_id] for each in traced.accusations if asset_id in each.grounds)
    return workings.pack({each.entry.copy_id: (each.symbols, each.weights) for each in grounds})
