"""The arrays from which an asset's bounds follow, kept so that they can be checked later."""

from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Self

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats


@dataclass(frozen=True)
class Workings:
    """What was read, and the weights that each accused was tested with, by the id of their copy."""

    symbols: SoftSymbols
    weights: Mapping[str, Floats]

    def packed(self) -> bytes:
        arrays: dict[str, Any] = {
            "values": self.symbols.values,
            "variances": self.symbols.variances,
            **self.weights,
        }
        np.savez(file := BytesIO(), **arrays)
        return file.getvalue()

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        arrays = dict(np.load(BytesIO(packed)))
        return cls(SoftSymbols(arrays.pop("values"), arrays.pop("variances")), arrays)
