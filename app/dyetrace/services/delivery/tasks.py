"""Rendering a copy into the cache: whole, or in pieces that go out while the rest is made."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.copying.trial import try_format
from dyetrace.interfaces.embedding import Format, Stream
from dyetrace.services import files
from dyetrace.services.assets.analysis_cache import with_analysis_cache
from dyetrace.services.assets.assets import registered
from dyetrace.services.assets.loading import load
from dyetrace.services.jobs import leases
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.store.tables import Asset, Copy, Render, Role

LARGEST_WHOLE_BYTES = 2**23  # which takes a few hundredths of a second
FIRST_PIECE_BYTES = 2**21  # lasts most networks until the next is there
PIECE_BYTES = 2**26


def render(context: JobContext) -> Record:
    with context.store.database.reading() as session:
        wanted = context.resource(session, Render)
        copy = session.get_one(Copy, wanted.copy_id)
        registration = registered(asset := session.get_one(Asset, copy.asset_id))
    loaded = with_analysis_cache(
        context, asset, load(context.store, asset.id, context.fetch, context.scratch)
    )
    codeword, path = unpack_codeword(copy.codeword, registration.code_length), context.scratch / "copy"
    format, is_tried = loaded.main.carrier.formats[wanted.format], wanted.format in registration.tried_formats
    if not is_tried:
        try_format(loaded.main, wanted.format, context.scratch)
    stream = loaded.stream(codeword, wanted.format, registration.properties) if is_tried else None
    if stream and stream.size > LARGEST_WHOLE_BYTES:
        _store_in_pieces(context, stream, format)
        return lambda session: None
    loaded.render(codeword, path, wanted.format)
    file = files.put(context.store, Role.CACHE, path, format)

    def record(session: Session) -> None:
        if not is_tried:
            registration = registered(session.get_one(Asset, asset.id))
            registration.tried_formats = sorted({*registration.tried_formats, wanted.format})
        files.give(session, context.job.id, file, context.store.settings.render_cache_seconds)

    return record


def _store_in_pieces(context: JobContext, stream: Stream, format: Format) -> None:
    """The pieces of an earlier attempt may have gone out, so they stay."""
    store, start = context.store, sum(piece.size for piece in context.job.files)
    for path in _pieces(stream, start, context.scratch / "piece"):
        piece = files.put(store, Role.CACHE, path, format, start=start)
        with leases.holding(store, context.job) as session:
            context.resource(session, Render).size = stream.size
            files.give(session, context.job.id, piece, store.settings.render_cache_seconds)
        if (start := start + piece.size) < stream.size:
            context.announce(context.job.id)


def _pieces(stream: Stream, start: int, path: Path) -> Iterator[Path]:
    """The bytes from ``start`` on. The last piece comes only when the stream has ended well."""
    position = 0
    while start < stream.size:
        stop = start + (PIECE_BYTES if start else FIRST_PIECE_BYTES)
        with path.open("wb") as piece:
            for chunk in stream.chunks:
                piece.write(chunk[max(0, start - position) :])
                if stop <= (position := position + len(chunk)) < stream.size:
                    break
        yield path
        start = position if position >= stop else stream.size
