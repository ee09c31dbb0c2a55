"""What finders share: joining keys, and weighing rival claims on a stretch of a leak."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from dyetrace.core.arrays import Integers
from dyetrace.interfaces.finder import Hits, Landmarks

RIVAL_SHARE = 0.25  # of the best claim on a part of a leak; a remaster or a second edition keeps this much
BENEATH_SCORE = 1.25  # earns a reading even if outdone: one recording may lie on top of another
FAINT_SHARE = 0.5  # of the best claim, or of a sure one, below which a claim is taken for chance
MOST_LONG_SHOTS = 3  # of faint assets, and of outdone ones. Each costs a reading, and most are in vain


@dataclass(frozen=True)
class IndexMatch:
    """That the leak holds an asset from ``start`` to ``stop``. A score of 1 or more is beyond chance."""

    asset: int
    score: float
    start: float
    stop: float

    @property
    def is_sure(self) -> bool:
        return self.score >= 1


C = TypeVar("C", bound=IndexMatch)


def leading(matches: Iterable[C]) -> dict[int, list[C]]:
    """The claims of each asset that is not far outdone on some part of the leak, best first."""
    ranked = sorted(matches, key=lambda match: -match.score)
    ranked = [match for match in ranked if match.score >= FAINT_SHARE * min(1, ranked[0].score)]
    scores, starts, stops = np.array([(c.score, c.start, c.stop) for c in ranked]).reshape(-1, 3).T
    assets: dict[int, list[C]] = {}
    long_shots = Counter[bool]()
    for match in ranked:
        if match.asset not in assets:
            middle = (match.start + match.stop) / 2
            is_outdone = np.any((starts <= middle) & (middle <= stops) & (RIVAL_SHARE * scores > match.score))
            if is_outdone and match.score < BENEATH_SCORE:
                continue
            if is_outdone or not match.is_sure:
                long_shots[match.is_sure] += 1
                if long_shots[match.is_sure] > MOST_LONG_SHOTS:
                    continue
            assets[match.asset] = []
        assets[match.asset].append(match)
    return assets


def ranges(firsts: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """The numbers of several ranges, end to end: which range each is from, and the number."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts - np.cumsum(counts) + counts)[owners]


def joined(keys: Integers, ordered: Integers) -> tuple[Integers, Integers]:
    """The two indices of every pair of equal keys. The second array must be in order."""
    firsts = np.searchsorted(ordered, keys)
    return ranges(firsts, np.searchsorted(ordered, keys, "right") - firsts)


class MemoryIndex:
    """An index in memory, of each asset's batches of landmarks. It is a `LookUp`."""

    def __init__(self, assets: Iterable[Iterable[Landmarks]]) -> None:
        rows = [np.zeros((3, 0), np.int64)]
        for asset, batches in enumerate(assets):
            rows += [np.stack([part.keys, part.values, np.full(len(part.keys), asset)]) for part in batches]
        table = np.hstack(rows)
        self.table = table[:, np.argsort(table[0])].copy()

    def __call__(self, keys: Integers) -> Hits:
        return Hits(*self.table[:, joined(np.unique(keys), self.table[0])[1]])
