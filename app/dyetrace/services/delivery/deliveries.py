"""Files as they are downloaded: stored files, assembled copies, and copies from the render cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.errors import DyetraceError
from dyetrace.formats import browsers, names
from dyetrace.services import files, verified
from dyetrace.services.access import Caller, owned
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import activity, renders
from dyetrace.services.delivery.assembled import AssembledCopy
from dyetrace.services.delivery.renders import NotReadyError, Renderer
from dyetrace.store import commitments
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, File, FileSummary, Render, Role, Status, now

UNSAFE = '"*/:<>?\\|'
LONGEST_STEM_BYTES = 200
RECENT = timedelta(hours=1)

Wanted = tuple[str, str | None]
"""A copy's id, and a format or None for its master's."""


@dataclass(frozen=True)
class Delivery:
    """A file that can be sent. ``chunks(start, stop)`` yields a range of it, and may raise `NotReadyError`.

    ``etag`` changes whenever the bytes do. ``crc32`` is given for finished copies, which a ZIP can hold,
    and ``format`` for all copies.
    """

    stem: str
    suffix: str
    content_type: str
    size: int
    etag: str
    chunks: Callable[[int, int], Iterator[bytes]]
    can_resume: bool = True
    crc32: Callable[[], int] | None = None
    format: str = ""

    @property
    def filename(self) -> str:
        return safe_name(self.stem) + self.suffix

    @property
    def facts(self) -> dict[str, object]:
        """How the log describes the file."""
        return {"content_type": self.content_type, "etag": self.etag, "size": self.size}

    def account(self, part: range) -> dict[str, object]:
        """How the log describes a range of the file."""
        return {**self.facts, "bytes": [part.start, part.stop]}

    def whole(self) -> Iterator[bytes]:
        return self.chunks(0, self.size)


def safe_name(title: str) -> str:
    """A name for a file that any system takes, whatever the title holds."""
    name = "".join(letter if letter.isprintable() and letter not in UNSAFE else "_" for letter in title)
    return name.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". -") or "file"


def of_file(store: Store, file: File, stem: str) -> Delivery:
    def chunks(start: int, stop: int) -> Iterator[bytes]:
        if start == 0:
            verified.verify_ahead(store, file)
        yield from verified.chunks(store, file, start, stop)

    return Delivery(stem, file.suffix, file.content_type, file.size, file.sha256, chunks)


def of_copies(
    renderer: Renderer, wanted: Sequence[Wanted], *, for_archive: bool = False, start_work: bool = True
) -> list[Delivery]:
    """The copies' files. If any is not ready, its render is queued and `NotReadyError` is raised.

    A large copy is ready as soon as its first piece is stored. An archive needs each one's checksum
    instead, and renders again on the way those that were recently evicted. So it may exceed the cache.
    """
    if for_archive and (pending := renders.pending_jobs(renderer.store, wanted)):
        raise NotReadyError(pending)
    found = [_look_up(renderer, copy_id, format, for_archive) for copy_id, format in wanted]
    if not (waiting := [each for each in found if not each.delivery]):
        if start_work:
            files.touch(renderer.store, [piece for each in found for piece in each.pieces])
        return [each.delivery for each in found if each.delivery]
    known = [each.render for each in waiting if each.render]
    if start_work and len(known) < len(waiting):
        known = renderer.queue([(each.copy_id, each.format) for each in waiting])
    raise NotReadyError([render.job for render in known])


def prepare(renderer: Renderer, copy_id: str, format: str) -> None:
    """Have a copy's file made, if it is not there. Any fault is left for whoever then asks for it."""
    with suppress(DyetraceError):
        of_copies(renderer, [(copy_id, format)])


def request(
    store: Store, caller: Caller, copy_id: str, format: str | None = None, *, finished: bool = False
) -> Render | Delivery:
    """For a caller that runs jobs itself: a copy's file, or the render to run before asking again.

    A ``finished`` file is whole and verified, so reading it needs no worker.
    """
    found = _look_up(renderer := Renderer(store, caller), copy_id, format)
    if found.delivery and (found.delivery.crc32 or not finished):
        with suppress(verified.CacheLostError):
            for piece in found.pieces if finished else ():
                verified.require_intact(store, piece)
            files.touch(store, found.pieces)
            return found.delivery
    return renderer.queue([(found.copy_id, found.format)])[0]


def log(store: Store, caller: Caller, event: str, delivery: Delivery, part: range, **subject: str) -> None:
    """Log that the holder of a key is about to be sent this range of a file."""
    with store.database.writing() as session:
        caller.log(session, event, **subject, **delivery.account(part))
        if event == "copy.fetched":
            activity.add_download_by_key(session, store, caller, subject["copy_id"], delivery.format)


@dataclass(frozen=True)
class _Found:
    copy_id: str
    format: str
    delivery: Delivery | None = None
    render: Render | None = None

    @property
    def pieces(self) -> Sequence[File]:
        return self.render.job.files if self.render else ()


def _look_up(renderer: Renderer, copy_id: str, format: str | None, for_archive: bool = False) -> _Found:
    with renderer.store.database.reading() as session:
        copy = owned(session, renderer.caller, Copy, copy_id)
        asset = owned(session, renderer.caller, Asset, copy.asset_id)
        registration = registered(asset)
        if format != browsers.SCREEN or not renderer.is_for_link:
            format = names.chosen(format, registration.format, registration.formats)
        if variants := asset.job.file(Role.VARIANTS) if format == registration.format else None:
            commitments.require_as_issued(session, copy)
        render, summary = renders.find(session, copy.id, format), session.get(FileSummary, (copy.id, format))
    if variants:
        codeword = unpack_codeword(copy.codeword, registration.code_length)
        assembled = AssembledCopy(renderer.store, variants, copy.id, format, codeword)
        return _Found(copy.id, format, _delivery(assembled.summary, assembled.chunks, assembled.crc32))
    if render and renders.is_stale(render):
        return _Found(copy.id, format)
    if not summary or not _is_ready(render, summary, for_archive):
        return _Found(copy.id, format, render=render)
    chunks, checksum = partial(renderer.chunks, summary, render.job.files if render else ()), summary.crc32
    delivery = _delivery(summary, chunks, None if checksum is None else lambda: checksum)
    return _Found(copy.id, format, delivery, render)


def _is_ready(render: Render | None, summary: FileSummary, for_archive: bool) -> bool:
    if not render:
        return for_archive and summary.crc32 is not None and summary.made_at > now() - RECENT
    if for_archive:
        return render.job.status == Status.DONE
    return bool(render.job.files) and render.job.status != Status.FAILED


def _delivery(
    file: FileSummary, chunks: Callable[[int, int], Iterator[bytes]], crc32: Callable[[], int] | None
) -> Delivery:
    return Delivery(
        file.copy_id,
        file.suffix,
        file.content_type,
        file.size,
        file.etag,
        chunks,
        crc32=crc32,
        format=file.format,
    )
