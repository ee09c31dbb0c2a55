"""Files on their way out. A worker renders a copy into a cache: see `work.render`."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from sqlalchemy import delete, select

from dyetrace import formats
from dyetrace.arrays import Bits
from dyetrace.codes.tardos import unpack_codeword
from dyetrace.errors import FAULT, GoneError
from dyetrace.media.assembly import Assembly
from dyetrace.services import files, jobs
from dyetrace.services.access import Caller, owned
from dyetrace.services.assets import registered
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Asset, Copy, File, Job, Render, Role, new_id

CHUNK_BYTES = 2**20  # each costs the API a trip to a thread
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
    def chunks(start: int, stop: int) -> Iterator[bytes]:
        with _opened(store, file) as content:
            content.seek(start)
            for position in range(start, stop, CHUNK_BYTES):
                yield content.read(min(CHUNK_BYTES, stop - position))

    return Delivery(stem, file.suffix, file.content_type, file.size, file.sha256, chunks)


def request(store: Store, caller: Caller, copy_id: str, format: str | None = None) -> Render | Delivery:
    """The copy in a format, by default its master's, or else the render to wait for before asking again."""
    with store.database.reading() as session:
        copy = owned(session, caller, Copy, copy_id)
        asset = owned(session, caller, Asset, copy.asset_id)
        registration = registered(asset)
        format = formats.chosen(format, registration.format, registration.formats)
        own = select(Render).filter_by(copy_id=copy.id, format=format)
        known = session.scalar(own)
    if (variants := asset.job.file(Role.VARIANTS)) and format == registration.format:
        return _assembled(store, variants, copy, unpack_codeword(copy.codeword, registration.code_length))
    if not known:
        jobs.require_room(store, caller)
    lost = known.id if known and _is_lost(store, known) else None
    with store.database.writing() as session:
        if (render := session.scalar(own)) and render.id == lost:
            files.release(session, File.job_id == render.job_id)
            session.execute(delete(Job).filter_by(id=render.job_id))
            render = None
        if not render:
            render = Render(id=new_id("rnd"), copy_id=copy.id, format=format)
            return jobs.add(store, session, Caller(caller.workspace_id, caller.key_id), render)
        if not (file := render.job.file(Role.CACHE)):
            return render
        files.give(session, render.job_id, file, store.settings.render_cache_seconds)
    return of_file(store, file, copy.id)


def log(store: Store, caller: Caller, event: str, delivery: Delivery, part: range, **subject: str) -> None:
    """Enter in the log that this part of a file is about to go out."""
    with store.database.writing() as session:
        caller.log(session, event, **subject, **delivery.account(part))


def _assembled(store: Store, variants: File, copy: Copy, codeword: Bits) -> Delivery:
    def chunks(start: int, stop: int) -> Iterator[bytes]:
        with _opened(store, variants) as content:
            yield from Assembly(content).chunks(codeword, start, stop)

    with _opened(store, variants) as content:
        size = Assembly(content).size
    etag = hashlib.sha256(f"{variants.sha256}/{copy.id}".encode()).hexdigest()
    return Delivery(copy.id, variants.suffix, variants.content_type, size, etag, chunks)


def _opened(store: Store, file: File) -> BinaryIO:
    try:
        return store.blobs.open(file.name)
    except FileNotFoundError:
        raise GoneError("The file is no longer in the store.") from None


def _is_lost(store: Store, render: Render) -> bool:
    """Whether its file is gone, as after a restore without the cache, or a fault of ours ended its job."""
    if file := render.job.file(Role.CACHE):
        return not store.blobs.exists(file.name)
    return render.job.status in FINISHED and (render.job.error_status or FAULT) >= FAULT
