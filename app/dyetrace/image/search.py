"""Which assets a leak shows. A costlier look is taken only if the ones before leave the leak unexplained."""

from collections import Counter
from collections.abc import Iterator

from dyetrace.finder import Candidate, LookUp
from dyetrace.image import shades, wholes
from dyetrace.image.keypoints import Keypoints
from dyetrace.image.landmarks import Matches, matches
from dyetrace.image.sightings import Sighting, sightings
from dyetrace.image.views import Views

# How many of the best keypoints each look asks for, and how many signs of each it doubts.
FIRST_LOOK, WIDENED_LOOK, DEEP_LOOK, FINE_LOOK = (1000, 3), (500, 3), (250, 6), (4000, 2)
WIDENINGS = (1.45, 1 / 1.45)  # keypoints bear a stretch of a fifth either way from these
WIDENED_PIXELS = 100_000
CLEAR_SCORE = 8.0
LEAST_SCORE = 2.5
LEAST_UNEXPLAINED = 25  # keypoints outside the assets found: about what the smallest traceable picture has
RIVAL_SHARE = 0.5  # of the best score in a place: near copies of one master score alike
MOST_OUTSIDERS = 3  # that are read beside the clear sightings
MOST_CANDIDATES = 64
LEAST_LIKENESS = 0.6
MOST_LOOKALIKES = 2  # of each kind


def candidates(leak: Views, look_up: LookUp) -> list[Candidate]:
    """The assets that are worth reading. Those that were found by keypoints have their `Sighting` as a hint."""
    found = _worth_reading(search(leak, look_up))
    chosen = [Candidate(sighting.asset, sighting.score, sighting) for sighting in found]
    if _clear(found):
        return chosen
    alike: Counter[int] = Counter()
    for kind in (wholes, shades):
        likeliest = Counter(kind.likenesses(leak.thumbnail, look_up)).most_common(MOST_LOOKALIKES)
        alike.update({asset: likeness for asset, likeness in likeliest if likeness >= LEAST_LIKENESS})
    # Without a hint, an asset is searched for in every way.
    alike.update({weak.asset: weak.score for weak in chosen if weak.asset in alike})
    chosen = [weak for weak in chosen if weak.asset not in alike] + [
        Candidate(*pair) for pair in alike.items()
    ]
    return sorted(chosen, key=lambda candidate: -candidate.score)


def search(leak: Views, look_up: LookUp) -> list[Sighting]:
    """Every asset whose keypoints are in the leak in the right order, the best first."""
    matched = _look(leak.coarse, look_up, FIRST_LOOK)
    found, further = sightings(matched), _further_looks(leak, look_up)
    while not _clear(found) and (more := next(further, None)) is not None:
        matched += more
        found = sightings(matched)
    if len(_unexplained(leak.coarse, found)) >= LEAST_UNEXPLAINED:
        found = sightings(matched + _look(_unexplained(leak.fine, found), look_up, FINE_LOOK))
    return found


def _further_looks(leak: Views, look_up: LookUp) -> Iterator[Matches]:
    wider, taller = (Keypoints.of(leak.grey, WIDENED_PIXELS, widening) for widening in WIDENINGS)
    yield _look(wider, look_up, WIDENED_LOOK) + _look(taller, look_up, WIDENED_LOOK)
    yield _look(leak.coarse, look_up, DEEP_LOOK)


def _look(keypoints: Keypoints, look_up: LookUp, look: tuple[int, int]) -> Matches:
    count, doubts = look
    return matches(keypoints[:count], look_up, doubts)


def _clear(found: list[Sighting]) -> list[Sighting]:
    return [sighting for sighting in found if sighting.score >= CLEAR_SCORE]


def _unexplained(keypoints: Keypoints, found: list[Sighting]) -> Keypoints:
    for sighting in _clear(found):
        keypoints = keypoints[~sighting.covers(keypoints.points)]
    return keypoints


def _worth_reading(found: list[Sighting]) -> list[Sighting]:
    """The best in each place of the leak, its rivals, and a few outsiders."""
    chosen: list[Sighting] = []
    outsiders = 0
    for sighting in found:
        if sighting.score < LEAST_SCORE or len(chosen) == MOST_CANDIDATES:
            break
        best = max((other.score for other in chosen if other.covers(sighting.points).mean() > 0.5), default=0)
        if sighting.score >= max(CLEAR_SCORE, RIVAL_SHARE * best):
            chosen.append(sighting)
        elif outsiders < MOST_OUTSIDERS and (sighting.score >= CLEAR_SCORE or best < 2 * CLEAR_SCORE):
            chosen.append(sighting)
            outsiders += 1
    return chosen
