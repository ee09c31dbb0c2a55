"""Finding the passages of a leak in the master, and keeping those that fit only one place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dyetrace.core.arrays import Bits, Integers
from dyetrace.text.align.walk import SLIP_POINTS, Passage, Walker
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.common.seeds import Seeds, find_seeds

BAND_LETTERS = 32  # seeds whose shifts are this close vote for the same place
WINDOW_LETTERS = 256  # of the leak; within this, alternatives change the shift by less than a band
LEAST_VOTES = 2  # single seeds are mostly chance, and too many to extend
ON_PATH_LETTERS = 4  # slips can move a piece's border this far from its seed
RIVALS = 3
LEAD_POINTS = 2 * SLIP_POINTS  # one slip must never decide between two places
WHOLE_COPY_SHARE = 0.5  # of a perfect score: one slip in ten letters


@dataclass(frozen=True)
class Alignment:
    """``placed`` has the passages with one sure place, in the leak's order.

    ``disputed`` marks the leak's letters that two passages put in different places. ``ambiguous`` says
    whether the leak holds text of the master that was left out because it could come from several.
    """

    placed: list[Passage]
    disputed: Bits
    ambiguous: bool


def align(lattice: Lattice, leak: str) -> Alignment:
    seeds = find_seeds(lattice, leak)
    passages = _outermost(list(_passages(lattice, leak, seeds)))
    placed = [passage for passage in passages if _has_one_place(lattice, leak, seeds, passage)]
    if not placed and (whole := _whole_copy(lattice, leak, seeds)):
        return Alignment([whole], np.zeros(len(leak), bool), ambiguous=False)
    ambiguous = len(placed) < len(passages) or (seeds.crowded and not placed)
    return Alignment(placed, _disputed(passages, len(leak)), ambiguous)


def _passages(lattice: Lattice, leak: str, seeds: Seeds) -> Iterator[Passage]:
    """Extend seeds into passages, the best supported first. Seeds within a passage are skipped."""
    walker = Walker(lattice, leak, range(len(leak)), seeds.familiar)
    votes = np.maximum(_votes(seeds, 0), _votes(seeds, 0.5))
    walked = np.zeros(len(leak), bool)
    for seed in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= LEAST_VOTES)]:
        start = int(seeds.starts[seed])
        if walked[start]:
            continue
        passage = walker.walk(int(seeds.pieces[seed]), start)
        walked[start : seeds.ends[seed]] = walked[passage.start : passage.end] = True
        if passage.score >= lattice.shortest_passage:
            yield passage


def _votes(seeds: Seeds, phase: float) -> Integers:
    """How many seeds share each seed's bin of shift and position. ``phase`` offsets the bins."""
    bands = np.floor(seeds.shifts / BAND_LETTERS + phase).astype(np.int64)
    windows = np.floor(seeds.starts / WINDOW_LETTERS + phase).astype(np.int64)
    _, cells, counts = np.unique((bands << 32) + windows, return_inverse=True, return_counts=True)
    return counts[cells]


def _outermost(passages: list[Passage]) -> list[Passage]:
    """In the leak's order, without those that lie inside another."""
    kept: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: (passage.start, -passage.end)):
        if not kept or passage.end > kept[-1].end:
            kept.append(passage)
    return kept


def _disputed(passages: list[Passage], letters: int) -> Bits:
    disputed, claims = np.zeros(letters, bool), np.full(letters, -1, np.int32)
    for passage in passages:
        span, pieces = slice(passage.start, passage.end), np.repeat(passage.pieces, np.diff(passage.cuts))
        # Two walks along the same text may give a letter at a border to either piece.
        disputed[span] |= (claims[span] >= 0) & (np.abs(claims[span] - pieces) > 1)
        claims[span] = pieces
    return disputed


def _has_one_place(lattice: Lattice, leak: str, seeds: Seeds, passage: Passage) -> bool:
    """Whether two disjoint seeds support the passage's place, and no other place fits nearly as well."""
    inside = np.arange(*np.searchsorted(seeds.starts, [passage.start, passage.end]))
    inside = inside[seeds.ends[inside] <= passage.end]
    steps = seeds.pieces[inside] - passage.first
    misses = np.abs(np.take(passage.cuts, steps, mode="clip") - seeds.starts[inside])
    on_path = (steps >= 0) & (steps < len(passage.choices)) & (misses <= ON_PATH_LETTERS)
    own, others = inside[on_path], inside[~on_path]
    # Often repeated text has no seeds to offer as rivals, and one slip in it can create a false seed.
    if not len(own) or seeds.ends[own].min() > seeds.starts[own].max():
        return False
    walker = Walker(lattice, leak, range(passage.start, passage.end))
    bands = seeds.shifts[others] // BAND_LETTERS
    names, votes = np.unique(bands, return_counts=True)
    for band in names[np.argsort(-votes, kind="stable")[:RIVALS]]:
        seed = others[bands == band][0]
        if walker.walk(int(seeds.pieces[seed]), int(seeds.starts[seed])).score > passage.score - LEAD_POINTS:
            return False
    return True


def _whole_copy(lattice: Lattice, leak: str, seeds: Seeds) -> Passage | None:
    """A leak that is the master from end to end needs no seeds, however short or repetitive it is."""
    passage = Walker(lattice, leak, range(len(leak)), seeds.familiar).walk(0, 0)
    whole = passage.end == len(leak) > 0 and len(passage.choices) == len(lattice.pieces)
    return passage if whole and passage.score >= WHOLE_COPY_SHARE * len(leak) else None
