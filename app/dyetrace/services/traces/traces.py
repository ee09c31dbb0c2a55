"""Submitting a leak, and listing traces. A worker makes the trace: see `tasks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, defer, joinedload

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, checked_bound
from dyetrace.core.names import showable
from dyetrace.errors import TooLargeError
from dyetrace.services import access, files
from dyetrace.services.access import Caller, find
from dyetrace.services.assets.assets import registered
from dyetrace.services.jobs import jobs
from dyetrace.services.traces import findings
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Job, Role, Trace, new_id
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


def listed_result(session: Session, trace: Trace) -> Result:
    """The abridged result if there is one, or else the whole."""
    stored = trace.abridged_result or session.scalar(select(Trace.result).filter_by(id=trace.id))
    return findings.result(session, trace, stored or {})
