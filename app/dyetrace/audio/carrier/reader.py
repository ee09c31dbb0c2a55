"""Reading a leak against its master, one piece of the leak at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dyetrace.audio.align.search import SHORTEST_FRAMES, Match, Search, Stretch
from dyetrace.audio.carrier import cells, hints
from dyetrace.audio.carrier.cell_values import Evidence
from dyetrace.audio.carrier.segment import Passage, Piece
from dyetrace.audio.common.waveform import Track
from dyetrace.audio.identify.votes import Place
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core import progress
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.carrier import Carrier, Reading

PIECE_FRAMES = 1250  # 40 s, which bounds memory
SWEEP_PIECES = 64  # a longer leak is read in sweeps of about so many pieces, each from end to end
ENOUGH_VARIANCE = 0.0025  # of nine symbols in ten: a fifth of the step between averages of eight copies
SURE_PILOT = 4.0  # standard deviations of lean that only a marked copy, rightly aligned, shows
PILOT_PER_AGREEMENT = 20.0  # a place that agrees 5% better is worth one deviation of the pilot
RIVAL_AGREEMENT = 0.85  # of the best place's, below which a place is no longer a rival
MOST_RIVALS = 64  # bounds the time spent on a loop
LEAST_PRECISION = 1e-4  # a cell that tells less is an erasure


def read(master: Track, carrier: Carrier, leak: Track, places: Sequence[Place] = ()) -> Reading | None:
    """The leak's soft symbols, or None if no part of the master is found in it.

    If ``places`` are given, only the pieces of the leak near them are read, and only at their pitches.
    """
    if min(leak.frames, master.frames) < SHORTEST_FRAMES:
        return None
    edges = np.linspace(0, leak.frames, -(-leak.frames // PIECE_FRAMES) + 1).astype(int).tolist()
    pieces = [piece for piece in pairwise(edges) if not places or hints.near(places, *piece)]
    search, sweeps = Search(master), -(-len(pieces) // SWEEP_PIECES)
    sums = np.zeros((2, carrier.code_length))
    counted: set[int] = set()
    accounts, is_sampled = [], False
    for sweep in range(sweeps):
        if is_sampled := bool(np.quantile(sums[1], 0.1) > 1 / ENOUGH_VARIANCE):
            break
        for passages in _passages(search, carrier, leak, pieces[sweep::sweeps], places):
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
        "sampled": is_sampled,
        "stretches": sorted(accounts, key=lambda account: account["leak_start"]),
    }
    return Reading(SoftSymbols.from_sums(*sums), alignment)


def shows_mark(reading: Reading, carrier: Carrier) -> bool:
    """Whether the symbols lean as those of every copy do."""
    symbols = reading.symbols
    evidence = Evidence(np.arange(carrier.code_length), symbols.values, 1 / symbols.variances)
    return evidence.pilot(carrier.biases) > SURE_PILOT


def _uncounted(passage: Passage, counted: set[int]) -> Evidence:
    """The cells of columns not yet in ``counted``, which is updated. A repeated column is no new evidence."""
    is_new = np.array([column not in counted for column in passage.columns])
    fresh = (passage.evidence.precisions > LEAST_PRECISION) & is_new[:, None]
    counted.update((passage.column + np.flatnonzero(fresh.any(axis=1))).tolist())
    return passage.evidence.only(fresh)


def _passages(
    search: Search, carrier: Carrier, leak: Track, pieces: list[tuple[int, int]], places: Sequence[Place]
) -> Iterator[list[Passage]]:
    """The passages of each of these pieces of the leak that has any."""
    last: Passage | None = None  # the latest that showed the mark, which the leak may go on from
    for first, stop in pieces:
        progress.report(first / leak.frames)
        guesses = hints.guesses(places, first, stop, last)
        match = search.find(leak.magnitudes(first, stop), guesses, any_pitch=not places)
        if match.stretches:
            piece = Piece(search.master, carrier, leak, first, stop, match)
            found = [_likeliest(piece, search, match, stretch, last) for stretch in match.stretches]
            if passages := _believable([passage for passage in found if passage], carrier.biases):
                marked = [each for each in passages if each.evidence.pilot(carrier.biases) > SURE_PILOT]
                last = max(marked, key=lambda passage: len(passage.columns), default=last)
                yield passages


def _likeliest(
    piece: Piece, search: Search, match: Match, stretch: Stretch, last: Passage | None
) -> Passage | None:
    """Among the places that sound like this stretch, the one whose mark the leak carries."""
    biases = piece.carrier.biases
    best = piece.read(stretch)
    if best is None or best.evidence.pilot(biases) > SURE_PILOT:
        return best

    def merit(passage: Passage) -> float:
        return passage.evidence.pilot(biases) + PILOT_PER_AGREEMENT * float(np.log(passage.agreement))

    rivals = search.rivals(match, stretch)
    # The likeliest turn of a loop is where the leak would be if it had not been cut.
    uncut = last.in_master(piece.first + stretch.first) if last else piece.first + stretch.first
    nearest = min(rivals, key=lambda rival: abs(rival.origin - uncut), default=None)
    rivals.sort(key=lambda rival: rival is not nearest)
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
