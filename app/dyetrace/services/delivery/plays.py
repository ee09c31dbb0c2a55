"""Counting and logging what a link's page plays and shows. None of it uses up a download."""

from dyetrace.services.delivery import activity, links
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.visits import Item, Visit
from dyetrace.services.delivery.windows import PROBE_BYTES
from dyetrace.store.tables import Action, Link

EVENTS = {Action.PLAY: "copy.played", Action.VIEW: "copy.shown"}


def record(
    visit: Visit, item: Item, kind: Action, visitor: activity.Visitor, file: Delivery, part: range
) -> bool:
    """Call this before a range goes out. True if it begins a play or view, rather than continuing one.

    Safari asks for a track's first two bytes before it plays, and those count as nothing.
    """
    if item.medium == "audio" and part.stop <= PROBE_BYTES:
        return False
    with visit.store.database.writing() as session:
        links.require_open(link := session.get_one(Link, visit.link.id))
        if activity.continues(session, visit.store, link, kind, visitor, item.copy_id):
            return False
        row = activity.add(session, link, kind, visitor, {item.copy_id: file.format})
        entry = {"copy_id": item.copy_id, "activity_id": row.id, **file.facts}
        activity.log_by(session, link, EVENTS[kind], [entry])
    return True
