"""Rendering a copy into the cache: whole, or in pieces that go out while the rest is made."""

import hashlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from isal.isal_zlib import crc32_combine
from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.copying.trial import try_format
from dyetrace.core import scratch_space
from dyetrace.interfaces.embedding import Format, Stream
from dyetrace.services import files
from dyetrace.services.assets.analysis_cache import with_analysis_cache
from dyetrace.services.assets.assets import master_of, registered
from dyetrace.services.assets.loading import load
from dyetrace.services.assets.withholding import without_masters_as_covers
from dyetrace.services.delivery import streams
from dyetrace.services.jobs import leases
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.store import checksums, commitments
from dyetrace.store.tables import Asset, Copy, File, FileSummary, Render, Role, now

LARGEST_WHOLE_BYTES = 2**23  # which takes a few hundredths of a second
FIRST_PIECE_BYTES = 2**21  # lasts most networks until the next is there
PIECE_BYTES = 2**26
VERSION = version("dyetrace")


def render(context: JobContext) -> Record:
    with context.store.database.reading() as session:
        wanted = context.resource(session, Render)
        copy = session.get_one(Copy, wanted.copy_id)
        registration = registered(asset := session.get_one(Asset, copy.asset_id))
        commitments.require_as_issued(session, copy)
        seconds = streams.cache_seconds(session, context.store, copy, wanted.format)
    scratch_space.reserve(expected_size := master_of(asset).size)
    loaded = with_analysis_cache(
        context, asset, load(context.store, asset.id, context.fetch, context.scratch)
    )
    loaded = without_masters_as_covers(context.store, asset, loaded)
    if wanted.format not in registration.tried_formats:
        try_format(loaded.main, wanted.format, context.scratch)
        with leases.holding(context.store, context.job) as session:
            current = registered(session.get_one(Asset, asset.id))
            current.tried_formats = sorted({*current.tried_formats, wanted.format})
    codeword = unpack_codeword(copy.codeword, registration.code_length)
    format = loaded.main.carrier.formats[wanted.format]
    stream = loaded.stream(codeword, wanted.format, registration.properties)
    if stream and stream.size > LARGEST_WHOLE_BYTES:
        if stream.size > expected_size:
            scratch_space.reserve(stream.size - expected_size)
        return _store_in_pieces(context, wanted, stream, format)
    loaded.render(codeword, path := context.scratch / "copy", wanted.format)
    file = files.put(context.store, Role.CACHE, path, format)

    def record(session: Session) -> None:
        files.give(session, context.job.id, file, seconds)
        session.merge(_summary(wanted, format, file.size, file.sha256, _crc32([file])))

    return record


def _store_in_pieces(context: JobContext, wanted: Render, stream: Stream, format: Format) -> Record:
    """The pieces of an earlier attempt may have gone out, so they stay."""
    store, pieces = context.store, list(context.job.files)
    # The file's hash is not known yet. A copy's samples are always the same, so its name can serve instead.
    etag = hashlib.sha256(f"{wanted.copy_id}/{wanted.format}/{stream.size}/{VERSION}".encode()).hexdigest()
    start = sum(piece.size for piece in pieces)
    for path in _pieces(stream, start, context.scratch / "piece"):
        pieces.append(piece := files.put(store, Role.CACHE, path, format, start=start))
        with leases.holding(store, context.job) as session:
            context.resource(session, Render).size = stream.size
            files.give(session, context.job.id, piece, store.settings.render_cache_seconds)
            session.merge(_summary(wanted, format, stream.size, etag, None))
        if (start := start + piece.size) < stream.size:
            context.announce(context.job.id)

    def record(session: Session) -> None:
        session.merge(_summary(wanted, format, stream.size, etag, _crc32(pieces)))

    return record


def _summary(wanted: Render, format: Format, size: int, etag: str, crc32: int | None) -> FileSummary:
    return FileSummary(
        copy_id=wanted.copy_id,
        format=wanted.format,
        size=size,
        etag=etag,
        crc32=crc32,
        content_type=format.content_type,
        suffix=format.suffix,
        made_at=now(),
    )


def _crc32(pieces: list[File]) -> int:
    whole = 0
    for piece in pieces:
        assert piece.checksums is not None
        whole = crc32_combine(whole, checksums.of_whole(piece.checksums), piece.size)
    return whole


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
