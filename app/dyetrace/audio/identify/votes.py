"""Grouping a leak's hits in the index into places.

Each hit is a *vote*. A *place* is a set of votes for one asset that lie on a straight line of leak time
against master time, at one pitch. Votes are counted by *moment*, a short step of the leak's time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dyetrace.core.arrays import Floats, Integers
from dyetrace.interfaces.candidates import IndexMatch

CELL_SECONDS = 1.5  # wide enough for the offsets of a line whose tempo is 3% from the one tried
USUAL_CELLS = 96  # the fullest, which are always tried
MOST_CELLS_OF_ASSET = 24  # a loop must leave room for other assets
MOST_FAILURES = 32  # further cells are tried until so many have held no long line
LONG_LINE_MOMENTS = 8  # or half of all the moments of a very short leak
COMMON_HITS = 6  # a key with more hits matches by chance more often, so its votes weigh less
TEMPO_ERRORS = np.array(sorted(np.linspace(-0.048, 0.048, 33), key=abs))  # a tie goes to the smaller
STEP_SECONDS = 0.03  # a line is three such steps wide
STRAY_CENTS = 20
MOMENT_SECONDS = 0.12
CHORD_EXPONENT = 0.3  # n votes in one moment count as n to this power, since they are not independent
LEAST_MOMENTS = 3
SURE_VOTES = 12.0  # chance stays below this, even among thousands of tunes on the same instruments
VOTES_A_ROOT_SECOND = 2.0  # a longer line needs more votes, since it gathers more by chance
LEAST_SCORE = 0.2
REACH_SECONDS = 45.0
FIELD_BITS = 16  # enough to number the cells of 27 hours


@dataclass(frozen=True)
class Place(IndexMatch):
    """The leak's seconds ``start`` to ``stop`` show the master from its second ``origin`` on."""

    origin: float
    tempo: float
    pitch: float
    voters: Floats
    """The leak's second for each vote on the line."""
    reach: tuple[float, float] = (REACH_SECONDS, REACH_SECONDS)
    """For how many seconds before ``start`` and after ``stop`` the recording may go on."""

    @property
    def earliest(self) -> float:
        return self.start - self.reach[0]

    @property
    def latest(self) -> float:
        return self.stop + self.reach[1]

    def in_master(self, leak_second: float) -> float:
        return self.origin + self.tempo * (leak_second - self.start)

    def shares_evidence(self, other: Self) -> bool:
        own = np.unique(self.voters)
        return bool(np.isin(own, other.voters).mean() > 0.5)


@dataclass(frozen=True)
class Votes:
    """One for each landmark that matched a triplet of the leak, under the numbered warp and its tempo.

    ``queries`` numbers the key that was looked up. ``key_hits`` and ``key_assets`` say how many landmarks and
    how many assets in the index have that key.
    """

    assets: Integers
    queries: Integers
    key_hits: Integers
    key_assets: Integers
    warps: Integers
    tempos: Floats
    leak_seconds: Floats
    master_seconds: Floats
    shift_cents: Floats

    @cached_property
    def long_line_moments(self) -> float:
        moments = len(np.unique(np.floor(self.leak_seconds / MOMENT_SECONDS)))
        return float(np.clip(moments / 2, LEAST_MOMENTS, LONG_LINE_MOMENTS))


@dataclass(frozen=True)
class _Line:
    """``members`` are indices of votes. ``moments`` numbers the moment of the leak that each falls in."""

    members: Integers
    moments: Integers
    tempo: float
    shift_cents: float
    is_long: bool


def places(votes: Votes) -> Iterator[Place]:
    """The best line through each of the fullest cells of a coarse grid."""
    if len(votes.assets):
        lines = list(_lines(votes))
        weights = _weights(votes, [line for line in lines if line.is_long])
        found = (_place(votes, line, weights) for line in lines)
        yield from (place for place in found if place.score >= LEAST_SCORE)


def _lines(votes: Votes) -> Iterator[_Line]:
    """Cells are tried for as long as they give long lines, since any number of assets may share a passage."""
    taken, failures = np.zeros(len(votes.assets), bool), 0
    for rank, own in enumerate(_fullest_cells(votes)):
        # A line lies in two overlapping cells, and the first has taken most of the second's votes.
        if len(free := own[~taken[own]]) >= max(LEAST_MOMENTS, len(own) / 2 * (rank >= USUAL_CELLS)):
            yield (line := _line(votes, free))
            taken[line.members] = True
            failures += rank >= USUAL_CELLS and not line.is_long
            if failures == MOST_FAILURES:
                return


def _weights(votes: Votes, lines: list[_Line]) -> Floats:
    """Less for a common key. Repeats within one asset count for less than other assets, as in a loop.

    The hits that lie on ``lines`` count as one: assets that share a passage make no key of it less telling.
    """
    queries = votes.queries[np.concatenate([np.zeros(0, np.int64), *(line.members for line in lines)])]
    surplus = (np.bincount(queries, minlength=votes.queries.max() + 1) - 1).clip(0)[votes.queries]
    commonness = np.sqrt((votes.key_hits - surplus) * (votes.key_assets - surplus).clip(1))
    return np.asarray(np.sqrt(np.minimum(1, COMMON_HITS / commonness)))


def _fullest_cells(votes: Votes) -> Iterator[Integers]:
    """The votes of one asset and warp in each two neighbouring cells of offset.

    The cells with the most moments come first.
    """
    elapsed = votes.leak_seconds - (votes.leak_seconds.min() + votes.leak_seconds.max()) / 2
    offsets = np.floor((votes.master_seconds - votes.tempos * elapsed) / CELL_SECONDS).astype(np.int64)
    cells = (votes.assets << 2 * FIELD_BITS) + (votes.warps << FIELD_BITS) + offsets - offsets.min()
    order = np.argsort(cells)
    names, firsts, numbers = np.unique(cells[order], return_index=True, return_inverse=True)
    stops = np.searchsorted(cells[order], names + 2)
    moments = ((elapsed[order] - elapsed.min()) / MOMENT_SECONDS).astype(np.int64)
    counts = np.bincount(np.unique(numbers << FIELD_BITS | moments) >> FIELD_BITS)
    counts[:-1] += counts[1:] * (np.diff(names) == 1)
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= LEAST_MOMENTS)]
    _, bests, owners = np.unique(names[ranked] >> 2 * FIELD_BITS, return_index=True, return_inverse=True)
    is_allowed = _occurrences(owners) < MOST_CELLS_OF_ASSET
    is_promising = counts[ranked] >= np.maximum(votes.long_line_moments, counts[ranked[bests[owners]]] / 3)
    for cell in ranked[is_allowed & (is_promising | (np.cumsum(is_allowed) <= USUAL_CELLS))]:
        yield order[firsts[cell] : stops[cell]]


def _occurrences(labels: Integers) -> Integers:
    """How many times each label has come before."""
    order = np.argsort(labels, kind="stable")
    counts = np.empty(len(labels), np.int64)
    counts[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return counts


def _line(votes: Votes, own: Integers) -> _Line:
    """The line through most of these votes, by a Hough transform over tempo and offset."""
    leak, master, shifts = votes.leak_seconds[own], votes.master_seconds[own], votes.shift_cents[own]
    tempos = votes.tempos[own[0]] * (1 + TEMPO_ERRORS)
    offsets = master - tempos[:, None] * (leak - leak.mean())
    steps = ((offsets - offsets.min()) / STEP_SECONDS).astype(np.int64)
    width = int(steps.max()) + 3
    counts = np.bincount((steps + width * np.arange(len(tempos))[:, None]).ravel())
    row, step = divmod(int(np.convolve(counts, (2, 3, 2), "same").argmax()), width)
    near = np.flatnonzero(np.abs(steps[row] - step) <= 1)
    shift = float(np.sort(shifts[near])[len(near) // 2])
    near = near[np.abs(shifts[near] - shift) < STRAY_CENTS]
    moments = np.unique(np.floor(leak[near] / MOMENT_SECONDS), return_inverse=True)[1]
    return _Line(own[near], moments, float(tempos[row]), shift, moments.max() + 1 >= votes.long_line_moments)


def _place(votes: Votes, line: _Line, weights: Floats) -> Place:
    voters, counts = votes.leak_seconds[line.members], np.bincount(line.moments)
    total = np.bincount(line.moments, weights[line.members]) @ counts ** (CHORD_EXPONENT - 1)
    score = float(total / (SURE_VOTES + VOTES_A_ROOT_SECOND * np.sqrt(np.ptp(voters))))
    start, stop = float(voters.min()), float(voters.max())
    origin = float(np.mean(votes.master_seconds[line.members] - line.tempo * (voters - start)))
    asset, pitch = int(votes.assets[line.members[0]]), 2 ** (line.shift_cents / 1200)
    return Place(asset, score, start, stop, origin, line.tempo, pitch, voters)
