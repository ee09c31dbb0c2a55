"""Tables kept as one array for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.core.arrays import Bits, Integers


@dataclass(frozen=True)
class Rows:
    """A dataclass whose fields are arrays of one length, which are indexed and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, chosen: slice | Integers | Bits) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def occurrence_numbers(labels: Integers) -> Integers:
    """For each label, how many equal ones come before it."""
    order = np.argsort(labels, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return places
