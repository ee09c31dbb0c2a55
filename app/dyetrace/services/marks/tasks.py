"""Marking a file, and detecting marks in one. Neither keeps the file that it was sent."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.payload.detection import Find
from dyetrace.core import progress
from dyetrace.interfaces.finder import Content, Leak
from dyetrace.marking import Master, detect_file, mark_file
from dyetrace.registry import MARKERS, carrier_of, newest
from dyetrace.services import files
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.services.marks.marks import marking_keys
from dyetrace.store.tables import Detection, Mark, Role

MOST_COMPARED = 50  # of the files that were marked with one payload


def mark(context: JobContext) -> Record:
    store, upload, path = context.store, context.upload(Role.UPLOAD), context.scratch / "marked"
    with store.database.reading() as session:
        asked, key = (
            context.resource(session, Mark),
            marking_keys(store, session, context.job.workspace_id)[0],
        )
    with progress.stage(0, 0.8):
        marked = mark_file(
            master := Master.of(upload, asked.scheme, fingerprinted=True),
            path,
            key,
            bytes.fromhex(asked.payload),
            strength=asked.strength,
            format=asked.format,
        )
    with progress.stage(0.8, 1):
        fingerprint = master.host.fingerprint()
    file = files.put(store, Role.MARKED, path, newest()[marked.medium].formats[marked.format])

    def record(session: Session) -> None:
        row = context.resource(session, Mark)
        row.scheme, row.strength, row.format = marked.scheme, marked.strength, marked.format
        row.format_version, row.fingerprint = MARKERS[marked.medium].version, fingerprint
        row.fingerprint_version = newest()[marked.medium].finder.version
        row.outcome = {name: asdict(marked)[name] for name in ("medium", "clarity", "quality", "notes")}
        files.give(session, context.job.id, file, store.settings.marked_file_seconds)
        context.caller.log(session, "mark.made", mark_id=row.id, scheme=row.scheme, sha256=file.sha256)

    return record


def detect(context: JobContext) -> Record:
    store, file = context.store, context.upload(Role.UPLOAD)
    with store.database.reading() as session:
        asked, keys = (
            context.resource(session, Detection),
            marking_keys(store, session, context.job.workspace_id),
        )
    with progress.stage(0, 0.8):
        detection = detect_file(file, keys, scheme=asked.scheme)
    marks = []
    if finds := detection.clearest_first:
        with progress.stage(0.8, 1), (finder := newest()[carrier_of(file).name].finder).examine(file) as leak:
            marks = [
                _described(context, find, leak, finder.version)
                | {"false_positive_bound": detection.false_positive_bound}
                for find in finds
            ]

    def record(session: Session) -> None:
        context.resource(session, Detection).outcome = {"marks": marks}
        context.caller.log(
            session, "detection.made", detection_id=asked.id, sha256=asked.file_sha256, marks=len(marks)
        )

    return record


def _described(context: JobContext, find: Find, leak: Leak, version: int) -> dict[str, Any]:
    """The find, and whether the file holds what any mark with its payload was put in."""
    same = select(Mark.id, Mark.fingerprint, Mark.fingerprint_version).filter_by(
        workspace_id=context.job.workspace_id, payload=find.payload.hex(), scheme=find.scheme
    )
    with context.store.database.reading() as session:
        rows = session.execute(
            same.where(Mark.fingerprint.is_not(None)).order_by(Mark.id.desc()).limit(MOST_COMPARED + 1)
        ).all()
    content = Content.DIFFERS if 0 < len(rows) <= MOST_COMPARED else Content.UNKNOWN
    mark_id = rows[0].id if len(rows) == 1 else None
    for row in rows[:MOST_COMPARED]:
        likeness = leak.resembles(row.fingerprint) if row.fingerprint_version == version else Content.UNKNOWN
        if likeness == Content.MATCHES:
            content, mark_id = likeness, row.id
            break
        content = likeness if likeness == Content.UNKNOWN else content
    return {
        "payload": find.payload.hex(),
        "scheme": find.scheme,
        "clarity": round(find.clarity, 1),
        "alignment": dict(find.alignment),
        "content": content,
        "mark_id": mark_id,
    }
