"""How an asset's code is kept in SQL, and read back in bulk."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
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
    """Every codeword of an asset, by `Copy.number`, in batches of packed rows."""
    query = select(Copy.codeword).where(Copy.asset_id == asset_id).order_by(Copy.number)
    for batch in session.connection().scalars(query).partitions(ROWS_PER_BATCH):
        yield np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1)
