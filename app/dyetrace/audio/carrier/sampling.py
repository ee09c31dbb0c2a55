"""Choosing which pieces of a long leak to read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from dyetrace.audio.align.search import SHORTEST_FRAMES
from dyetrace.audio.carrier import hints, stretches
from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.audio.carrier.stretches import Stretch
from dyetrace.audio.identify.votes import Place
from dyetrace.core import progress

PIECE_FRAMES = 1250  # 40 s, which bounds memory
SWEEP_PIECES = 64  # a longer leak is read in sweeps of about so many pieces, each from end to end
STEP_SECONDS = 0.5  # in which the votes of two places are compared


class Sampler:
    """Reads the pieces of a leak of so many ``frames``, or with ``places`` only those they reach."""

    def __init__(
        self, frames: int, places: Sequence[Place], read: Callable[[int, int], list[AlignedSegment]]
    ) -> None:
        edges = np.linspace(0, frames, -(-frames // PIECE_FRAMES) + 1).astype(int).tolist()
        pieces = [hints.trimmed(places, *piece) if places else piece for piece in pairwise(edges)]
        self._pieces = [(first, stop) for first, stop in pieces if stop - first >= SHORTEST_FRAMES]
        self._places, self._read = [place for place in places if place.is_sure], read
        self._found: dict[int, list[Stretch]] = {}  # for each piece that has been read

    @property
    def has_skipped(self) -> bool:
        return len(self._found) < len(self._pieces)

    def batches(self, is_enough: Callable[[], bool]) -> Iterator[list[AlignedSegment]]:
        """Read in sweeps until ``is_enough``, and then wherever the leak may have been cut.

        A clip of someone else's copy shows as a cut, so it is read however short it is.
        """
        sweeps = -(-len(self._pieces) // SWEEP_PIECES)
        for sweep in range(sweeps):
            if sweep and is_enough():
                break
            yield self._batch(range(sweep, len(self._pieces), sweeps))
        while pending := list(self._near_cuts()):
            yield self._batch(pending[:SWEEP_PIECES])

    def _batch(self, numbers: Sequence[int]) -> list[AlignedSegment]:
        batch = []
        for number in numbers:
            progress.report(len(self._found) / len(self._pieces))
            segments = self._read(*self._pieces[number])
            self._found[number] = [segment.description() for segment in segments]
            batch += segments
        return batch

    def _near_cuts(self) -> Iterator[int]:
        """The next unread pieces: the leak's end, and the middle of each gap that may hold a cut."""
        for before, after in pairwise(sorted(self._found)):
            earlier, later, gap = self._found[before], self._found[after], range(before + 1, after)
            if gap and earlier and later and stretches.continues(earlier[-1], later[0]):
                longest = max(earlier[-1], later[0], key=lambda stretch: stretch["seconds"])
                yield from (number for number in gap if self._is_out_of_line(number, longest))
            elif gap:
                yield gap[len(gap) // 2]
        if self._pieces and (last := len(self._pieces) - 1) not in self._found:
            yield last

    def _is_out_of_line(self, number: int, stretch: Stretch) -> bool:
        """Whether the index found part of this piece elsewhere in the master than the stretch leads to.

        A master that repeats itself matches elsewhere too, so that counts only where the line has few votes.
        """
        places = hints.within(self._places, *self._pieces[number])
        if hints.may_lack_repeats(places):
            return False
        in_line = [place for place in places if stretches.is_in_line(stretch, place.start, place.origin)]
        explained = np.concatenate([np.zeros(0), *(place.voters // STEP_SECONDS for place in in_line)])
        return any(np.isin(place.voters // STEP_SECONDS, explained).mean() < 0.5 for place in places)
