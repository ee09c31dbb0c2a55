"""Gathering what a trace's report says."""

import json
from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.evidence import extract
from dyetrace.evidence.exhibits import Exhibits
from dyetrace.evidence.grounds import copies_of
from dyetrace.evidence.report.case import AssetRecord, Case, Event, History, LeakFile
from dyetrace.evidence.signing import fingerprint
from dyetrace.services.exports import exports
from dyetrace.services.exports.delivering import deliveries
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import ApiKey, Asset, Copy, Finding, LogEntry, Trace, now
from dyetrace.tracing.result import Result

MOST_FURTHER_HISTORIES = 12  # beyond one for each accused: an album's worth
LISTED_FETCHES = 8  # at each end of a history
LISTED_FETCHERS = 8


def case_of(
    store: Store, trace_id: str, result: Result, exhibits: Exhibits, others_left_out: int | None = None
) -> Case:
    """``others_left_out`` is None unless ``result`` is an extract about one accused."""
    held = [copies_of(result, accused) for accused in result.accused]
    further = [id for ids in held for id in ids[1:]]
    listed = {*(ids[0] for ids in held), *further[:MOST_FURTHER_HISTORIES]}
    with store.database.reading() as session:
        trace = session.get_one(Trace, trace_id)
        sizes = {file.sha256: file.size for file in trace.job.files}
        asset_ids = [found.asset_id for found in result.assets] or filter(None, [trace.asset_id])
        names, records = (
            trace.leak_names,
            {id: _record(session, session.get_one(Asset, id)) for id in asset_ids},
        )
        histories = [
            _history(session, trace, accused.recipient, id)
            for accused, ids in zip(result.accused, held, strict=True)
            for id in ids
            if id in listed
        ]
        if others_left_out is not None:
            names = list(map(extract.file_name, range(len(names))))
            for found in result.assets:
                records[found.asset_id].title = found.title
            for history in histories:
                history.key_names = {}  # keys are often named after staff
        return Case(
            trace_id=trace.id,
            traced_at=trace.created_at,
            exported_at=now(),
            dyetrace_version=version("dyetrace"),
            result=result,
            named_asset_id=trace.asset_id,
            files=[
                LeakFile(name=name, sha256=sha256, size=sizes[sha256])
                for name, sha256 in zip(names, trace.leak_sha256s, strict=True)
            ],
            assets=records,
            exhibits=exhibits.items,
            exhibits_left_out=exhibits.left_out,
            histories=histories,
            deliveries=deliveries(session, result),
            others_left_out=others_left_out,
            copies_without_history=len(further[MOST_FURTHER_HISTORIES:]),
            head=log.head(session, trace.workspace_id),
            signer_fingerprint=fingerprint(exports.signer(store, session).public_key),
        )


def _record(session: Session, asset: Asset) -> AssetRecord:
    assert asset.registration
    return AssetRecord(
        title=asset.title,
        master_sha256=asset.master_sha256,
        format_version=asset.registration.tracks[0].version,
        registered_at=asset.created_at,
        deleted_at=asset.deleted_at,
        traces=session.scalars(select(func.count(Finding.trace_id)).filter_by(asset_id=asset.id)).one(),
    )


def _history(session: Session, trace: Trace, accused: str, copy_id: str) -> History:
    copy, events = session.get_one(Copy, copy_id), _events(session, copy_id, trace.created_at)
    issue, first, last = next(events), list[Event](), deque[Event](maxlen=LISTED_FETCHES)
    fetchers, plays, partial, before = Counter[str](), 0, 0, 0
    for fetch in events:
        (first if len(first) < LISTED_FETCHES else last).append(fetch)
        fetchers[fetch.by] += 1
        plays += fetch.kind != "fetched"
        partial += fetch.kind == "fetched" and fetch.sent != fetch.size
        before += not fetch.is_after_trace
    busiest = fetchers.most_common(LISTED_FETCHERS)
    named = [*(event.by for event in (issue, *first, *last)), *(id for id, _ in busiest)]
    return History(
        accused=accused,
        recipient=copy.recipient.name,
        is_erased=copy.recipient.name == copy.recipient_id,
        copy_id=copy.id,
        asset_id=copy.asset_id,
        issue=issue,
        first=first,
        last=list(last),
        fetches=fetchers.total() - plays,
        plays=plays,
        partial_fetches=partial,
        fetches_before_trace=before,
        fetchers=busiest,
        fetcher_count=len(fetchers),
        key_names=dict(session.execute(select(ApiKey.id, ApiKey.name).where(ApiKey.id.in_(named))).all()),
    )


def _events(session: Session, copy_id: str, traced_at: datetime) -> Iterator[Event]:
    """The copy's issue and then its fetches and plays, which are never all in memory."""
    bodies = select(LogEntry.body).filter_by(subject=copy_id).order_by(LogEntry.sequence)
    for entry in map(json.loads, session.scalars(bodies.execution_options(yield_per=log.ROWS_PER_BATCH))):
        if (kind := entry["event"].removeprefix("copy.")) == "download_opened":  # it sends nothing itself
            continue
        yield Event(
            sequence=entry["sequence"],
            kind=kind,
            at=(at := datetime.fromisoformat(entry["at"])),
            by=entry.get("link_id", entry["key_id"]),
            sent=entry.get("sent", len(range(*entry["bytes"])) if "bytes" in entry else None),
            size=entry.get("size"),
            is_after_trace=at > traced_at,
        )
