"""Locating a piece of a leak in its master: in which mix of the channels, and in which repeat of a loop."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dyetrace.audio.align.search import SURE_SCORE, CoarseAligner, Guess, Match, Stretch
from dyetrace.audio.carrier import hints, stretches
from dyetrace.audio.carrier.cell_values import SURE_PILOT, CellValues
from dyetrace.audio.carrier.segment import AlignedSegment, Piece
from dyetrace.audio.common import channels
from dyetrace.audio.common.waveform import HOP_SECONDS, Waveform
from dyetrace.audio.identify.votes import Place
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.embedding import EmbeddingParameters

UNLIKE_CORRELATION = 0.9  # a mix that correlates better with another would be found by a search of that one
CLEAR_SIMILARITY = 0.9  # no other mix could match much better
BETTER_MIX = 1.1  # how many times better another mix must match, so that noise does not choose
PILOT_PER_AGREEMENT = 20.0  # a place that agrees 5% better is worth one standard deviation of the pilot
RIVAL_AGREEMENT = 0.85  # of the best place's, below which a place is no longer a rival
MOST_RIVALS = 64  # bounds the time spent on a loop


class Locator:
    """Aligns and reads pieces of a leak. With ``places`` from the index, only their pitches are tried."""

    def __init__(self, master: Waveform, parameters: EmbeddingParameters, places: Sequence[Place]) -> None:
        self._parameters, self._places = parameters, places
        mixes = [master, *master.remixed(channels.alternatives(master.products))]
        self._aligners = [CoarseAligner(mix) for mix in mixes]
        self._aligner = self._aligners[0]  # of the mix that matched last
        self._last: AlignedSegment | None = None  # the latest with the mark, which the leak may go on from

    def segments(self, leak: Waveform, first: int, stop: int) -> list[AlignedSegment]:
        """What the leak's frames ``first`` to ``stop`` hold of the master, in the leak's order."""
        magnitudes = leak.magnitudes(first, stop)
        match = self._match(magnitudes, first, stop)
        if not match.stretches:
            return []
        match = self._in_best_mix(magnitudes, match)
        piece, biases = (
            Piece(self._aligner.master, self._parameters, leak, first, stop, match),
            self._parameters.biases,
        )
        found = [self._likeliest(piece, match, stretch) for stretch in match.stretches]
        segments = _believable([segment for segment in found if segment], biases)
        marked = [segment for segment in segments if segment.cell_values.pilot(biases) > SURE_PILOT]
        self._last = max(marked, key=lambda segment: len(segment.columns), default=self._last)
        return segments

    def _match(self, magnitudes: Floats, first: int, stop: int) -> Match:
        """Search the mix that matched last, and if the piece is not surely there, those unlike it."""
        guesses, usual = hints.guesses(self._places, first, stop, self._last), self._aligner.master
        best = self._aligner.find(magnitudes, guesses, any_pitch=not self._places)
        if self._places and not hints.within(self._places, first, stop):
            return best
        for aligner in self._aligners:
            if best.score > SURE_SCORE * len(magnitudes):
                break
            if channels.correlation(usual.products, usual.mix, aligner.master.mix) < UNLIKE_CORRELATION:
                match = aligner.find(magnitudes, guesses, any_pitch=not self._places)
                if match.stretches and match.score > BETTER_MIX * best.score:
                    best, self._aligner = match, aligner
        return best

    def _in_best_mix(self, magnitudes: Floats, match: Match) -> Match:
        """A leak of one channel often aligns with the downmix too, but reads far better against its own."""
        if len(self._aligners) == 1 or (similarity := self._aligner.similarity(match)) > CLEAR_SIMILARITY:
            return match
        best = max(self._aligners, key=lambda aligner: aligner.similarity(match))
        if best.similarity(match) > BETTER_MIX * similarity:
            frames = [range(int(stretch.origin), int(stretch.end)) for stretch in match.stretches]
            other = best.find(magnitudes, [Guess(match.pitch, frames)], any_pitch=False)
            if other.stretches and other.score > match.score:
                self._aligner = best
                return other
        return match

    def _likeliest(self, piece: Piece, match: Match, stretch: Stretch) -> AlignedSegment | None:
        """Among the places that sound like this stretch, the one whose mark the leak carries."""
        biases = self._parameters.biases
        best = piece.read(stretch)
        if best is None or best.cell_values.pilot(biases) > SURE_PILOT:
            return best
        start, stop = piece.first + stretch.first, piece.first + stretch.stop
        if self._places and not (best.is_sure or self._last or hints.within(self._places, start, stop)):
            return best  # probably other music on the same instruments, which has many rivals

        def merit(segment: AlignedSegment) -> float:
            return segment.cell_values.pilot(biases) + PILOT_PER_AGREEMENT * float(np.log(segment.agreement))

        rivals = self._aligner.rivals(match, stretch)
        # The likeliest repeat of a loop is where the leak would be if it had not been cut. Past the master's
        # end, that is the start of a further copy.
        uncut = self._last.in_master(start) if self._last else start
        length = self._aligner.master.frames
        nearest = min(
            rivals, key=lambda rival: abs(math.remainder(rival.origin - uncut, length)), default=None
        )
        rivals.sort(key=lambda rival: rival is not nearest)
        is_ambiguous = False
        for rival in filter(None, map(piece.read, rivals[:MOST_RIVALS])):
            if rival.cell_values.pilot(biases) > SURE_PILOT:
                return rival
            is_ambiguous = rival.agreement > RIVAL_AGREEMENT * best.agreement
            # Choosing among faint segments by their pilot would fake the pilot that `_believable` looks for.
            if rival.is_sure:
                best = max(best, rival, key=merit)
        if rivals:
            best = replace(best, details={**best.details, "repeats": _seconds([stretch, *rivals])})
        # The true place may be among those left untried, and a wrong one would read as an unmarked master.
        return best.erased() if is_ambiguous and len(rivals) > MOST_RIVALS else best


def _seconds(places: Sequence[Stretch]) -> list[list[int]]:
    """The spans of the master that these places cover, in whole seconds."""
    spans = ((np.floor(place.origin * HOP_SECONDS), np.ceil(place.end * HOP_SECONDS)) for place in places)
    return [[max(0, int(start)), int(stop)] for start, stop in stretches.merged(spans)]


def _believable(segments: list[AlignedSegment], biases: Floats) -> list[AlignedSegment]:
    """Segments that only faintly resemble the master count if, taken together, they show its pilot."""
    faint = [segment.cell_values for segment in segments if not segment.is_sure]
    if faint and CellValues.joined(faint).pilot(biases) > SURE_PILOT:
        return segments
    return [segment for segment in segments if segment.is_sure]
