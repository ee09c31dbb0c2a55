"""Reading a leak against its master, one piece of the leak at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dyetrace.audio.align.search import SHORTEST_FRAMES, CoarseAligner, Match, Stretch
from dyetrace.audio.carrier import cells, hints
from dyetrace.audio.carrier.cell_values import CellValues
from dyetrace.audio.carrier.segment import AlignedSegment, Piece
from dyetrace.audio.common.waveform import Waveform
from dyetrace.audio.identify.votes import Place
from dyetrace.codes import pilot
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core import progress
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading

PIECE_FRAMES = 1250  # 40 s, which bounds memory
SWEEP_PIECES = 64  # a longer leak is read in sweeps of about so many pieces, each from end to end
ENOUGH_VARIANCE = 0.0025  # of nine symbols in ten: a fifth of the step between averages of eight copies
SURE_PILOT = 4.0  # standard deviations of lean that only a marked copy, rightly aligned, shows
PILOT_PER_AGREEMENT = 20.0  # a place that agrees 5% better is worth one deviation of the pilot
RIVAL_AGREEMENT = 0.85  # of the best place's, below which a place is no longer a rival
MOST_RIVALS = 64  # bounds the time spent on a loop
LEAST_PRECISION = 1e-4  # a cell that tells less is an erasure


def read(
    master: Waveform, parameters: EmbeddingParameters, leak: Waveform, places: Sequence[Place] = ()
) -> Reading | None:
    """The leak's soft symbols, or None if no part of the master is found in it.

    If ``places`` are given, only the pieces of the leak near them are read, and only at their pitches.
    """
    if min(leak.frames, master.frames) < SHORTEST_FRAMES:
        return None
    edges = np.linspace(0, leak.frames, -(-leak.frames // PIECE_FRAMES) + 1).astype(int).tolist()
    pieces = [piece for piece in pairwise(edges) if not places or hints.near(places, *piece)]
    search, sweeps = CoarseAligner(master), -(-len(pieces) // SWEEP_PIECES)
    sums = np.zeros((2, parameters.code_length))
    counted: set[int] = set()
    accounts, is_sampled = [], False
    for sweep in range(sweeps):
        if is_sampled := bool(np.quantile(sums[1], 0.1) > 1 / ENOUGH_VARIANCE):
            break
        for segments in _segments(search, parameters, leak, pieces[sweep::sweeps], places):
            clearest = sorted(segments, key=lambda segment: -segment.agreement)
            cell_values = CellValues.joined([_uncounted(segment, counted) for segment in clearest])
            if len(cell_values.values):
                sums += cell_values.sums(parameters.code_length)
            accounts += [segment.account() for segment in segments]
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


def shows_mark(reading: Reading, parameters: EmbeddingParameters) -> bool:
    return pilot.symbol_score(reading.symbols, parameters.biases) > SURE_PILOT


def _uncounted(segment: AlignedSegment, counted: set[int]) -> CellValues:
    """The cells of columns not yet in ``counted``, which is updated. A repeated column is no new evidence."""
    is_new = np.array([column not in counted for column in segment.columns])
    fresh = (segment.cell_values.precisions > LEAST_PRECISION) & is_new[:, None]
    counted.update((segment.column + np.flatnonzero(fresh.any(axis=1))).tolist())
    return segment.cell_values.only(fresh)


def _segments(
    search: CoarseAligner,
    parameters: EmbeddingParameters,
    leak: Waveform,
    pieces: list[tuple[int, int]],
    places: Sequence[Place],
) -> Iterator[list[AlignedSegment]]:
    """The passages of each of these pieces of the leak that has any."""
    last: AlignedSegment | None = None  # the latest that showed the mark, which the leak may go on from
    for first, stop in pieces:
        progress.report(first / leak.frames)
        guesses = hints.guesses(places, first, stop, last)
        match = search.find(leak.magnitudes(first, stop), guesses, any_pitch=not places)
        if match.stretches:
            piece = Piece(search.master, parameters, leak, first, stop, match)
            found = [_likeliest(piece, search, match, stretch, last) for stretch in match.stretches]
            if segments := _believable([segment for segment in found if segment], parameters.biases):
                marked = [each for each in segments if each.cell_values.pilot(parameters.biases) > SURE_PILOT]
                last = max(marked, key=lambda segment: len(segment.columns), default=last)
                yield segments


def _likeliest(
    piece: Piece, search: CoarseAligner, match: Match, stretch: Stretch, last: AlignedSegment | None
) -> AlignedSegment | None:
    """Among the places that sound like this stretch, the one whose mark the leak carries."""
    biases = piece.parameters.biases
    best = piece.read(stretch)
    if best is None or best.cell_values.pilot(biases) > SURE_PILOT:
        return best

    def merit(segment: AlignedSegment) -> float:
        return segment.cell_values.pilot(biases) + PILOT_PER_AGREEMENT * float(np.log(segment.agreement))

    rivals = search.rivals(match, stretch)
    # The likeliest turn of a loop is where the leak would be if it had not been cut.
    uncut = last.in_master(piece.first + stretch.first) if last else piece.first + stretch.first
    nearest = min(rivals, key=lambda rival: abs(rival.origin - uncut), default=None)
    rivals.sort(key=lambda rival: rival is not nearest)
    is_ambiguous = False
    for rival in filter(None, map(piece.read, rivals[:MOST_RIVALS])):
        if rival.cell_values.pilot(biases) > SURE_PILOT:
            return rival
        is_ambiguous = rival.agreement > RIVAL_AGREEMENT * best.agreement
        # Picking among faint passages by their pilot would fake the lean that `_believable` looks for.
        if rival.is_sure:
            best = max(best, rival, key=merit)
    # The true place may be among those left untried, and a wrong one would read as an unmarked master.
    return best.erased() if is_ambiguous and len(rivals) > MOST_RIVALS else best


def _believable(segments: list[AlignedSegment], biases: Floats) -> list[AlignedSegment]:
    """Passages that only faintly resemble the master count if, taken together, they show its mark."""
    faint = [segment.cell_values for segment in segments if not segment.is_sure]
    if faint and CellValues.joined(faint).pilot(biases) > SURE_PILOT:
        return segments
    return [segment for segment in segments if segment.is_sure]
