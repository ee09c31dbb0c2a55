"""Which assets a leak is worth reading against."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image

from dyetrace.image.common.geometry import project
from dyetrace.image.common.planes import rescaling
from dyetrace.image.common.views import Views
from dyetrace.image.identify import shades, wholes
from dyetrace.image.identify.panels import panels, upright
from dyetrace.image.identify.search import search
from dyetrace.image.identify.verification import VerifiedMatch, clear
from dyetrace.interfaces.finder import Candidate, LookUp

LEAST_SCORE = 2.5
RIVAL_SHARE = 0.5  # of the best score in a place: near copies of one master score alike
MOST_OUTSIDERS = 3  # that are read beside the rivals, and one more for each further place
LEAST_LIKENESS = 0.6
MOST_LOOKALIKES = 2  # by each kind of landmark
MOST_CANDIDATES = 100
MIDDLE = np.array([(0.5, 0.5)])


def candidates(leak: Views, look_up: LookUp) -> list[Candidate]:
    """The likeliest first. A hint has the `VerifiedMatch` of each place where the asset may lie."""
    found = _worth_reading(search(leak, look_up))
    by_look = sorted(_by_look(leak, look_up, clear(found)), key=lambda candidate: -candidate.score)
    chosen: dict[int, Candidate] = {}
    for candidate in (
        *map(_candidate, clear(found)),
        *by_look,
        *map(_candidate, (m for m in found if not m.is_clear)),
    ):
        best = chosen.setdefault(candidate.asset, Candidate(candidate.asset, candidate.score, []))
        best.hint.extend(candidate.hint)
    return list(chosen.values())[:MOST_CANDIDATES]


def _candidate(match: VerifiedMatch) -> Candidate:
    return Candidate(match.asset, match.score, [match])


def _worth_reading(found: list[VerifiedMatch]) -> list[VerifiedMatch]:
    """The best in each place of the leak, its rivals, and a few outsiders."""
    chosen: list[VerifiedMatch] = []
    places = outsiders = 0
    for match in found:
        if match.score < LEAST_SCORE or len(chosen) == MOST_CANDIDATES:
            break
        best = max((other.score for other in chosen if other.covers(match.points).mean() > 0.5), default=0)
        is_rival = match.score >= RIVAL_SHARE * best
        if match.is_clear and is_rival:
            chosen.append(match)
            places += not best
        elif outsiders < MOST_OUTSIDERS + max(0, places - 1) and (match.is_clear or is_rival):
            chosen.append(match)
            outsiders += 1
    return chosen


def _by_look(leak: Views, look_up: LookUp, known: list[VerifiedMatch]) -> Iterator[Candidate]:
    """What looks like the leak, or like a panel of it, where keypoints found nothing."""
    if not known:
        yield from (
            Candidate(asset, score, []) for asset, score in _lookalikes(leak.thumbnail, look_up).items()
        )
    for panel in panels(leak.thumbnail):
        homography = rescaling(leak.thumbnail.size, leak.size) @ panel
        if not any(match.covers(project(homography, MIDDLE)).all() for match in known):
            for asset, score in _lookalikes(upright(leak.thumbnail, panel), look_up).items():
                yield _candidate(VerifiedMatch(asset, score, homography, np.empty((0, 2))))


def _lookalikes(picture: Image.Image, look_up: LookUp) -> dict[int, float]:
    kinds = [Counter(kind.likenesses(picture, look_up)) for kind in (wholes, shades)]
    both = kinds[0] + kinds[1]
    # Many gradients have one look, and many skies one shade, so each kind's ties are settled by the other.
    ranked = [[asset for asset, _ in both.most_common() if kind[asset] >= LEAST_LIKENESS] for kind in kinds]
    return {asset: both[asset] for assets in ranked for asset in assets[:MOST_LOOKALIKES]}
