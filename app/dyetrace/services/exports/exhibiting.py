"""Choosing and drawing a trace's exhibits. They show only marked leaks and accused recipients' copies."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, zip_longest
from pathlib import Path

from PIL import Image
from sqlalchemy import select

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.core import progress
from dyetrace.errors import ConflictError, GoneError
from dyetrace.evidence.exhibits import Exhibit, Exhibits, copies_of
from dyetrace.interfaces.comparison import Issued
from dyetrace.registry import newest
from dyetrace.services.assets.loading import load
from dyetrace.services.exports.packing import marked_leaks
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.tables import Copy, File, Registration, Render, Role, Trace
from dyetrace.tracing.result import Accused, Found, Observation, Result

MOST_EXHIBITS = 6  # each may cost the rendering of a large picture
JPEG_QUALITY = 85


@dataclass(frozen=True)
class _Subject:
    accused: Accused
    copy: Copy
    found: Found
    reading: Observation


def exhibits(context: JobContext, trace_id: str, result: Result) -> Exhibits:
    """Each accused has one before anyone has two. A bare code has nothing to show."""
    with context.store.database.reading() as session:
        leaks = dict(marked_leaks(session.get_one(Trace, trace_id), result))
        copies = {id: session.get_one(Copy, id) for each in result.accused for id in copies_of(result, each)}
    turns = zip_longest(*(_subjects(result, accused, copies, leaks) for accused in result.accused))
    subjects = list(filter(None, chain.from_iterable(turns)))
    chosen, drawn = subjects[:MOST_EXHIBITS], []
    for done, subject in enumerate(chosen):
        with progress.step(done, len(chosen)):
            drawn.append(_drawn(context, subject, leaks[subject.reading.file]))
    return Exhibits(items=drawn, left_out=len(subjects) - len(drawn))


def _subjects(
    result: Result, accused: Accused, copies: dict[str, Copy], leaks: dict[int, File]
) -> Iterator[_Subject]:
    held = {copies[id].asset_id: copies[id] for id in copies_of(result, accused)}
    for found in result.assets:
        if found.asset_id not in held or found.medium == "code":
            continue
        for reading in found.readings:
            if reading.used and reading.file in leaks:
                yield _Subject(accused, held[found.asset_id], found, reading)


def _drawn(context: JobContext, subject: _Subject, leak: File) -> Exhibit:
    issued, notes = None, []
    try:
        issued = _issued(context, subject.copy)
    except (ConflictError, GoneError) as reason:
        notes.append(f"The copy cannot be shown. {reason}")
    pair = newest()[subject.found.medium].compare(context.fetch(leak), issued, subject.reading.alignment)
    assert pair
    if subject.accused.pooled_copy_ids:
        notes.append("This copy is one of several that were tested together, and need not be in the leak.")
    elif sum(reading.used for reading in subject.found.readings) > 1:
        notes.append("This file is one of several that were tested together, and need not be from this copy.")
    return Exhibit(
        asset_id=subject.found.asset_id,
        recipient=subject.accused.recipient,
        copy_id=subject.copy.id,
        file=subject.reading.file,
        leak_picture=_data_uri(pair.leak) if pair.leak else None,
        copy_picture=_data_uri(pair.copy) if pair.copy else None,
        caption=" ".join([*notes, pair.caption]),
    )


def _issued(context: JobContext, copy: Copy) -> Issued:
    asset = load(context.store, copy.asset_id, context.fetch, context.scratch)
    codeword = unpack_codeword(copy.codeword, len(asset.biases))

    def file() -> Path:
        with context.store.database.reading() as session:
            format = session.get_one(Registration, copy.asset_id).format
            render = session.scalar(select(Render).filter_by(copy_id=copy.id, format=format))
        cached = render.job.file(Role.CACHE) if render and render.size is None else None
        if cached and context.store.blobs.exists(cached.name):
            return context.fetch(cached)
        if not (path := context.scratch / copy.id).exists():
            asset.render(codeword, path, format)
        return path

    return Issued(asset.main.master(), asset.main.parameters, codeword[asset.main.block], file)


def _data_uri(image: Image.Image) -> str:
    image.save(file := BytesIO(), "jpeg", quality=JPEG_QUALITY, subsampling=0)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
