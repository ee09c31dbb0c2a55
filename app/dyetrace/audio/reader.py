"""Reading a leak against its master, one piece of the leak at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.audio import cells
from dyetrace.audio.evidence import Evidence
from dyetrace.audio.passage import Passage, Piece
from dyetrace.audio.search import SHORTEST_FRAMES, Match, Search, Stretch
from dyetrace.audio.track import Track
from dyetrace.codes.soft import SoftSymbols
from dyetrace.medium import Carrier, Reading

PIECE_FRAMES = 1250  # 40 s, which bounds memory
SURE_PILOT = 4.0  # standard deviations of lean that only a marked copy, rightly aligned, shows
PILOT_PER_AGREEMENT = 20.0  # a place that agrees 5% better is worth one deviation of the pilot
RIVAL_AGREEMENT = 0.85  # of the best place's, below which a place is no longer a rival
MOST_RIVALS = 64  # bounds the time spent on a loop
LEAST_PRECISION = 1e-4  # a cell that tells less is an erasure


def read(master: Track, carrier: Carrier, leak: Track) -> Reading | None:
    """The leak's soft symbols, or None if no part of the master is found in it."""
    sums = np.zeros((2, carrier.code_length))
    counted: set[int] = set()
    accounts = []
    for passages in _pieces(master, carrier, leak):
        clearest = sorted(passages, key=lambda passage: -passage.agreement)
        evidence = Evidence.joined([_uncounted(passage, counted) for passage in clearest])
        if len(evidence.values):
            sums += evidence.sums(carrier.code_length)
        accounts += [passage.account() for passage in passages]
    if not accounts:
        return None
    longest = max(accounts, key=lambda account: account["seconds"])
    alignment = {
        "matched_seconds": round(len(counted) * cells.COLUMN_SECONDS, 2),
        "speed": longest["speed"],
        "pitch": longest["pitch"],
        "stretches": accounts,
    }
    return Reading(SoftSymbols.from_sums(*sums), alignment)


def _uncounted(passage: Passage, counted: set[int]) -> Evidence:
    """The cells of columns not yet in ``counted``, which is updated. A repeated column is no new evidence."""
    is_new = np.array([column not in counted for column in passage.columns])
    fresh = (passage.evidence.precisions > LEAST_PRECISION) & is_new[:, None]
    counted.update((passage.column + np.flatnonzero(fresh.any(axis=1))).tolist())
    return passage.evidence.only(fresh)


def _pieces(master: Track, carrier: Carrier, leak: Track) -> Iterator[list[Passage]]:
    """The passages of each piece of the leak that has any."""
    if min(leak.frames, master.frames) < SHORTEST_FRAMES:
        return
    search, match = Search(master), None
    edges = np.linspace(0, leak.frames, -(-leak.frames // PIECE_FRAMES) + 1).astype(int).tolist()
    for first, stop in pairwise(edges):
        match = search.find(leak.magnitudes(first, stop), match)
        if match.stretches:
            piece = Piece(master, carrier, leak, first, stop, match)
            found = [_likeliest(piece, search, match, stretch) for stretch in match.stretches]
            if passages := _believable([passage for passage in found if passage], carrier.biases):
                yield passages


def _likeliest(piece: Piece, search: Search, match: Match, stretch: Stretch) -> Passage | None:
    """Among the places that sound like this stretch, the one whose mark the leak carries."""
    biases = piece.carrier.biases
    best = piece.read(stretch)
    if best is None or best.evidence.pilot(biases) > SURE_PILOT:
        return best

    def merit(passage: Passage) -> float:
        return passage.evidence.pilot(biases) + PILOT_PER_AGREEMENT * float(np.log(passage.agreement))

    rivals = search.rivals(match, stretch)
    is_ambiguous = False
    for rival in filter(None, map(piece.read, rivals[:MOST_RIVALS])):
        if rival.evidence.pilot(biases) > SURE_PILOT:
            return rival
        is_ambiguous = rival.agreement > RIVAL_AGREEMENT * best.agreement
        # Picking among faint passages by their pilot would fake the lean that `_believable` looks for.
        if rival.is_sure:
            best = max(best, rival, key=merit)
    # The true place may be among those left untried, and a wrong one would read as an unmarked master.
    return best.erased() if is_ambiguous and len(rivals) > MOST_RIVALS else best


def _believable(passages: list[Passage], biases: Floats) -> list[Passage]:
    """Passages that only faintly resemble the master count if, taken together, they show its mark."""
    faint = [passage.evidence for passage in passages if not passage.is_sure]
    if faint and Evidence.joined(faint).pilot(biases) > SURE_PILOT:
        return passages
    return [passage for passage in passages if passage.is_sure]
