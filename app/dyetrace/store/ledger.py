"""How an asset's code is kept in SQL, and read back in bulk."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from dyetrace.arrays import Bits, Bytes, Floats
from dyetrace.codes.tardos import BIAS_STEPS
from dyetrace.store.tables import Copy

ROWS_PER_BATCH = 512  # small enough to stay in the processor's cache while it is scored


def pack_biases(biases: Floats) -> bytes:
    return (biases * BIAS_STEPS).astype("<u2").tobytes()


def unpack_biases(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<u2").astype(np.float64) / BIAS_STEPS


def unpack_codeword(packed: bytes, code_length: int) -> Bits:
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=code_length).astype(bool)


def codewords(session: Session, asset_id: str) -> Iterator[Bytes]:
    """Every codeword of an asset, in the order of issue, in batches of packed rows."""
    query = _in_order(asset_id).add_columns(Copy.codeword)
    for batch in session.connection().scalars(query).partitions(ROWS_PER_BATCH):
        yield np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1)


def copy_at(session: Session, asset_id: str, place: int) -> str:
    """The id of the copy whose codeword `codewords` yields at this place, in the same transaction.

    Rows are counted rather than numbers trusted: after a row was lost, that would name its neighbour.
    """
    number = _in_order(asset_id).add_columns(Copy.number).offset(place).limit(1).scalar_subquery()
    return session.scalars(select(Copy.id).filter_by(asset_id=asset_id, number=number)).one()


def _in_order(asset_id: str) -> Select[()]:
    return select().where(Copy.asset_id == asset_id).order_by(Copy.number)
