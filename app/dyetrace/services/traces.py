"""Submitting a leak. A worker traces it: see `work.trace`."""

from collections.abc import Iterable
from typing import BinaryIO

from sqlalchemy import select

from dyetrace.codes.decoding import DEFAULT_BOUND, Decoder
from dyetrace.services.access import Caller, find
from dyetrace.services.assets import registered
from dyetrace.services.jobs import Kind, new_job, uploaded
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Recipient, Trace, new_id


def submit(
    store: Store,
    caller: Caller,
    leak: BinaryIO,
    asset_id: str,
    *,
    decoder: Decoder = Decoder.JOINT,
    bound: float = DEFAULT_BOUND,
) -> Trace:
    """Keep the leak and queue its trace."""
    registered(find(store, caller, Asset, asset_id))
    trace = Trace(
        id=new_id("trc"),
        workspace_id=caller.workspace_id,
        asset_id=asset_id,
        decoder=decoder,
        false_accusation_bound=bound,
    )
    with uploaded(store, f"leaks/{trace.id}", leak) as upload, store.database.writing() as session:
        trace.leak, trace.leak_sha256 = upload.blob, upload.sha256
        trace.job = new_job(store, caller, Kind.TRACE, upload)
        session.add(trace)
    return trace


def names_in(store: Store, traces: Iterable[Trace]) -> dict[str, str]:
    """The recipient of each copy that these traces' findings mention, by the copy's id."""
    ids = {lead["copy_id"] for trace in traces if trace.findings for lead in trace.findings["leads"]}
    query = select(Copy.id, Recipient.name).join(Recipient).where(Copy.id.in_(ids))
    with store.database.reading() as session:
        return dict(session.execute(query).all())
