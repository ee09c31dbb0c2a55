"""Submitting, reading and deleting a master. A worker registers it: see `tasks`."""

from io import BytesIO
from typing import BinaryIO

from sqlalchemy import select

from dyetrace.codes.tardos.words import BARE_CODE, blank_word
from dyetrace.core.names import base_name
from dyetrace.errors import ConflictError, GoneError
from dyetrace.services import files
from dyetrace.services.access import Caller, owned
from dyetrace.services.jobs import jobs
from dyetrace.store import index
from dyetrace.store.opening import Store
from dyetrace.store.tables import (
    FINISHED,
    Asset,
    Campaign,
    Copy,
    File,
    Registration,
    Render,
    Role,
    new_id,
    now,
)


def submit(
    store: Store,
    caller: Caller,
    master: BinaryIO,
    *,
    title: str | None = None,
    file_name: str | None = None,
    medium: str | None = None,
    assembled: bool = False,
) -> Asset:
    """Keep the master and queue its registration. Unless ``medium`` is given, the content decides it.

    Without a ``title``, it gets one from its tags or its file's name as it is registered.
    """
    with files.received(store, Role.MASTER, [master]) as uploads, store.database.writing() as session:
        asset = Asset(
            id=new_id("ast"),
            title=title,
            file_name=base_name(file_name),
            medium=medium,
            assembled=assembled,
            master_sha256=uploads[0].sha256,
        )
        return jobs.add(store, session, caller, asset, uploads)


def submit_bare_code(store: Store, caller: Caller, code_length: int, *, title: str | None = None) -> Asset:
    return submit(store, caller, BytesIO(blank_word(code_length)), title=title, medium=BARE_CODE)


def registered(asset: Asset) -> Registration:
    """The asset's registration, for work that cannot start without it."""
    if asset.deleted_at:
        raise GoneError("The asset has been deleted.")
    if asset.registration:
        return asset.registration
    if asset.job.error:
        raise ConflictError(f"The asset's master was not accepted: {asset.job.error}")
    raise ConflictError(f"The asset is still being registered. Wait until /v1/assets/{asset.id} is done.")


def master_of(asset: Asset) -> File:
    registered(asset)
    master = asset.job.file(Role.MASTER)
    assert master
    return master


def retitle(store: Store, caller: Caller, asset_id: str, title: str | None) -> Asset:
    with store.database.writing() as session:
        asset = owned(session, caller, Asset, asset_id)
        asset.title = title or asset.title
        return asset


def delete(store: Store, caller: Caller, asset_id: str, *, confirmed: bool = False) -> None:
    """Destroy the master and its key, which ends the fetching and the tracing of its copies."""
    with store.database.writing() as session:
        asset = owned(session, caller, Asset, asset_id)
        if asset.job.status not in FINISHED:
            raise ConflictError(
                f"The asset is still being registered. POST /v1/assets/{asset.id}/cancel first."
            )
        if asset.registration and asset.registration.recipient_count and not confirmed:
            raise ConflictError(
                f"The asset has {asset.registration.recipient_count:,} copies, and deleting it makes them"
                f" untraceable for good. To do so, add ?confirm={asset.id}."
            )
        asset.deleted_at, asset.title, asset.file_name = now(), None, None
        for campaign in session.scalars(select(Campaign).filter_by(workspace_id=caller.workspace_id)):
            for column, value in campaign.without(asset.id).items():
                setattr(campaign, column, value)
        renders = select(Render.job_id).join(Copy).where(Copy.asset_id == asset.id)
        files.release(session, (File.job_id == asset.job_id) | File.job_id.in_(renders))
        store.vault.remove(session, asset.id)
        index.drop(session, asset.id)
        caller.log(session, "asset.deleted", asset_id=asset.id)
    files.purge(store)
