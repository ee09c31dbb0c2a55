"""Reading codewords from SQL, in bulk."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from dyetrace.core.arrays import Bytes
from dyetrace.store.tables import Copy, Recipient
from dyetrace.tracing.ledger import Entry

ROWS_PER_BATCH = 512  # small enough to stay in the processor's cache while it is scored
# Looked up for each row, so that a copy whose recipient's row was lost keeps its place.
HOLDER = func.coalesce(
    select(Recipient.person_id).filter_by(id=Copy.recipient_id).scalar_subquery(), Copy.recipient_id
)
ENTRY = Copy.id, HOLDER, Copy.codeword


@dataclass(frozen=True)
class SqlLedger:
    """The `Ledger` as one transaction sees it, in the order of issue. Holders are people's ids."""

    session: Session

    def codewords(self, asset_id: str) -> Iterator[Bytes]:
        query = _in_order(asset_id).add_columns(Copy.codeword).execution_options(yield_per=ROWS_PER_BATCH)
        for batch in self.session.connection().scalars(query).partitions():
            yield np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1)

    def holders(self, asset_id: str) -> list[str]:
        return list(self.session.scalars(_in_order(asset_id).add_columns(HOLDER)))

    def entries_at(self, asset_id: str, places: Collection[int]) -> dict[int, Entry]:
        """Rows are counted rather than numbers trusted: a lost row would else name its neighbour."""
        numbers, first, passed = {}, 0, 0
        for place in sorted(places):
            ahead = _in_order(asset_id).add_columns(Copy.number).where(Copy.number >= first)
            first = numbers[place] = self.session.scalars(ahead.offset(place - passed).limit(1)).one()
            passed = place
        found = (
            select(Copy.number, *ENTRY).filter_by(asset_id=asset_id).where(Copy.number.in_(numbers.values()))
        )
        entries = {
            number: Entry(id, holder, word) for number, id, holder, word in self.session.execute(found)
        }
        return {place: entries[number] for place, number in numbers.items()}


def _in_order(asset_id: str) -> Select[()]:
    return select().where(Copy.asset_id == asset_id).order_by(Copy.number)
