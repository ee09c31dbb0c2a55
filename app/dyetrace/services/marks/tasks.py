"""Marking a file, and detecting marks in one. Neither keeps the file that it was sent."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.payload.detection import Find
from dyetrace.core import progress
from dyetrace.interfaces.finder import Content, Leak
from dyetrace.marking import Master, mark_file
from dyetrace.marking.detect import detect_upload
from dyetrace.registry import MARKERS, newest
from dyetrace.services import files
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.services.marks.marks import marking_keys
from dyetrace.store.tables import Detection, Mark, Role
from dyetrace.tracing.parts import Part, Upload

MOST_COMPARED = 50  # of the files that were marked with one payload
CONTENTS_BY_WEIGHT = (Content.DIFFERS, Content.UNKNOWN, Content.MATCHES)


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
        row.fingerprint_version = newest()[marked.medium].finder.fingerprint_version
        row.outcome = {name: asdict(marked)[name] for name in ("medium", "clarity", "quality", "notes")}
        files.give(session, context.job.id, file, store.settings.marked_file_seconds)
        context.caller.log(
            session,
            "mark.made",
            mark_id=row.id,
            scheme=row.scheme,
            sha256=file.sha256,
            fingerprint_sha256=hashlib.sha256(fingerprint).hexdigest(),
        )

    return record


def detect(context: JobContext) -> Record:
    store, file = context.store, context.upload(Role.UPLOAD)
    with store.database.reading() as session:
        asked, keys = (
            context.resource(session, Detection),
            marking_keys(store, session, context.job.workspace_id),
        )
    readings: dict[tuple[str, str, bytes], dict[str, Any]] = {}

    def judge(part: Part, finds: Sequence[Find]) -> None:
        with (finder := newest()[part.medium].finder).examine(part.path) as leak:
            for find in finds:
                described = _described(context, find, leak, finder.fingerprint_version)
                readings[part.sha256, find.scheme, find.payload] = described

    upload = Upload(file, (asked.outcome or {}).get("file_name", "file"), asked.file_sha256)
    detected = detect_upload(upload, keys, context.scratch, scheme=asked.scheme, on_finds=judge)
    marks: list[dict[str, Any]] = []
    for find in detected.clearest_first:
        parts = detected.parts[find.scheme, find.payload]
        read = [readings.get((part.sha256, find.scheme, find.payload), _unjudged(find)) for part in parts]
        best = max(read, key=lambda each: (CONTENTS_BY_WEIGHT.index(each["content"]), each["clarity"]))
        places = [
            {"locator": part.locator, "sha256": part.sha256, "content": each["content"]}
            for part, each in zip(parts, read, strict=True)
        ]
        marks.append(best | {"false_positive_bound": detected.false_positive_bound, "parts": places})
    marks.sort(key=lambda mark: -mark["clarity"])
    notes = [{"locator": note.locator, "reason": note.reason} for note in detected.notes]

    def record(session: Session) -> None:
        outcome = {"file_name": upload.name, "marks": marks, "notes": notes}
        context.resource(session, Detection).outcome = outcome
        context.caller.log(
            session, "detection.made", detection_id=asked.id, sha256=asked.file_sha256, marks=len(marks)
        )

    return record


def _described(context: JobContext, find: Find, leak: Leak, version: int) -> dict[str, Any]:
    """The find, and whether its part holds what any mark with its payload was put in."""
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
    return _unjudged(find) | {"content": content, "mark_id": mark_id}


def _unjudged(find: Find) -> dict[str, Any]:
    return {
        "payload": find.payload.hex(),
        "scheme": find.scheme,
        "clarity": round(find.clarity, 1),
        "alignment": dict(find.alignment),
        "content": Content.UNKNOWN,
        "mark_id": None,
    }
