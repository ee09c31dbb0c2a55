"""Counting a link's downloads, and logging what went out by it.

A server cannot know which bytes arrived. So a download is a window of time, in which a file may be retried,
resumed and fetched in ranges. `max_downloads` counts the windows of each file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import GoneError
from dyetrace.services.delivery import activity, links
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.store.opening import Store
from dyetrace.store.tables import Action, DownloadWindow, Link, now

PROBE_BYTES, PROBE_SHARE = 1024, 0.1  # the lesser of the two may go out before a window opens
SIZES_PER_WINDOW = 10
MOST_RANGES = 200  # are remembered; a file that went out in more separate ones counts as unfinished

# Past so many entries for a window, small responses are summed. Or one-byte requests could swell the log.
SEPARATE_ENTRIES, SMALL_SHARE = 100, 0.01
SUMMING_TIME = timedelta(seconds=5)

USED_UP = "This link's downloads are used up. Ask its sender for a new one."


def downloads_left(link: Link, item: str) -> int | None:
    """How many more windows may open, or None if there is no limit."""
    window = _window(link, item)
    return (
        None if link.max_downloads is None else max(0, link.max_downloads - (window.number if window else 0))
    )


def may_fetch(store: Store, link: Link, item: str) -> bool:
    """Whether a request for the whole file would be served."""
    if downloads_left(link, item) != 0:
        return True
    window = _window(link, item)
    return bool(window and _continues(store, link, window, range(window.size), is_validated=False))


def require_any_left(store: Store, link: Link, item: str, *, is_range: bool) -> None:
    """Refuse early, before anything is rendered. A range is judged by `Transfer.begin` alone."""
    if not is_range and not may_fetch(store, link, item):
        raise GoneError(USED_UP)


@dataclass
class Transfer:
    """One response to a link's holder. ``item`` is a copy's id or the ZIP, which holds the ``copies``.

    It ``is_validated`` if the request has `If-Range`, as a browser sends when it resumes.
    """

    store: Store
    link_id: str
    item: str
    copies: activity.Formats
    file: Delivery
    visitor: activity.Visitor
    is_validated: bool = False
    _window_number: int | None = None  # None for a probe

    def begin(self, part: range) -> None:
        """Charge a range that is about to go out, opening a window if need be, or refuse it."""
        with self.store.database.writing() as session:
            links.require_open(link := session.get_one(Link, self.link_id))
            if not (window := _window(link, self.item)):
                link.windows.append(window := DownloadWindow(item=self.item))
                session.flush()
            if not _continues(self.store, link, window, part, self.is_validated):
                if downloads_left(link, self.item) == 0:
                    raise GoneError(USED_UP)
                window.probe_bytes += len(part)
                if window.probe_bytes <= min(PROBE_BYTES, PROBE_SHARE * self.file.size):
                    return
                self._open(session, link, window)
            elif not activity.continues(
                session,
                self.store,
                link,
                Action.DOWNLOAD,
                self.visitor,
                min(self.copies),
                in_zip=self._is_zip,
            ):
                self._record(session, link, is_repeat=True)
            window.size, window.bytes_left = self.file.size, window.bytes_left - len(part)
            window.last_byte_at, self._window_number = now(), window.number

    def end(self, part: range, sent: int) -> None:
        """Log that the first ``sent`` bytes of the range went out, and give back the charge for the rest."""
        with self.store.database.writing() as session:
            link = session.get_one(Link, self.link_id)
            window = session.get_one(DownloadWindow, (link.id, self.item))
            if window.number == (self._window_number or 0):
                window.ranges = _merged([*window.ranges, [part.start, part.start + sent]])[:MOST_RANGES]
            if window.number == self._window_number:
                window.bytes_left, window.last_byte_at = window.bytes_left + len(part) - sent, now()
                window.is_finished |= window.ranges == [[0, self.file.size]]
            if sent:
                self._log(session, link, window, part[:sent])

    def _open(self, session: Session, link: Link, window: DownloadWindow) -> None:
        if window.number:
            window.ranges = []
        window.number, window.bytes_left = window.number + 1, SIZES_PER_WINDOW * self.file.size
        window.probe_bytes, window.entries, window.is_finished = 0, 0, False
        facts = {**self.file.facts, "download": window.number}
        _append(session, link, "copy.download_opened", list(self.copies), facts)
        self._record(session, link, is_repeat=False)

    @property
    def _is_zip(self) -> bool:
        return self.item not in self.copies

    def _record(self, session: Session, link: Link, *, is_repeat: bool) -> None:
        activity.add(
            session,
            link,
            Action.DOWNLOAD,
            self.visitor,
            self.copies,
            in_zip=self._is_zip,
            is_repeat=is_repeat,
        )

    def _log(self, session: Session, link: Link, window: DownloadWindow, sent: range) -> None:
        is_summed = window.entries >= SEPARATE_ENTRIES and len(sent) < SMALL_SHARE * self.file.size
        if window.unlogged and not (is_summed and window.unlogged["etag"] == self.file.etag):
            _log_sum(session, window)
        if is_summed:
            earlier = window.unlogged or {
                "copy_ids": list(self.copies),
                **self.file.facts,
                "sent": 0,
                "requests": 0,
            }
            window.unlogged = earlier | {
                "sent": earlier["sent"] + len(sent),
                "requests": earlier["requests"] + 1,
            }
            window.log_at = window.log_at or now() + SUMMING_TIME
        else:
            window.entries += 1
            facts = {**self.file.account(sent), "sent": len(sent)}
            _append(session, link, "copy.fetched", list(self.copies), facts)


def log_due_sums(store: Store) -> None:
    """Log the small responses that have been summed for `SUMMING_TIME`."""
    due = select(DownloadWindow).where(DownloadWindow.log_at <= now())
    with store.database.reading() as session:
        if not session.scalar(due.limit(1)):
            return
    with store.database.writing() as session:
        for window in session.scalars(due).all():
            _log_sum(session, window)


def _window(link: Link, item: str) -> DownloadWindow | None:
    return next((window for window in link.windows if window.item == item), None)


def _continues(store: Store, link: Link, window: DownloadWindow, part: range, is_validated: bool) -> bool:
    """Whether a request belongs to the latest window."""
    if not window.last_byte_at or window.bytes_left < len(part):
        return False
    if now() < window.last_byte_at + timedelta(seconds=store.settings.download_window_seconds):
        return True
    if part.start > 0:  # the last bytes may have gone out and still have been lost in a buffer
        return is_validated or not window.is_finished
    return not window.is_finished and downloads_left(link, window.item) == 0


def _merged(ranges: Sequence[list[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        elif start < stop:
            merged.append([start, stop])
    return merged


def _log_sum(session: Session, window: DownloadWindow) -> None:
    facts = dict(window.unlogged or {})
    _append(session, session.get_one(Link, window.link_id), "copy.fetched", facts.pop("copy_ids"), facts)
    window.unlogged = window.log_at = None


def _append(
    session: Session, link: Link, event: str, copy_ids: Sequence[str], facts: dict[str, object]
) -> None:
    activity.log_by(session, link, event, [{"copy_id": copy_id, **facts} for copy_id in copy_ids])
