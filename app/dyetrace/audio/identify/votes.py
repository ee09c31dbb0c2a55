"""From matching triplets to places: those of one asset that lie on a line in time, at one pitch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dyetrace.core.arrays import Floats, Integers
from dyetrace.interfaces.candidates import IndexMatch

CELL_SECONDS = 1.5  # holds the offsets of a line whose tempo is 3% from the one tried
MOST_CELLS, MOST_CELLS_OF_ASSET = 96, 24  # a loop must leave room for other assets
TEMPO_ERRORS = np.array(sorted(np.linspace(-0.048, 0.048, 33), key=abs))  # a tie goes to the smaller
STEP_SECONDS = 0.03  # a line is three of these wide
STRAY_CENTS = 20
MOMENT_SECONDS = 0.12
CHORD_EXPONENT = 0.3  # the triplets of one moment stand or fall together, so they count for less than apart
LEAST_MOMENTS = 3
SURE_VOTES = 12.0  # among thousands of pieces on the same instruments, chance stays below this
VOTES_A_ROOT_SECOND = 2.0  # what is asked besides of a longer line, along which chance gathers more
LEAST_SCORE = 0.2
FIELD_BITS = 16  # hold the cells of 27 hours


@dataclass(frozen=True)
class Place(IndexMatch):
    """The leak's seconds ``start`` to ``stop`` show the master from its second ``origin`` on."""

    origin: float
    tempo: float
    pitch: float
    voters: Floats
    """The seconds of the leak that speak for it."""


@dataclass(frozen=True)
class Votes:
    """One for each landmark that matched a triplet of the leak, under the numbered warp and its tempo."""

    assets: Integers
    weights: Floats
    warps: Integers
    tempos: Floats
    leak_seconds: Floats
    master_seconds: Floats
    shift_cents: Floats


def places(votes: Votes) -> Iterator[Place]:
    """The best line through each of the fullest cells of a coarse grid."""
    taken = np.zeros(len(votes.assets), bool)
    for own in _fullest_cells(votes) if len(taken) else ():
        if len(free := own[~taken[own]]) >= LEAST_MOMENTS:
            on_line, place = _line(votes, free)
            taken[free[on_line]] = True
            if place.score >= LEAST_SCORE:
                yield place


def _fullest_cells(votes: Votes) -> Iterator[Integers]:
    """The votes of one asset and warp in each two neighbouring cells of offset, the most moments first."""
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
    for cell in ranked[_turns(names[ranked] >> 2 * FIELD_BITS) < MOST_CELLS_OF_ASSET][:MOST_CELLS]:
        yield order[firsts[cell] : stops[cell]]


def _turns(labels: Integers) -> Integers:
    """How many times each label has come before."""
    order = np.argsort(labels, kind="stable")
    turns = np.empty(len(labels), np.int64)
    turns[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return turns


def _line(votes: Votes, own: Integers) -> tuple[Integers, Place]:
    """A Hough transform over tempo and offset. Also gives those of ``own`` that lie on the line."""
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
    voters = leak[near]
    moments = np.unique(np.floor(voters / MOMENT_SECONDS), return_inverse=True)[1]
    weights = np.bincount(moments, votes.weights[own[near]]) * np.bincount(moments) ** (CHORD_EXPONENT - 1)
    score = float(weights.sum() / (SURE_VOTES + VOTES_A_ROOT_SECOND * np.sqrt(np.ptp(voters))))
    start, stop, tempo = float(voters.min()), float(voters.max()), float(tempos[row])
    origin = float(np.mean(master[near] - tempo * (voters - start)))
    return near, Place(
        int(votes.assets[own[0]]), score, start, stop, origin, tempo, 2 ** (shift / 1200), voters
    )
