"""The arrays from which an asset's bounds follow, packed so that they can be stored and checked later."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.scores import symmetric_weights
from dyetrace.core.arrays import Floats


def pack(tested: Mapping[str, tuple[SoftSymbols, Floats]]) -> bytes:
    """By the id of each accused copy: what was read, and the weights that it was tested with."""
    arrays: dict[str, Any] = {}
    for copy_id, (symbols, weights) in tested.items():
        arrays |= {
            copy_id: weights,
            f"{copy_id}.values": symbols.values,
            f"{copy_id}.variances": symbols.variances,
        }
    np.savez(file := BytesIO(), **arrays)
    return file.getvalue()


def unpack(packed: bytes, copy_id: str, biases: Floats) -> tuple[SoftSymbols, Floats]:
    """One copy's. Version 0.1 stored one reading for all of them, and no weights for a pooled test."""
    arrays = np.load(BytesIO(packed))
    prefix = f"{copy_id}." if f"{copy_id}.values" in arrays else ""
    symbols = SoftSymbols(arrays[f"{prefix}values"], arrays[f"{prefix}variances"])
    return symbols, arrays[copy_id] if copy_id in arrays else symmetric_weights(symbols, biases)
