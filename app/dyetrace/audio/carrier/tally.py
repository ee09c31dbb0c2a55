"""Adding up the cells of each copy in a leak, batch by batch, into one reading for each copy."""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import Self

import numpy as np

from dyetrace.audio.carrier import cells, separation
from dyetrace.audio.carrier.cell_values import CellValues
from dyetrace.audio.carrier.likeness import Profile
from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.audio.carrier.separation import Group
from dyetrace.audio.carrier.stretches import Stretch
from dyetrace.codes import pilot
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading

LEAST_PRECISION = 1e-4  # a cell that tells less is an erasure
ENOUGH_VARIANCE = 0.0025  # of nine symbols in ten: a fifth of the step between averages of eight copies
REPEATED_SHARE = 0.8  # of the columns
MOST_COPIES = 250  # each costs a pass over the ledger; further ones are read together, as a blend
CROWDED_NOTE = (
    f"It holds more than {MOST_COPIES} copies of one recording. The rest were read together, so some of their"
    " recipients may be missed. Cut it into shorter files."
)


class Kind(Enum):
    SINGLE = auto()
    BLEND = auto()
    REST = auto()  # unmarked, or faint where there is no clearer tally to join


class Tally:
    """The sums for one reading. A column of the master counts once, since a repeat is no new evidence."""

    def __init__(self, kind: Kind, parameters: EmbeddingParameters) -> None:
        self.kind, self.profile = kind, Profile.of([], parameters)
        self.sums: Floats = np.zeros((2, parameters.code_length))
        self.stretches: list[Stretch] = []
        self.note: str | None = None
        self._counted: set[int] = set()

    @property
    def symbols(self) -> SoftSymbols:
        return SoftSymbols.from_sums(*self.sums)

    def add(self, group: Group) -> None:
        """Precisions are calibrated for each piece of the leak, since its noise may change."""
        by_piece = defaultdict(list)
        for segment in sorted(group.segments, key=lambda segment: -segment.agreement):
            by_piece[segment.piece].append(self._uncounted(segment))
            self.stretches.append(segment.description())
        for cell_values in map(CellValues.joined, by_piece.values()):
            if len(cell_values.values):
                self.sums += cell_values.sums(self.sums.shape[1])
        self.profile += group.profile

    def reading(self, *, sampled: bool) -> Reading:
        longest = max(self.stretches, key=lambda stretch: stretch["seconds"])
        alignment = {
            "matched_seconds": round(len(self._counted) * cells.COLUMN_SECONDS, 2),
            "speed": longest["speed"],
            "pitch": longest["pitch"],
            "sampled": sampled,
            "stretches": sorted(self.stretches, key=lambda stretch: stretch["leak_start"]),
        }
        return Reading(self.symbols, alignment, self.note)

    def is_repeated_by(self, other: Self) -> bool:
        """Whether the other, which is from another mix of the leak's channels, leaves this nothing to add."""
        if self.note or len(self._counted & other._counted) < REPEATED_SHARE * len(self._counted):
            return False
        if self.kind is other.kind is Kind.SINGLE:
            return separation.same_copy(self.profile, [other.profile]) is not None
        return self.kind in (Kind.REST, other.kind)

    def _uncounted(self, segment: AlignedSegment) -> CellValues:
        """The segment's cells in columns that have not been counted, which they then are."""
        is_new = np.array([column not in self._counted for column in segment.columns])
        fresh = (segment.cell_values.precisions > LEAST_PRECISION) & is_new[:, None]
        self._counted.update((segment.column + np.flatnonzero(fresh.any(axis=1))).tolist())
        return segment.cell_values.only(fresh)


class Tallies:
    """A `Tally` for each copy, and at most one each for blends and for the rest."""

    def __init__(self, parameters: EmbeddingParameters) -> None:
        self._parameters = parameters
        self.tallies: list[Tally] = []

    @property
    def has_blend(self) -> bool:
        return any(tally.kind is Kind.BLEND for tally in self.tallies)

    def is_enough(self) -> bool:
        """Whether one of them is so precise that reading more of it would tell nothing."""
        return any(np.quantile(tally.sums[1], 0.1) > 1 / ENOUGH_VARIANCE for tally in self.tallies)

    def add(self, segments: Sequence[AlignedSegment]) -> None:
        for group in separation.groups(segments, self._parameters):
            self._tally_for(group).add(group)

    def _tally_for(self, group: Group) -> Tally:
        if separation.is_blend(group.profile):
            return self._shared(Kind.BLEND)
        singles = [tally for tally in self.tallies if tally.kind is Kind.SINGLE]
        if (same := separation.same_copy(group.profile, [tally.profile for tally in singles])) is not None:
            return singles[same]
        if separation.stands_alone(group.profile):
            if len(singles) < MOST_COPIES:
                return self._opened(Kind.SINGLE)
            (blend := self._shared(Kind.BLEND)).note = CROWDED_NOTE
            return blend
        marked = [tally for tally in self.tallies if tally.kind is not Kind.REST]
        if marked and not self._is_unmarked(group):
            return max(marked, key=lambda tally: tally.profile.pilot_score)
        return self._shared(Kind.REST)

    def _is_unmarked(self, group: Group) -> bool:
        (alone := Tally(Kind.REST, self._parameters)).add(group)
        return pilot.is_unmarked(alone.symbols, self._parameters.biases)

    def _shared(self, kind: Kind) -> Tally:
        return next((tally for tally in self.tallies if tally.kind is kind), None) or self._opened(kind)

    def _opened(self, kind: Kind) -> Tally:
        self.tallies.append(tally := Tally(kind, self._parameters))
        return tally


def distinct(mixes: Sequence[Tallies]) -> list[Tally]:
    """The tallies of several mixes of one leak, the clearest pilot first, less those that repeat another."""
    every = [(mix, tally) for mix in mixes for tally in mix.tallies]
    kept: list[tuple[Tallies, Tally]] = []
    for mix, tally in sorted(every, key=lambda pair: -pair[1].profile.pilot_score):
        if not any(tally.is_repeated_by(other) for source, other in kept if source is not mix):
            kept.append((mix, tally))
    return [tally for _, tally in kept]
