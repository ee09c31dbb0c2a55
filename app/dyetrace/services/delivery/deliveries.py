"""Files on their way out. A worker renders a copy into a cache: see `tasks`."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import delete, select

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.core.arrays import Bits
from dyetrace.errors import FAULT
from dyetrace.formats import names
from dyetrace.formats.assembly import Assembly
from dyetrace.services import files
from dyetrace.services.access import Caller, owned
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import pieces
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, File, Job, Render, Role, Status, new_id, now

FRESH_SHARE = 0.99
UNSAFE = '"*/:<>?\\|'
LONGEST_STEM_BYTES = 200


@dataclass(frozen=True)
class Delivery:
    """``chunks`` gives the bytes from a start to a stop. ``etag`` changes whenever they do."""

    stem: str
    suffix: str
    content_type: str
    size: int
    etag: str
    chunks: Callable[[int, int], Iterator[bytes]]
    can_resume: bool = True

    @property
    def filename(self) -> str:
        return safe_name(self.stem) + self.suffix

    def account(self, part: range) -> dict[str, object]:
        """What the log says of a part that goes out."""
        return {
            "content_type": self.content_type,
            "etag": self.etag,
            "size": self.size,
            "bytes": [part.start, part.stop],
        }

    def whole(self) -> Iterator[bytes]:
        return self.chunks(0, self.size)


def safe_name(title: str) -> str:
    """A name for a file that any system takes, whatever the title holds."""
    name = "".join(letter if letter.isprintable() and letter not in UNSAFE else "_" for letter in title)
    return name.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". -") or "file"


def of_file(store: Store, file: File, stem: str) -> Delivery:
    chunks = partial(files.chunks, store, file)
    return Delivery(stem, file.suffix, file.content_type, file.size, file.sha256, chunks)


def request(
    store: Store, caller: Caller, copy_id: str, format: str | None = None, *, finished: bool = False
) -> Render | Delivery:
    """The copy in a format, by default its master's, or else the render to wait for before asking again.

    A caller with no worker to make the rest of the pieces needs the copy ``finished``.
    """
    with store.database.reading() as session:
        copy = owned(session, caller, Copy, copy_id)
        asset = owned(session, caller, Asset, copy.asset_id)
        registration = registered(asset)
        format = names.chosen(format, registration.format, registration.formats)
        own = select(Render).filter_by(copy_id=copy.id, format=format)
        known = session.scalar(own)
    if (variants := asset.job.file(Role.VARIANTS)) and format == registration.format:
        return _assembled(store, variants, copy, unpack_codeword(copy.codeword, registration.code_length))
    if not known:
        jobs.require_room(store, caller)
    lost = known.id if known and _is_lost(store, known) else None
    if known and not lost and finished and known.job.status != Status.DONE:
        return known
    if known and not lost and _is_fresh(store, known):
        return _cached(store, known)
    with store.database.writing() as session:
        if (render := session.scalar(own)) and render.id == lost:
            files.release(session, File.job_id == render.job_id)
            session.execute(delete(Job).filter_by(id=render.job_id))
            render = None
        if not render:
            render = Render(id=new_id("rnd"), copy_id=copy.id, format=format)
            return jobs.add(store, session, Caller(caller.workspace_id, caller.key_id), render)
        for file in render.job.files:
            files.give(session, render.job_id, file, store.settings.render_cache_seconds)
    return _cached(store, render) if render.job.files else render


def log(store: Store, caller: Caller, event: str, delivery: Delivery, part: range, **subject: str) -> None:
    """Enter in the log that this part of a file is about to go out."""
    with store.database.writing() as session:
        caller.log(session, event, **subject, **delivery.account(part))


def _assembled(store: Store, variants: File, copy: Copy, codeword: Bits) -> Delivery:
    def chunks(start: int, stop: int) -> Iterator[bytes]:
        with files.opened(store, variants) as content:
            yield from Assembly(content).chunks(codeword, start, stop)

    with files.opened(store, variants) as content:
        size = Assembly(content).size
    etag = hashlib.sha256(f"{variants.sha256}/{copy.id}".encode()).hexdigest()
    return Delivery(copy.id, variants.suffix, variants.content_type, size, etag, chunks)


def _cached(store: Store, render: Render) -> Delivery:
    first = render.job.files[0]
    if render.size is None:
        return of_file(store, first, render.copy_id)
    chunks = partial(pieces.chunks, store, render.job)
    return Delivery(render.copy_id, first.suffix, first.content_type, render.size, render.id, chunks)


def _is_fresh(store: Store, render: Render) -> bool:
    """Whether it has files, whose life is hardly worth prolonging."""
    soon = now() + timedelta(seconds=FRESH_SHARE * store.settings.render_cache_seconds)
    return min((file.expires_at or soon for file in render.job.files), default=soon) > soon


def _is_lost(store: Store, render: Render) -> bool:
    """Whether a file is gone, as after a restore without the cache, or a fault of ours ended its job."""
    job = render.job
    if job.status == Status.FAILED:
        return (job.error_status or FAULT) >= FAULT
    is_gone = not all(store.blobs.exists(file.name) for file in job.files)
    return is_gone or (job.status == Status.DONE and not job.files)
