"""What finders share: joining keys, and choosing candidates among the index's matches."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from dyetrace.core.arrays import Integers
from dyetrace.interfaces.finder import Hits, Landmarks

RIVAL_SHARE = 0.25  # of the best score on a part of a leak; a remaster or a second edition keeps this much
BENEATH_SCORE = 1.25  # is read even beside a far better match, since one recording may lie on top of another
FAINT_SHARE = 0.5  # of the best score, or of 1 if that is less; a lower score is put down to chance
MOST_FAINT_ASSETS = 3  # each costs a reading, and most are chance


@dataclass(frozen=True)
class IndexMatch:
    """The leak seems to hold an asset from ``start`` to ``stop``. A score of 1 or more is beyond chance."""

    asset: int
    score: float
    start: float
    stop: float

    @property
    def is_sure(self) -> bool:
        return self.score >= 1

    def shares_evidence(self, other: Self) -> bool:
        """Whether it rests on the same landmarks of the leak as the other, as a relative's match does."""
        return (self.start, self.stop) == (other.start, other.stop)


M = TypeVar("M", bound=IndexMatch)


def leading(matches: Iterable[M]) -> dict[int, list[M]]:
    """The assets that are worth reading, each with its matches, best first.

    A weak match is left out if a far better one covers the same part of the leak. Only a few assets with
    faint matches are kept, but those that share a kept asset's evidence do not count towards that limit.
    """
    ranked = sorted(matches, key=lambda match: -match.score)
    ranked = [match for match in ranked if match.score >= FAINT_SHARE * min(1, ranked[0].score)]
    scores, starts, stops = np.array([(m.score, m.start, m.stop) for m in ranked]).reshape(-1, 3).T
    assets: dict[int, list[M]] = {}
    faint_assets = 0
    for match in ranked:
        if match.asset not in assets and match.score < BENEATH_SCORE:
            middle = (match.start + match.stop) / 2
            if np.any((starts <= middle) & (middle <= stops) & (RIVAL_SHARE * scores > match.score)):
                continue
            if not (match.is_sure or any(match.shares_evidence(own[0]) for own in assets.values())):
                if faint_assets == MOST_FAINT_ASSETS:
                    continue
                faint_assets += 1
        assets.setdefault(match.asset, []).append(match)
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
