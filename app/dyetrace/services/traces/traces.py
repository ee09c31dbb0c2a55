"""Submitting a leak, and listing traces. A worker makes the trace: see `tasks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session, defer, joinedload

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, checked_bound
from dyetrace.core.names import showable
from dyetrace.errors import TooLargeError
from dyetrace.services import access, files
from dyetrace.services.access import Caller, find
from dyetrace.services.assets.assets import registered
from dyetrace.services.jobs import jobs
from dyetrace.services.people import finding
from dyetrace.services.traces import findings
from dyetrace.store.opening import Store
from dyetrace.store.tables import Accused, Asset, Finding, Job, Role, Trace, new_id
from dyetrace.tracing.result import Result

MOST_FILES = 2000


def submit(
    store: Store,
    caller: Caller,
    leaks: Sequence[BinaryIO | Path],
    asset_id: str | None = None,
    *,
    names: Sequence[str] = (),
    decoder: Decoder = Decoder.JOINT,
    bound: float = DEFAULT_BOUND,
) -> Trace:
    """Keep the files of a leak, and queue their trace: against one asset, or else the whole catalogue."""
    checked_bound(bound)
    if len(leaks) > MOST_FILES:
        raise TooLargeError(
            f"A trace takes at most {MOST_FILES:,} files. Send them in an archive, such as a ZIP."
        )
    if asset_id:
        registered(find(store, caller, Asset, asset_id))
    trace = Trace(id=new_id("trc"), asset_id=asset_id or None, decoder=decoder, false_accusation_bound=bound)
    trace.leak_names = [
        showable(name) or f"file {place}" for place, name in enumerate(names or [""] * len(leaks), 1)
    ]
    with files.received(store, Role.LEAK, leaks) as uploads, store.database.writing() as session:
        trace.leak_sha256s = [upload.sha256 for upload in uploads]
        return jobs.add(store, session, caller, trace, uploads)


def page(
    store: Store, caller: Caller, paging: access.Paging, *conditions: ColumnElement[bool] | None
) -> Sequence[Trace]:
    """Without their files and their whole results, which can run to megabytes. See `listed_result`."""
    light = defer(Trace.result), joinedload(Trace.job).raiseload(Job.files)
    return access.page(store, caller, Trace, paging, *conditions, options=light)


def accusing(ids: Select[str]) -> ColumnElement[bool]:
    return Trace.id.in_(select(Accused.trace_id).where(Accused.recipient_id.in_(ids)))


def holding(caller: Caller, word: str) -> ColumnElement[bool]:
    """That the word is in a file's name, an asset's title, or the name or details of an accused."""
    titled = select(Asset.id).where(access.matching(Asset, word))
    return (
        access.matching(Trace, word)
        | Trace.asset_id.in_(titled)
        | Trace.id.in_(select(Finding.trace_id).where(Finding.asset_id.in_(titled)))
        | accusing(finding.ids_matching(caller, word))
    )


def listed_result(session: Session, trace: Trace) -> Result:
    """The abridged result if there is one, or else the whole."""
    stored = trace.abridged_result or session.scalar(select(Trace.result).filter_by(id=trace.id))
    return findings.result(session, trace, stored or {})
