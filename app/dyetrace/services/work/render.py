"""Rendering a copy into the cache."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.services.assets import registered
from dyetrace.services.jobs import Record
from dyetrace.services.work.media import source_of
from dyetrace.services.work.trial import read_worn, require_traceable
from dyetrace.store.ledger import unpack_codeword
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Job, Registration, Render


def render(store: Store, job: Job, scratch: Path) -> Record:
    with store.database.reading() as session:
        wanted = session.scalars(select(Render).filter_by(job_id=job.id)).one()
        copy = session.get_one(Copy, wanted.copy_id)
        asset = session.get_one(Asset, copy.asset_id)
    source, file = source_of(store, asset), scratch / "copy"
    codeword = unpack_codeword(copy.codeword, source.carrier.code_length)
    source.medium.render(source.master, source.carrier, codeword, file, wanted.format)
    if wanted.format not in registered(asset).tried_formats:
        # A format that rounds the mark away would hand out the master, so each gets a trial of its own.
        require_traceable(source.medium, read_worn(source, file).clarity(codeword), wanted.format)
    sha256 = store.blobs.seal(file)

    def record(session: Session) -> None:
        row, format = session.get_one(Render, wanted.id), source.medium.formats[wanted.format]
        row.blob, row.sha256 = f"renders/{row.id}", sha256
        row.content_type, row.suffix = format.content_type, format.suffix
        store.blobs.adopt(row.blob, file)
        registration = session.get_one(Registration, asset.id)
        registration.tried_formats = sorted({*registration.tried_formats, wanted.format})

    return record
