"""Reading an asset's codewords from SQL, in bulk."""

from collections.abc import Collection, Iterator

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from dyetrace.core.arrays import Bytes
from dyetrace.store.tables import Copy

ROWS_PER_BATCH = 512  # small enough to stay in the processor's cache while it is scored


def codewords(session: Session, asset_id: str) -> Iterator[Bytes]:
    """Every codeword of an asset, in the order of issue, in batches of packed rows."""
    query = _in_order(asset_id).add_columns(Copy.codeword).execution_options(yield_per=ROWS_PER_BATCH)
    for batch in session.connection().scalars(query).partitions():
        yield np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1)


def copies_at(session: Session, asset_id: str, places: Collection[int]) -> dict[int, str]:
    """The ids of the copies whose codewords `codewords` yields at these places, in the same transaction.

    Rows are counted rather than numbers trusted: after a row was lost, that would name its neighbour.
    """
    numbers, first, passed = {}, 0, 0
    for place in sorted(places):
        ahead = _in_order(asset_id).add_columns(Copy.number).where(Copy.number >= first)
        first = numbers[place] = session.scalars(ahead.offset(place - passed).limit(1)).one()
        passed = place
    found = select(Copy.number, Copy.id).filter_by(asset_id=asset_id).where(Copy.number.in_(numbers.values()))
    ids = dict(session.execute(found).all())
    return {place: ids[number] for place, number in numbers.items()}


def holders(session: Session, asset_id: str) -> list[str]:
    """The recipient's id for each codeword that `codewords` yields in the same transaction."""
    return list(session.scalars(_in_order(asset_id).add_columns(Copy.recipient_id)))


def _in_order(asset_id: str) -> Select[()]:
    return select().where(Copy.asset_id == asset_id).order_by(Copy.number)
