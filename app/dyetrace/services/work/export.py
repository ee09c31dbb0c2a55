"""Making a trace's report, evidence or pictures."""

from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError
from dyetrace.medium import Format
from dyetrace.services import files
from dyetrace.services.exports import Form
from dyetrace.services.leases import Record
from dyetrace.services.work.bench import Bench
from dyetrace.services.work.packing import pack
from dyetrace.store.tables import Export, Role

KEPT_SECONDS = 3600  # long enough for the request that asked for it to download it


def export(bench: Bench) -> Record:
    with bench.store.database.reading() as session:
        asked = bench.resource(session, Export)
    if asked.form != Form.EVIDENCE:
        raise ConflictError("Only the evidence ZIP can be exported.")
    pack(bench, asked.trace_id, None, path := bench.scratch / "export")
    file = files.put(bench.store, Role.CACHE, path, Format("application/zip", ".zip"))

    def record(session: Session) -> None:
        files.give(session, bench.job.id, file, KEPT_SECONDS)

    return record
