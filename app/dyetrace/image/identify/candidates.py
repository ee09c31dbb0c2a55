"""Choosing the assets that a leak is read against.

Catalogues hold relatives: crops, retouched versions and frames of a burst. Only the mark can tell which of
them leaked, so every asset is a candidate that matches about as well as the best one in its place.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image

from dyetrace.image.common.geometry import UNIT_SQUARE, project
from dyetrace.image.common.planes import rescaling
from dyetrace.image.common.views import Views
from dyetrace.image.identify import shades, wholes
from dyetrace.image.identify.panels import panels, upright
from dyetrace.image.identify.search import search
from dyetrace.image.identify.verification import VerifiedMatch, clear
from dyetrace.interfaces.finder import Candidate, LookUp

LEAST_SCORE = 2.5
RIVAL_SHARE = 0.25  # of the score that an exact relative of the best match would have
MOST_LONG_SHOTS = 3  # matches that may be chance, and one more for each further place in the leak
TWIN_SHARE = 0.15  # of a picture's side: how far apart the corners of two frames of a burst may land
SMOOTH_KEYPOINTS = 150  # with fewer firm ones, a leak may match the grain of one relative and not of another
LEAST_LIKENESS = 0.6
BEST_LOOKALIKES = 2  # by each kind of landmark
TIED_LIKENESS = 0.15  # how far noise moves the likeness of shades
MIDDLE = np.array([(0.5, 0.5)])

Hint = list[VerifiedMatch | None]
"""The places where an asset may lie, the likeliest first. None stands for an unknown place."""


def candidates(leak: Views, look_up: LookUp) -> list[Candidate]:
    """The likeliest first, each with a `Hint`."""
    found = list(_worth_reading(search(leak, look_up)))
    lookalikes = sorted(_by_appearance(leak, look_up, clear(found)), key=lambda candidate: -candidate.score)
    chosen: dict[int, Candidate] = {}
    for each in (*map(_candidate, clear(found)), *lookalikes):
        chosen.setdefault(each.asset, Candidate(each.asset, each.score, [])).hint.extend(each.hint)
    # The place of a faint match may be chance even where its asset is right, so it comes last.
    for match in found:
        chosen.setdefault(match.asset, _candidate(match))
    return list(chosen.values())


def _candidate(match: VerifiedMatch) -> Candidate:
    return Candidate(match.asset, match.score, [match])


def _worth_reading(found: list[VerifiedMatch]) -> Iterator[VerifiedMatch]:
    """The best clear match in each place with its rivals, and a few long shots with their twins."""
    leaders: list[VerifiedMatch] = []
    long_shots: list[VerifiedMatch] = []
    for match in found:
        if any(_is_twin(match, other) for other in long_shots):
            yield match
        elif match.score >= LEAST_SCORE:
            better = [leader for leader in leaders if leader.covers(match.points).mean() > 0.5]
            has_room = len(long_shots) < MOST_LONG_SHOTS + max(0, len(leaders) - 1)
            if match.is_clear and not better:
                leaders.append(match)
                yield match
            elif any(_is_rival(match, leader) for leader in better):
                yield match
            elif has_room and (match.is_clear or not better):
                long_shots.append(match)
                yield match


def _is_rival(match: VerifiedMatch, leader: VerifiedMatch) -> bool:
    """Whether it scores about as a relative of the leader would.

    A crop of the leader has only the leader's inliers within it to match. A picture that the leader is a crop
    of has its landmarks spread over a larger area.
    """
    expected = leader.score * match.covers(leader.points).mean() * min(1, leader.area / match.area)
    return bool(match.score >= RIVAL_SHARE * expected)


def _is_twin(match: VerifiedMatch, other: VerifiedMatch) -> bool:
    """Whether two assets lie alike in the leak, as the frames of a burst do and chance matches do not."""
    if len(match.points) < len(other.points) / 2:
        return False
    here, there = (project(each.homography, UNIT_SQUARE) for each in (match, other))
    return bool(np.abs(here - there).max() < TWIN_SHARE * other.area**0.5)


def _by_appearance(leak: Views, look_up: LookUp, known: list[VerifiedMatch]) -> Iterator[Candidate]:
    """The assets that look like the leak, or like a panel of it, where keypoints leave room for doubt."""
    if not any(match.is_strong for match in known) or len(leak.coarse.firm()) < SMOOTH_KEYPOINTS:
        for asset, score in _lookalikes(leak.thumbnail, look_up).items():
            yield Candidate(asset, score, [None])
    for panel in panels(leak.thumbnail):
        homography = rescaling(leak.thumbnail.size, leak.size) @ panel
        if not any(match.is_strong and match.covers(project(homography, MIDDLE)).all() for match in known):
            for asset, score in _lookalikes(upright(leak.thumbnail, panel), look_up).items():
                yield _candidate(VerifiedMatch(asset, score, homography, np.empty((0, 2))))


def _lookalikes(picture: Image.Image, look_up: LookUp) -> dict[int, float]:
    """The best few by each kind of landmark, and all whose shades match about as well as theirs."""
    by_whole, by_shade = (Counter(kind.likenesses(picture, look_up)) for kind in (wholes, shades))
    both = by_whole + by_shade
    # Many gradients have one look, and many skies one shade, so each kind's ties are settled by the other.
    ranked = [
        [asset for asset, _ in both.most_common() if kind[asset] >= LEAST_LIKENESS]
        for kind in (by_whole, by_shade)
    ]
    least = max(by_shade.values(), default=0) - TIED_LIKENESS
    tied = [asset for asset in ranked[1] if by_shade[asset] >= least]
    return {
        asset: both[asset] for asset in (*ranked[0][:BEST_LOOKALIKES], *ranked[1][:BEST_LOOKALIKES], *tied)
    }
