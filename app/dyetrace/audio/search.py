"""Coarse alignment: which stretches of a master a piece of a leak holds, and at what pitch, to a frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from dyetrace.arrays import Floats, Integers
from dyetrace.audio import paths
from dyetrace.audio.sketch import RELATIVE_WIDTH, TREND_FRAMES, sketch, unit
from dyetrace.audio.track import Track

SECTION_FRAMES = 256  # the unit, of about 8 s, in which a long master is narrowed down
SHORTLIST_SECTIONS = 16
POOLED_FRAMES = 4  # frames to one step of an outline
PHRASE_STEPS = 8  # about 1 s: short enough to match at another tempo
VOTING_SECTIONS = 256  # compared at once, which bounds memory
PITCHES = (1 + RELATIVE_WIDTH) ** np.arange(-20, 21)  # 0.74 to 1.35
PITCHES_TRIED = 3
SURE_SCORE = 0.2  # a path that gains this much a frame ends the search
SHORTEST_FRAMES = 16
BEND_FRAMES = 1.5  # a path that strays further from a straight line is split
RIVAL_SHARE = 0.75  # of the best similarity, above which another place may be the true one
MOST_RIVALS = 24


@dataclass(frozen=True)
class Stretch:
    """The leak's frames ``first`` to ``stop`` show the master from frame ``origin``, ``tempo`` times as fast."""

    first: int
    stop: int
    origin: float
    tempo: float

    def in_master(self, frames: Floats | Integers) -> Floats:
        return self.origin + self.tempo * (np.asarray(frames, float) - self.first)

    @property
    def end(self) -> float:
        return self.origin + self.tempo * (self.stop - self.first)


@dataclass(frozen=True)
class Match:
    """Each item of ``stretches`` lists the places that one part of the leak may show, likeliest first."""

    score: float
    pitch: float
    stretches: list[list[Stretch]]


class Search:
    """Finds pieces of a leak in one master."""

    def __init__(self, master: Track) -> None:
        self.master = master
        self.sections = -(-master.frames // SECTION_FRAMES)
        self.section = lru_cache(2 * SHORTLIST_SECTIONS)(self._section)

    def find(self, magnitudes: Floats, previous: Match | None = None) -> Match:
        """Try the cheap guesses first: that the leak goes on as in ``previous``, or that its pitch is kept."""
        best = Match(0.0, 1.0, [])
        for pitch, sections in self._guesses(magnitudes, previous):
            match = self._follow(sketch(magnitudes, pitch), pitch, sections)
            best = max(best, match, key=lambda match: match.score)
            if best.score > SURE_SCORE * len(magnitudes):
                break
        return best

    def _guesses(self, magnitudes: Floats, previous: Match | None) -> Iterator[tuple[float, Integers]]:
        if previous and previous.stretches:
            section = max(0, int(previous.stretches[-1][0].end) // SECTION_FRAMES - 1)
            yield previous.pitch, np.arange(section, min(section + SHORTLIST_SECTIONS // 2, self.sections))
        if self.sections <= SHORTLIST_SECTIONS:
            yield 1.0, np.arange(self.sections)
        else:
            yield 1.0, _shortlist(self._votes(sketch(magnitudes)))
        votes = np.array([self._votes(sketch(magnitudes, pitch)) for pitch in PITCHES])
        for index in np.argsort(-votes.max(axis=2).sum(axis=1))[:PITCHES_TRIED]:
            yield float(PITCHES[index]), _shortlist(votes[index])

    def _section(self, index: int) -> Floats:
        first = index * SECTION_FRAMES - TREND_FRAMES
        magnitudes = self.master.magnitudes(first, first + SECTION_FRAMES + 2 * TREND_FRAMES)
        return sketch(magnitudes)[TREND_FRAMES:-TREND_FRAMES]

    @cached_property
    def _outlines(self) -> Floats:
        """The whole master, at 8 MB an hour."""
        return np.concatenate([_outline(self.section(n)).astype(np.float16) for n in range(self.sections)])

    def _votes(self, leak: Floats) -> Floats:
        """How well each phrase of the leak matches somewhere in each section: (phrases, sections)."""
        outline = _outline(np.pad(leak, ((0, -len(leak) % (POOLED_FRAMES * PHRASE_STEPS)), (0, 0))))
        steps = SECTION_FRAMES // POOLED_FRAMES
        votes = []
        for start in range(0, len(self._outlines), VOTING_SECTIONS * steps):
            part = self._outlines[start : start + VOTING_SECTIONS * steps].astype(np.float32)
            similar = outline @ np.pad(part, ((0, PHRASE_STEPS), (0, 0))).T
            phrases = np.mean([similar[n::PHRASE_STEPS, n : n + len(part)] for n in range(PHRASE_STEPS)], 0)
            votes.append(phrases.reshape(len(phrases), -1, steps).max(axis=2))
        # The cube lets one sure phrase outvote many that match by chance.
        return np.concatenate(votes, axis=1) ** 3

    def _follow(self, leak: Floats, pitch: float, sections: Integers) -> Match:
        frames = (sections[:, None] * SECTION_FRAMES + np.arange(SECTION_FRAMES)).ravel()
        similarities = leak @ np.concatenate([self.section(index) for index in sections.tolist()]).T
        score, runs = paths.best_path(similarities)
        lines = _joined([line for rows, columns in runs for line in _straightened(rows, frames[columns])])
        return Match(score, pitch, [_rivals(line, similarities, frames) for line in lines])


def _outline(sketched: Floats) -> Floats:
    return unit(sketched.reshape(-1, POOLED_FRAMES, sketched.shape[1]).sum(axis=1))


def _shortlist(votes: Floats) -> Integers:
    """The sections with most votes, and then their neighbours, into which a match may run."""
    totals = votes.sum(axis=0) + votes.max(axis=0)
    return np.sort(np.argsort(-np.maximum(totals, 0.7 * maximum_filter1d(totals, 3)))[:SHORTLIST_SECTIONS])


def _straightened(rows: Integers, frames: Integers) -> Iterator[Stretch]:
    """Straight lines that stay close to the path."""
    if len(rows) < SHORTEST_FRAMES:
        return
    steps = rows - rows[0]
    tempo, origin = np.polyfit(steps, frames, 1)
    strayed = median_filter(frames - origin - tempo * steps, SHORTEST_FRAMES + 1, mode="mirror")
    if np.abs(strayed).max() <= BEND_FRAMES:
        if tempo > 0.5:
            yield Stretch(int(rows[0]), int(rows[-1]) + 1, float(origin), float(tempo))
        return
    bend = int(np.abs(strayed).argmax().clip(SHORTEST_FRAMES // 2, len(rows) - SHORTEST_FRAMES // 2))
    yield from _straightened(rows[:bend], frames[:bend])
    yield from _straightened(rows[bend:], frames[bend:])


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Join neighbours that lie on one line, across whatever drowned the sound between them."""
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


def _rivals(stretch: Stretch, similarities: Floats, frames: Integers) -> list[Stretch]:
    """The stretch, then the other places that match nearly as well, as in looped music."""
    rows = np.arange(stretch.first, stretch.stop)
    totals = np.zeros(len(frames), np.float32)
    for row, step in zip(rows, np.rint(stretch.in_master(rows) - stretch.origin).astype(int), strict=True):
        totals[: max(0, len(frames) - step)] += similarities[row, step:]
    peaks = np.flatnonzero((totals == maximum_filter1d(totals, 5)) & (totals > RIVAL_SHARE * totals.max()))
    origins = frames[peaks[np.argsort(-totals[peaks])]]
    others = origins[np.abs(origins - stretch.origin) > 2][:MOST_RIVALS]
    return [stretch, *(replace(stretch, origin=float(origin)) for origin in others)]
