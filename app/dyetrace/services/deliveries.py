"""Fetching a copy as a file. A worker renders it into a cache: see `work.render`."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dyetrace.errors import FAULT, UnusableInputError
from dyetrace.services.access import Caller, owned
from dyetrace.services.assets import registered
from dyetrace.services.jobs import Kind, new_job
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Asset, Copy, Job, Render, new_id, now

FORMAT_SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "aif": "aiff"}


@dataclass(frozen=True)
class Delivery:
    path: Path
    filename: str
    content_type: str
    sha256: str


def request(store: Store, caller: Caller, copy_id: str, format: str | None = None) -> Render:
    """The copy's render in a format, by default its master's. One is queued if the cache has none."""
    with store.database.writing() as session:
        copy = owned(session, caller, Copy, copy_id)
        registration = registered(session.get_one(Asset, copy.asset_id))
        format = (format or registration.format).lower()
        format = FORMAT_SPELLINGS.get(format, format)
        if format not in registration.formats:
            raise UnusableInputError(
                f"This asset's copies do not come as {format!r}. Ask for {', '.join(registration.formats)}."
            )
        render = session.scalar(select(Render).filter_by(copy_id=copy.id, format=format))
        if render and not _is_lost(store, render):
            render.wanted_at = now()
            return render
        if render:
            _discard(store, session, render)
        render = Render(id=new_id("rnd"), workspace_id=caller.workspace_id, copy_id=copy.id, format=format)
        render.job = new_job(store, caller, Kind.RENDER)
        session.add(render)
        return render


def locate(store: Store, render: Render) -> Delivery:
    """Where a finished render's bytes are."""
    path, filename = store.blobs.path(str(render.blob)), f"{render.copy_id}{render.suffix}"
    return Delivery(path, filename, str(render.content_type), str(render.sha256))


def log_fetch(store: Store, caller: Caller, render: Render, byte_range: str | None = None) -> None:
    fetch = {"copy_id": render.copy_id, "format": render.format, "sha256": render.sha256, "range": byte_range}
    with store.database.writing() as session:
        log.append(session, caller.workspace_id, caller.key_id, "copy.fetched", [fetch])


def expire(store: Store) -> None:
    """Drop the renders that nobody has asked for lately."""
    stale = Render.wanted_at < now() - timedelta(seconds=store.settings.render_cache_seconds)
    finished = Render.job.has(Job.status.in_(FINISHED))
    with store.database.writing() as session:
        for render in session.scalars(select(Render).where(stale, finished).limit(100)).all():
            _discard(store, session, render)


def _is_lost(store: Store, render: Render) -> bool:
    """Whether its file is gone, as after a restore without the cache, or a fault of ours ended its job."""
    if render.blob:
        return not store.blobs.path(render.blob).exists()
    return render.job.error_status == FAULT


def _discard(store: Store, session: Session, render: Render) -> None:
    session.execute(delete(Job).filter_by(id=render.job_id))
    if render.blob:
        store.blobs.remove(render.blob)
