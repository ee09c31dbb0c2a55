"""Rendering a copy into the cache."""

from sqlalchemy.orm import Session

from dyetrace.codes.tardos import unpack_codeword
from dyetrace.services import files
from dyetrace.services.assets import registered
from dyetrace.services.leases import Record
from dyetrace.services.work.bench import Bench
from dyetrace.services.work.media import source_of
from dyetrace.services.work.trial import try_format
from dyetrace.store.tables import Asset, Copy, Render, Role


def render(bench: Bench) -> Record:
    with bench.store.database.reading() as session:
        wanted = bench.resource(session, Render)
        copy = session.get_one(Copy, wanted.copy_id)
        is_tried = wanted.format in registered(session.get_one(Asset, copy.asset_id)).tried_formats
    source, path = source_of(bench, copy.asset_id), bench.scratch / "copy"
    codeword = unpack_codeword(copy.codeword, source.carrier.code_length)
    source.medium.render(source.master, source.carrier, codeword, path, wanted.format)
    if not is_tried:
        # A format that rounds the mark away would hand out the master, so each gets a trial of its own.
        try_format(source, path, codeword, wanted.format)
    file = files.put(bench.store, Role.CACHE, path, source.medium.formats[wanted.format])

    def record(session: Session) -> None:
        registration = registered(session.get_one(Asset, copy.asset_id))
        registration.tried_formats = sorted({*registration.tried_formats, wanted.format})
        files.give(session, bench.job.id, file, bench.store.settings.render_cache_seconds)

    return record
