"""Packing a trace's evidence. It holds no key, no lead, and no codeword but the accused's."""

from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import unpack_biases
from dyetrace.evidence import bundle
from dyetrace.evidence.chain import FIRST_HEAD, Head, digest
from dyetrace.evidence.grounds import enclosed_parts
from dyetrace.services.exports import exports
from dyetrace.services.exports.delivering import deliveries
from dyetrace.services.jobs.context import JobContext
from dyetrace.store import log
from dyetrace.store.tables import Copy, LogEntry, Registration, Trace, now
from dyetrace.tracing import workings
from dyetrace.tracing.result import Result


def pack(
    context: JobContext,
    trace_id: str,
    result: Result,
    report: Path,
    target: Path,
    others_left_out: int | None = None,
) -> None:
    """``others_left_out`` is None unless ``result`` is an extract about one accused."""
    with context.store.database.reading() as session, ZipFile(target, "w", ZIP_DEFLATED) as archive:
        trace = session.get_one(Trace, trace_id)
        calculations, delivered = _calculations(session, trace, result), deliveries(session, result)
        files = {file.sha256: file for file in trace.job.files}
        places = enclosed_parts(result) if others_left_out is None else []
        origins = [bundle.Origin.of(result, place) for place in places]
        enclosed = {_name(result, each) + files[each.sha256].suffix: each for each in origins}
        summary = bundle.Summary(
            trace_id=trace.id,
            traced_at=trace.created_at,
            exported_at=now(),
            dyetrace_version=version("dyetrace"),
            result=result,
            leak_files={name: origin.sha256 for name, origin in enclosed.items()},
            origins=enclosed,
            others_left_out=others_left_out,
        )
        copy_ids = [part.copy_id for grounds in calculations.accusations for part in grounds.parts]
        link_ids = [id for record in delivered.accused for id in record.link_ids]
        excerpt, digests = _excerpt(session, trace, [trace.id, *calculations.codes, *copy_ids, *link_ids])
        archive.writestr("README.txt", bundle.GUIDE)
        archive.writestr(bundle.SUMMARY, summary.model_dump_json(indent=2))
        archive.writestr(bundle.WORKINGS, calculations.model_dump_json(exclude_none=True))
        archive.writestr(bundle.DELIVERY, delivered.model_dump_json(indent=2))
        archive.writestr(bundle.LOG, excerpt.model_dump_json(indent=2))
        archive.writestr(bundle.LOG_DIGESTS, digests)
        signer = exports.signer(context.store, session)
    with ZipFile(target, "a", ZIP_STORED) as archive:
        archive.write(report, bundle.REPORT)
        for name, origin in enclosed.items():
            archive.write(context.fetch(files[origin.sha256]), name)
    signer.seal(target)


def _name(result: Result, origin: bundle.Origin) -> str:
    """Numbers only, since a locator is someone else's text."""
    name = f"leak-{result.parts[origin.part].file + 1}"
    return f"{name}-part-{origin.part + 1}" if origin.container_sha256 else name


def _calculations(session: Session, trace: Trace, result: Result) -> bundle.Calculations:
    packed = {finding.asset_id: finding for finding in trace.findings}
    codes, accusations = {}, []
    for accused in result.accused:
        parts, copies = [], [session.get_one(Copy, id) for id in accused.pooled_copy_ids or [accused.copy_id]]
        for copy in copies:
            registration = session.get_one(Registration, copy.asset_id)
            biases = unpack_biases(registration.packed_biases)
            symbols, weights = workings.unpack(packed[copy.asset_id].workings, copy.id, biases)
            codes[copy.asset_id] = bundle.Code(
                packed_biases=registration.packed_biases.hex(), salt=registration.salt.hex()
            )
            is_respelt = copy.recipient_id != copies[0].recipient_id
            parts.append(
                bundle.Part(
                    asset_id=copy.asset_id,
                    copy_id=copy.id,
                    codeword=copy.codeword.hex(),
                    salt=copy.salt.hex(),
                    recipient=copy.recipient.name if is_respelt else None,
                    recipient_salt=copy.recipient.salt.hex() if is_respelt else None,
                    weights=weights.tolist(),
                    values=np.where(symbols.read, symbols.values, 0).tolist(),
                    variances=[
                        float(each) if read else None
                        for each, read in zip(symbols.variances, symbols.read, strict=True)
                    ],
                )
            )
        holder = copies[0].recipient
        accusations.append(
            bundle.Grounds(
                recipient=holder.name,
                recipient_salt=holder.salt.hex(),
                chances=accused.chances or 0,
                parts=parts,
            )
        )
    return bundle.Calculations(codes=codes, accusations=accusations)


def _excerpt(session: Session, trace: Trace, subjects: list[str]) -> tuple[bundle.Excerpt, bytes]:
    """The log's entries on these subjects, and the digests of all entries from the first of them on."""
    own = select(LogEntry.sequence, LogEntry.body).where(LogEntry.workspace_id == trace.workspace_id)
    bodies = dict(session.execute(own.where(LogEntry.subject.in_(subjects))).all())
    before = session.get(LogEntry, (trace.workspace_id, min(bodies) - 1))
    digests = b"".join(digest(body) for _, body, _ in log.entries(session, trace.workspace_id, min(bodies)))
    start = Head(before.sequence, before.hash) if before else FIRST_HEAD
    return bundle.Excerpt(start=start, head=log.head(session, trace.workspace_id), bodies=bodies), digests
