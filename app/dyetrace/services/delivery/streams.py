"""Preparing a campaign's streams, so that the first press of play does not wait for an encoder.

A campaign can mean days of encoding, and more than the disk holds. So each link only notes how far it has
got. A chore queues a few renders whenever no other job waits: all first tracks, then all second ones.
"""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from dyetrace.formats import browsers
from dyetrace.services.access import Caller, owned
from dyetrace.services.delivery import deliveries, links, renders, visits
from dyetrace.services.jobs import jobs
from dyetrace.store.opening import Store
from dyetrace.store.tables import Campaign, Copy, File, Job, Link, Role, Status, now

EXTRA_LIFE = timedelta(days=7)  # beyond that of other renders, since a mail may lie unread for days
CACHE_SHARE = 0.5  # of the room for caches; the rest is for what people are asking for


def prepare(session: Session, store: Store, link_ids: Sequence[str]) -> None:
    """Have these links' streams rendered, and kept until well after any embargo has ended."""
    chosen = Link.id.in_(link_ids)
    for opening in session.scalars(select(Link.not_before).where(chosen).distinct()).all():
        until = max(now(), opening or now()) + EXTRA_LIFE + _usual_life(store)
        theirs = update(Link).where(chosen, Link.not_before == opening)
        session.execute(theirs.values(next_stream=0, streams_until=until))


def prepare_campaign(store: Store, caller: Caller, campaign_id: str) -> None:
    """For a campaign whose links are sent by another program."""
    with store.database.writing() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        prepare(
            session,
            store,
            session.scalars(select(Link.id).filter_by(campaign_id=campaign.id, revoked_at=None)).all(),
        )


def queue_next(store: Store, send: jobs.Send) -> None:
    """Fill the queue up to one waiting job for each worker, while there is room for what they make."""
    with store.database.reading() as session:
        waiting = session.scalars(select(func.count(Job.id)).filter_by(status=Status.QUEUED)).one()
        unprepared = select(Link).where(Link.next_stream.is_not(None)).order_by(Link.next_stream, Link.id)
        due = session.scalars(unprepared.limit(max(0, max(2, store.settings.workers) - waiting))).all()
        if not due or not _has_room(session, store):
            return
    for link in due:
        _advance(store, send, link)


def cache_seconds(session: Session, store: Store, copy: Copy, format: str) -> float:
    """How long a new render is kept. A stream of a link that is being prepared is kept longer."""
    until = session.scalar(select(func.max(Link.streams_until)).filter_by(recipient_id=copy.recipient_id))
    left = until - now() if until and format in browsers.BY_MEDIUM.values() else timedelta()
    return max(left, _usual_life(store)).total_seconds()


def _advance(store: Store, send: jobs.Send, link: Link) -> None:
    assert link.next_stream is not None
    assert link.streams_until
    is_wanted = links.state(link) in ("open", "embargoed") and now() < link.streams_until
    visit = visits.of(store, link)
    left = visit.streams[link.next_stream :] if is_wanted else []
    if left:
        item = left[0]
        deliveries.prepare(visit.renderer(send), item.copy_id, str(item.stream_format))
    with store.database.writing() as session:
        if left and (render := renders.find(session, item.copy_id, str(item.stream_format))):
            cached = update(File).where(File.job_id == render.job_id, File.expires_at < link.streams_until)
            session.execute(cached.values(expires_at=link.streams_until))
        unchanged = update(Link).filter_by(id=link.id, next_stream=link.next_stream)
        session.execute(unchanged.values(next_stream=link.next_stream + 1 if left[1:] else None))


def _has_room(session: Session, store: Store) -> bool:
    caches = select(func.coalesce(func.sum(File.size), 0)).filter_by(role=Role.CACHE)
    prepared = session.scalars(caches.where(File.expires_at > now() + _usual_life(store))).one()
    room = int(store.settings.disk_budget)
    if not store.settings.s3_url:
        room = min(room, int(session.scalars(caches).one()) + store.scratch.free_bytes())
    return prepared < CACHE_SHARE * room


def _usual_life(store: Store) -> timedelta:
    return timedelta(seconds=store.settings.render_cache_seconds)
