"""What the log holds about a person."""

from sqlalchemy import CompoundSelect, Select, select, union_all

from dyetrace.store.tables import Accused, Copy, Link


def subjects(ids: Select[str]) -> CompoundSelect[str]:
    """Themselves, their copies and links, and the traces that accuse them."""
    return union_all(
        ids,
        select(Copy.id).where(Copy.recipient_id.in_(ids)),
        select(Link.id).where(Link.recipient_id.in_(ids)),
        select(Accused.trace_id).where(Accused.recipient_id.in_(ids)),
    )
