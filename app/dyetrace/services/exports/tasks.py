"""Making a trace's report, evidence or pictures."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.evidence import extract
from dyetrace.evidence.report import document
from dyetrace.interfaces.embedding import Format
from dyetrace.services import files
from dyetrace.services.exports.exhibiting import exhibits
from dyetrace.services.exports.exports import Form
from dyetrace.services.exports.packing import pack
from dyetrace.services.exports.reporting import case_of
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.services.people import finding
from dyetrace.services.traces import findings
from dyetrace.store.tables import Export, Recipient, Role, Trace

KEPT_SECONDS = 3600  # long enough for the request that asked for it to download it
FORMATS: dict[str, Format] = {
    Form.REPORT: Format("application/pdf", ".pdf"),
    Form.EVIDENCE: Format("application/zip", ".zip"),
    Form.EXHIBITS: Format("application/json", ".json"),
}


def export(context: JobContext) -> Record:
    with context.store.database.reading() as session:
        asked = context.resource(session, Export)
        result = findings.result(session, session.get_one(Trace, asked.trace_id)).without_leads()
        others = None
        if asked.recipient_id:
            theirs = select(Recipient.name).where(Recipient.id.in_(finding.ids_of(asked.recipient_id)))
            everyone, result = len(result.accused), extract.alone(result, set(session.scalars(theirs)))
            others = everyone - len(result.accused)
    shown, path = (
        exhibits(context, asked.trace_id, result, is_alone=others is not None),
        context.scratch / asked.form,
    )
    if asked.form == Form.EXHIBITS:
        path.write_bytes(shown.model_dump_json(by_alias=True).encode())
    else:
        document.write(
            case_of(context.store, asked.trace_id, result, shown, others),
            report := context.scratch / Form.REPORT,
        )
        if asked.form == Form.EVIDENCE:
            pack(context, asked.trace_id, result, report, path, others)
    file = files.put(context.store, Role.CACHE, path, FORMATS[asked.form])

    def record(session: Session) -> None:
        files.give(session, context.job.id, file, KEPT_SECONDS)

    return record
