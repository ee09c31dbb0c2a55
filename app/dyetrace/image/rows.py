"""Tables kept as one array for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.arrays import Bits, Integers


@dataclass(frozen=True)
class Rows:
    """A dataclass whose fields are arrays of one length, which are indexed and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, chosen: slice | Integers | Bits) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def places_in_line(labels: Integers) -> Integers:
    """For each label, how many equal ones come before it."""
    order = np.argsort(labels, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return places


def equal_pairs(first: Integers, second: Integers) -> tuple[Integers, Integers]:
    """Every pair of indices at which the two hold the same number."""
    order = np.argsort(first, kind="stable")
    starts, ends = np.searchsorted(first[order], second), np.searchsorted(first[order], second, "right")
    counts = ends - starts
    within = np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
    return order[within], np.repeat(np.arange(len(second)), counts)
