"""Coarse alignment: which stretches of a master a piece of a leak holds, and at what pitch.

The result is exact to a frame. A long master is first narrowed down to a shortlist of sections. That uses
*outlines*, which are sketches pooled over four frames, and *phrases*, which are about a second of the
leak's outline.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from dyetrace.audio.align import paths
from dyetrace.audio.common.sketch import RELATIVE_WIDTH, TREND_FRAMES, sketch, unit
from dyetrace.audio.common.waveform import HOP_SECONDS, Waveform
from dyetrace.core.arrays import Floats, Integers

SECTION_FRAMES = 256  # about 8 s
SHORTLIST_SECTIONS = 16
POOLED_FRAMES = 4  # frames in one step of an outline
PHRASE_STEPS = 8  # about 1 s: short enough to match at another tempo
SECTION_STEPS = SECTION_FRAMES // POOLED_FRAMES
PART_STEPS = 256 * SECTION_STEPS  # are compared at once, which bounds memory
PITCHES = (1 + RELATIVE_WIDTH) ** np.arange(-20, 21)  # 0.74 to 1.35
PITCHES_TRIED = 3
SURE_SCORE = 0.2  # a path that scores this much for each frame ends the search
SHORTEST_FRAMES = 16  # half a second
SLOWEST_TEMPO = 0.5  # a slower path is resting on a held note
NEIGHBOUR_SHARE = 0.7  # the share of a section's votes that the sections beside it get
BEND_FRAMES = 1.5  # a path that strays further from a straight line is split
RIVAL_SHARE = 0.8  # a place with this share of the best similarity may be the true one
RIVAL_STEPS = 48  # about 6 s from the middle of a stretch are enough to find its repeats


@dataclass(frozen=True)
class Stretch:
    """The leak's frames ``first`` to ``stop`` show the master from frame ``origin`` on, at ``tempo``."""

    first: int
    stop: int
    origin: float
    tempo: float

    def in_master(self, frames: Floats | Integers) -> Floats:
        return np.asarray(self.origin + self.tempo * (frames - self.first))

    @property
    def end(self) -> float:
        return self.origin + self.tempo * (self.stop - self.first)


@dataclass(frozen=True)
class Match:
    """The stretches found in a piece of a leak. ``sketched`` is the piece's sketch at that pitch."""

    score: float
    pitch: float
    stretches: list[Stretch]
    sketched: Floats


@dataclass(frozen=True)
class Guess:
    """A likely pitch for a piece of a leak, and likely frames of the master, the likeliest first."""

    pitch: float
    frames: list[range]


class CoarseAligner:
    """Finds pieces of a leak in one master."""

    def __init__(self, master: Waveform) -> None:
        self.master = master
        decoded = [range(int(s.start / HOP_SECONDS), int(s.stop / HOP_SECONDS)) for s in master.excerpts]
        self.sections = _sections(decoded or [range(master.frames)], master.frames)
        self.section = lru_cache(2 * SHORTLIST_SECTIONS)(self._section)

    def find(self, magnitudes: Floats, guesses: Sequence[Guess], *, any_pitch: bool) -> Match:
        """The best match for a piece with these spectra.

        The cheap attempts come first: the ``guesses``, and then the master's own pitch. Other pitches are
        searched only with ``any_pitch``.
        """
        best = Match(0.0, 1.0, [], magnitudes[:0])
        for pitch, sections in self._attempts(magnitudes, guesses, any_pitch):
            match = self._follow(sketch(magnitudes, pitch), pitch, sections)
            best = max(best, match, key=lambda match: match.score)
            if best.score > SURE_SCORE * len(magnitudes):
                break
        return best

    def similarity(self, match: Match) -> float:
        """The mean similarity, up to 1, along part of a match that may be with another mix."""
        stretch = max(match.stretches, key=lambda part: part.stop - part.first)
        rows = np.arange(stretch.first, stretch.stop)
        frames = np.rint(stretch.in_master(rows)).astype(int).clip(0)
        sections, within = np.divmod(frames, SECTION_FRAMES)
        fullest = int(np.bincount(sections).argmax())
        own = sections == fullest
        return float(np.vecdot(match.sketched[rows[own]], self.section(fullest)[within[own]]).mean())

    def rivals(self, match: Match, stretch: Stretch) -> list[Stretch]:
        """The other places in the whole master that sound much the same, as in a loop. Likeliest first."""
        spanned = int(stretch.end - stretch.origin) - POOLED_FRAMES
        steps = int(np.clip(spanned // POOLED_FRAMES, 1, RIVAL_STEPS))
        skipped = max(0, spanned - steps * POOLED_FRAMES) // 2
        # One phrase for each frame at which a step of the master's outline may begin.
        frames = skipped + np.arange(POOLED_FRAMES)[::-1, None] + np.arange(steps * POOLED_FRAMES)
        rows = stretch.first + np.rint(frames.ravel() / stretch.tempo).astype(int)
        phrases = _outline(match.sketched.take(rows, axis=0, mode="clip"))
        scores = np.concatenate([part.T.ravel() for part in self._scores(phrases, steps)])
        peaks = np.flatnonzero(
            (scores == maximum_filter1d(scores, 7)) & (scores > RIVAL_SHARE * scores.max())
        )
        sections, within = np.divmod(peaks[np.argsort(-scores[peaks])], SECTION_FRAMES)
        origins = self.sections[sections] * SECTION_FRAMES + within - (skipped + POOLED_FRAMES - 1.0)
        return [replace(stretch, origin=origin) for origin in origins if abs(origin - stretch.origin) > 2]

    def _attempts(
        self, magnitudes: Floats, guesses: Sequence[Guess], any_pitch: bool
    ) -> Iterator[tuple[float, Integers]]:
        pitches = dict.fromkeys([*(guess.pitch for guess in guesses), 1.0])
        if len(self.sections) <= SHORTLIST_SECTIONS:
            yield from ((pitch, self.sections) for pitch in pitches)
        else:
            for guess in guesses:
                if len(sections := _sections(guess.frames, self.master.frames)[:SHORTLIST_SECTIONS]):
                    yield guess.pitch, np.sort(sections)
            for pitch in pitches:
                yield pitch, self.sections[_shortlist(self._votes(sketch(magnitudes, pitch)))]
        if any_pitch:
            votes = np.array([self._votes(sketch(magnitudes, pitch)) for pitch in PITCHES])
            for index in np.argsort(-votes.max(axis=2).sum(axis=1))[:PITCHES_TRIED]:
                yield float(PITCHES[index]), self.sections[_shortlist(votes[index])]

    def _section(self, index: int) -> Floats:
        first = index * SECTION_FRAMES - TREND_FRAMES
        magnitudes = self.master.magnitudes(first, first + SECTION_FRAMES + 2 * TREND_FRAMES)
        return sketch(magnitudes)[TREND_FRAMES:-TREND_FRAMES]

    @cached_property
    def _outlines(self) -> Floats:
        """The outline of all sections. It takes 8 MB for an hour."""
        return np.concatenate([_outline(self.section(n)).astype(np.float16) for n in self.sections.tolist()])

    def _scores(self, phrases: Floats, steps: int) -> Iterator[Floats]:
        """How well each phrase of ``steps`` rows matches at each step of the master, in parts."""
        for start in range(0, len(self._outlines), PART_STEPS):
            part = self._outlines[start : start + PART_STEPS + steps].astype(np.float32)
            similar = phrases @ np.pad(part, ((0, steps), (0, 0))).T
            width = min(len(part), PART_STEPS)
            yield np.mean([similar[step::steps, step : step + width] for step in range(steps)], axis=0)

    def _votes(self, leak: Floats) -> Floats:
        """How well each phrase of the leak matches somewhere in each section: (phrases, sections)."""
        phrases = _outline(np.pad(leak, ((0, -len(leak) % (POOLED_FRAMES * PHRASE_STEPS)), (0, 0))))
        parts = self._scores(phrases, PHRASE_STEPS)
        votes = [part.reshape(len(part), -1, SECTION_STEPS).max(axis=2) for part in parts]
        # The cube lets one sure phrase outvote many that match by chance.
        cubed: Floats = np.concatenate(votes, axis=1) ** 3
        return cubed

    def _follow(self, leak: Floats, pitch: float, sections: Integers) -> Match:
        frames = (sections[:, None] * SECTION_FRAMES + np.arange(SECTION_FRAMES)).ravel()
        similarities = leak @ np.concatenate([self.section(index) for index in sections.tolist()]).T
        score, runs = paths.best_path(similarities)
        lines = _joined([line for rows, columns in runs for line in _straightened(rows, frames[columns])])
        return Match(score, pitch, lines, leak)


def _sections(spans: Sequence[range], frames: int) -> Integers:
    """The sections that the spans touch in a master of so many ``frames``, each once, in their order."""
    touched = (
        range(max(0, span.start) // SECTION_FRAMES, -(-min(span.stop, frames) // SECTION_FRAMES))
        for span in spans
    )
    return np.array(list(dict.fromkeys(chain.from_iterable(touched))), np.int64)


def _outline(sketched: Floats) -> Floats:
    return unit(sketched.reshape(-1, POOLED_FRAMES, sketched.shape[1]).sum(axis=1))


def _shortlist(votes: Floats) -> Integers:
    """The sections with most votes, and then their neighbours, into which a match may run."""
    totals = votes.sum(axis=0) + votes.max(axis=0)
    totals = np.maximum(totals, NEIGHBOUR_SHARE * maximum_filter1d(totals, 3))
    return np.sort(np.argsort(-totals)[:SHORTLIST_SECTIONS])


def _straightened(rows: Integers, frames: Integers) -> Iterator[Stretch]:
    """Straight lines that stay close to the path."""
    if len(rows) < SHORTEST_FRAMES:
        return
    steps = rows - rows[0]
    tempo, origin = np.polyfit(steps, frames, 1)
    strayed = median_filter(frames - origin - tempo * steps, SHORTEST_FRAMES + 1, mode="mirror")
    if np.abs(strayed).max() <= BEND_FRAMES:
        if tempo > SLOWEST_TEMPO:
            yield Stretch(int(rows[0]), int(rows[-1]) + 1, float(origin), float(tempo))
        return
    bend = int(np.abs(strayed).argmax().clip(SHORTEST_FRAMES // 2, len(rows) - SHORTEST_FRAMES // 2))
    yield from _straightened(rows[:bend], frames[:bend])
    yield from _straightened(rows[bend:], frames[bend:])


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Join neighbours that lie on one line, even if other sound drowned the master between them."""
    joined = stretches[:1]
    for stretch in stretches[1:]:
        pair = (joined[-1], stretch)
        rows = [np.arange(part.first, part.stop) for part in pair]
        frames = np.concatenate([part.in_master(own) for part, own in zip(pair, rows, strict=True)])
        steps = np.concatenate(rows) - pair[0].first
        tempo, origin = np.polyfit(steps, frames, 1)
        if np.abs(frames - origin - tempo * steps).max() <= BEND_FRAMES:
            joined[-1] = Stretch(pair[0].first, stretch.stop, float(origin), float(tempo))
        else:
            joined.append(stretch)
    return joined
