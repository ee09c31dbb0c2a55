"""Submitting a leak. A worker traces it: see `tasks`."""

from collections.abc import Sequence
from typing import BinaryIO

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, checked_bound
from dyetrace.errors import TooLargeError
from dyetrace.services import files
from dyetrace.services.access import Caller, find
from dyetrace.services.assets.assets import registered
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Role, Trace, new_id

MOST_FILES = 100


def submit(
    store: Store,
    caller: Caller,
    leaks: Sequence[BinaryIO],
    asset_id: str | None = None,
    *,
    names: Sequence[str] = (),
    decoder: Decoder = Decoder.JOINT,
    bound: float = DEFAULT_BOUND,
) -> Trace:
    """Keep the files of a leak, and queue their trace: against one asset, or else the whole catalogue."""
    checked_bound(bound)
    if len(leaks) > MOST_FILES:
        raise TooLargeError(f"A trace takes at most {MOST_FILES} files. Send the best of them.")
    if asset_id:
        registered(find(store, caller, Asset, asset_id))
    trace = Trace(id=new_id("trc"), asset_id=asset_id or None, decoder=decoder, false_accusation_bound=bound)
    trace.leak_names = list(names) or [f"file {place}" for place, _ in enumerate(leaks, 1)]
    with files.received(store, Role.LEAK, leaks) as uploads, store.database.writing() as session:
        trace.leak_sha256s = [upload.sha256 for upload in uploads]
        return jobs.add(store, session, caller, trace, uploads)
