"""Submitting a master. A worker registers it: see `work.register`."""

from io import BytesIO
from typing import BinaryIO

from dyetrace.errors import ConflictError
from dyetrace.services.access import Caller
from dyetrace.services.jobs import Kind, new_job, uploaded
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Registration, new_id
from dyetrace.text.bare import BareCodes, blank_word


def submit(
    store: Store, caller: Caller, master: BinaryIO, *, title: str | None = None, medium: str | None = None
) -> Asset:
    """Keep the master and queue its registration. Unless ``medium`` is given, the content decides it."""
    asset = Asset(id=new_id("ast"), workspace_id=caller.workspace_id, title=title, medium=medium)
    with uploaded(store, f"masters/{asset.id}", master) as upload, store.database.writing() as session:
        asset.master, asset.master_sha256 = upload.blob, upload.sha256
        asset.job = new_job(store, caller, Kind.REGISTER, upload)
        asset.registration = None
        session.add(asset)
    return asset


def submit_bare_code(store: Store, caller: Caller, code_length: int, *, title: str | None = None) -> Asset:
    return submit(store, caller, BytesIO(blank_word(code_length)), title=title, medium=BareCodes.name)


def registered(asset: Asset) -> Registration:
    """The asset's registration, for work that cannot start without it."""
    if asset.registration:
        return asset.registration
    if asset.job.error:
        raise ConflictError(f"The asset's master was not accepted: {asset.job.error}")
    raise ConflictError(f"The asset is still being registered. Wait until /v1/assets/{asset.id} is done.")
