"""Seed extension: following a leak through the lattice, in both directions, while the two agree.

This is a beam search with an X-drop stop, as in BLAST. A letter of the master gains a point, and a *slip*,
which is one edit (a letter added, dropped, replaced or swapped), costs several. The passage ends where the
score peaked.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import OSA

from dyetrace.core.arrays import Bits
from dyetrace.text.common.lattice import Lattice

SLIP_POINTS = 5  # the score rises while fewer than one letter in five is wrong
GIVE_UP_POINTS = 10 * SLIP_POINTS  # enough to get past a replaced word
BEAM_POINTS = 4 * SLIP_POINTS
BEAM_PATHS = 4
DRIFT_LETTERS = 2  # how much longer or shorter slips may make a piece
LETTERS_PER_DRIFT = 16  # a long alternative may drift further


@dataclass(frozen=True)
class Passage:
    """Part of a leak, matched to the pieces from ``first`` on.

    Piece ``first + n`` has its wording ``choices[n]`` in the leak's letters ``cuts[n]`` to ``cuts[n + 1]``.
    """

    first: int
    choices: list[int]
    cuts: list[int]
    score: int

    @property
    def start(self) -> int:
        return self.cuts[0]

    @property
    def end(self) -> int:
        return self.cuts[-1]

    @property
    def pieces(self) -> range:
        return range(self.first, self.first + len(self.choices))


class _Path(NamedTuple):
    score: int
    at: int
    choice: int = 0
    slips: int = 0
    previous: "_Path | None" = None


@dataclass(frozen=True)
class Walker:
    """Walks over the letters ``within`` the leak.

    With ``familiar`` (see `Seeds`), a walk stops at a slip that is itself text of the master. That is how
    a jump from clause 16 to a like-worded clause 45 looks, whereas a true slip makes nonsense.
    """

    lattice: Lattice
    leak: str
    within: range
    familiar: Bits | None = None

    def walk(self, piece: int, at: int) -> Passage:
        """The passage in which ``piece`` starts at the leak's letter ``at``."""
        back = self._follow(range(piece - 1, -1, -1), at)
        forth = self._follow(range(piece, len(self.lattice.pieces)), at)
        steps = back + forth[::-1]
        cuts = [path.at for path in steps]
        cuts.insert(len(back), at)
        score = sum(half[0].score for half in (back, forth) if half)
        return Passage(piece - len(back), [path.choice for path in steps], cuts, score)

    def _follow(self, pieces: range, at: int) -> list[_Path]:
        """The steps of the best path in one direction, the farthest first."""
        peak = _Path(0, at)
        beam = [peak]
        for piece in pieces:
            reached: dict[int, _Path] = {}
            for path in beam:
                for step in self._steps(path, self.lattice.pieces[piece], pieces.step):
                    if step.at not in reached or step.score > reached[step.at].score:
                        reached[step.at] = step
            ranked = sorted(reached.values(), key=lambda path: -path.score)[:BEAM_PATHS]
            if not ranked or ranked[0].score < peak.score - GIVE_UP_POINTS or self._jumps(ranked):
                break
            beam = [path for path in ranked if path.score >= ranked[0].score - BEAM_POINTS]
            if beam[0].score >= peak.score:
                peak = beam[0]
        steps = []
        while peak.previous:
            steps.append(peak)
            peak = peak.previous
        return steps

    def _steps(self, path: _Path, wordings: tuple[str, ...], direction: int) -> Iterator[_Path]:
        room = self.within.stop - path.at if direction > 0 else path.at - self.within.start
        for choice, wording in enumerate(wordings):
            size = len(wording)
            if size <= room and self._span(path.at, direction * size) == wording:
                yield _Path(path.score + size, path.at + direction * size, choice, 0, path)
                continue
            drift = DRIFT_LETTERS + size // LETTERS_PER_DRIFT
            for length in range(max(0, size - drift), min(size + drift, room) + 1):
                slips = OSA.distance(wording, self._span(path.at, direction * length))
                score = path.score + size - SLIP_POINTS * slips
                yield _Path(score, path.at + direction * length, choice, slips, path)

    def _span(self, at: int, length: int) -> str:
        return self.leak[at : at + length] if length > 0 else self.leak[at + length : at]

    def _jumps(self, ranked: list[_Path]) -> bool:
        best = ranked[0]
        if self.familiar is None or best.previous is None or not all(path.slips for path in ranked):
            return False
        start, end = sorted((best.previous.at, best.at))
        return bool(self.familiar[max(0, start - self.lattice.kmer_letters + 1) : end + 1].all())
