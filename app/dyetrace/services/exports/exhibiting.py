"""Choosing and drawing a trace's exhibits. They show only marked parts and accused recipients' copies."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, zip_longest
from pathlib import Path

from PIL import Image
from sqlalchemy import select

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.core import progress
from dyetrace.errors import ConflictError, GoneError
from dyetrace.evidence.exhibits import Exhibit, Exhibits
from dyetrace.evidence.grounds import copies_of, own_readings
from dyetrace.interfaces.comparison import Issued
from dyetrace.registry import carrier_for
from dyetrace.services.assets.loading import load
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.verified import CacheLostError
from dyetrace.store.tables import Copy, File, Registration, Render, Role, Trace
from dyetrace.tracing.result import Accused, Observation, Result, TracedPart

MOST_EXHIBITS = 6  # each may cost the rendering of a large picture
JPEG_QUALITY = 85


@dataclass(frozen=True)
class _Subject:
    accused: Accused
    copy: Copy
    reading: Observation
    part: TracedPart


def exhibits(context: JobContext, trace_id: str, result: Result, *, is_alone: bool = False) -> Exhibits:
    """Each accused has one before anyone has two. A bare code has nothing to show.

    For one accused alone, a leaked picture is not shown: someone's name may be written on it.
    """
    with context.store.database.reading() as session:
        files = {file.sha256: file for file in session.get_one(Trace, trace_id).job.files}
        held = [[session.get_one(Copy, id) for id in copies_of(result, each)] for each in result.accused]
    turns = zip_longest(*(_subjects(result, *each) for each in zip(result.accused, held, strict=True)))
    subjects = list(filter(None, chain.from_iterable(turns)))
    chosen, drawn = subjects[:MOST_EXHIBITS], []
    for done, subject in enumerate(chosen):
        with progress.step(done, len(chosen)):
            drawn.append(_drawn(context, subject, files[subject.part.sha256], is_alone))
    return Exhibits(items=drawn, left_out=len(subjects) - len(drawn))


def _subjects(result: Result, accused: Accused, copies: list[Copy]) -> list[_Subject]:
    by_asset = {copy.asset_id: copy for copy in copies}
    return [
        _Subject(accused, by_asset[found.asset_id], reading, result.parts[reading.part or 0])
        for found, reading in own_readings(result, accused, by_asset)
        if found.medium != "code"
    ]


def _drawn(context: JobContext, subject: _Subject, leak: File, is_alone: bool) -> Exhibit:
    copy, reading, issued, notes = subject.copy, subject.reading, None, []
    with context.store.database.reading() as session:
        track = session.get_one(Registration, copy.asset_id).tracks[reading.track]
    try:
        issued = _issued(context, copy, reading.track)
    except (ConflictError, GoneError) as reason:
        notes.append(f"The copy cannot be shown. {reason}")
    pair = carrier_for(track.carrier, track.version).compare(context.fetch(leak), issued, reading.alignment)
    assert pair
    if subject.accused.pooled_copy_ids:
        notes.append("This copy is one of several that were tested together, and need not be in the leak.")
    elif subject.accused.together:
        notes.append("This part is one of several that were tested together, and need not be from this copy.")
    is_marked = reading.shows_mark or subject.part.accused
    is_withheld = is_alone and subject.part.medium != "audio"
    if pair.leak and not is_marked:
        notes.append("The part is not shown: its mark is too faint to rule out that it is the master.")
    elif pair.leak and is_withheld:
        notes.append("The leaked picture is shown in the full report only.")
    return Exhibit(
        asset_id=copy.asset_id,
        track=reading.track,
        recipient=subject.accused.recipient,
        copy_id=copy.id,
        file=reading.file,
        part=reading.part or 0,
        locator=subject.part.locator,
        leak_picture=_data_uri(pair.leak) if pair.leak and is_marked and not is_withheld else None,
        copy_picture=_data_uri(pair.copy) if pair.copy else None,
        caption=" ".join([*notes, pair.caption]),
    )


def _issued(context: JobContext, copy: Copy, track_number: int) -> Issued:
    asset = load(context.store, copy.asset_id, context.fetch, context.scratch)
    track, codeword = asset.tracks[track_number], unpack_codeword(copy.codeword, len(asset.biases))

    def file() -> Path:
        if not track_number and (cached := _cached_render(context, copy, track.format)):
            with suppress(CacheLostError):
                return context.fetch(cached)
        if not (path := context.scratch / f"{copy.id}-{track_number}").exists():
            track.render(codeword, path, track.format)
        return path

    return Issued(track.master(), track.parameters, codeword[track.block], file)


def _cached_render(context: JobContext, copy: Copy, format: str) -> File | None:
    with context.store.database.reading() as session:
        render = session.scalar(select(Render).filter_by(copy_id=copy.id, format=format))
    return render.job.file(Role.CACHE) if render and render.size is None else None


def _data_uri(image: Image.Image) -> str:
    image.save(file := BytesIO(), "jpeg", quality=JPEG_QUALITY, subsampling=0)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
