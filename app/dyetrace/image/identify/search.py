"""Looking a leak's keypoints up. A costlier look is taken only if the ones before leave it unexplained."""

from collections.abc import Iterator

import numpy as np

from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.views import Views
from dyetrace.image.identify.landmarks import Matches, matches
from dyetrace.image.identify.verification import VerifiedMatch, clear, verified_matches
from dyetrace.interfaces.finder import LookUp

# How many of the best keypoints a look asks for, and how many signs of each it doubts.
FIRST_LOOK, WIDENED_LOOK, DEEP_LOOK = (1000, 3), (500, 3), (250, 6)
FINE_LOOK = (3000, 2)
SHEET_LOOKS = ((4000, 3), (1500, 5))
WIDENINGS = (1.45, 1 / 1.45)  # keypoints bear a stretch of a fifth either way from these
WIDENED_PIXELS = 100_000
LEAST_UNEXPLAINED = 25  # keypoints outside the assets found: about what the smallest traceable picture has


def search(leak: Views, look_up: LookUp) -> list[VerifiedMatch]:
    """Every asset that has some keypoints in the leak in the right order, the best first."""
    matched = _look(leak.coarse, look_up, FIRST_LOOK)
    found, further = verified_matches(matched), _further_looks(leak, look_up)
    while not clear(found) and (more := next(further, None)) is not None:
        matched += more
        found = verified_matches(matched)
    if len(_unexplained(leak.coarse, found)) < LEAST_UNEXPLAINED:
        return found
    matched += _look(_unexplained(leak.fine, found), look_up, FINE_LOOK)
    found = verified_matches(matched)
    if any(match.is_small_in(leak.size) for match in clear(found)) and len(clear(found)) > 1:
        # Among several small pictures there may be more, which are fainter.
        for look in SHEET_LOOKS:
            matched += _look(_unexplained(leak.finest, found), look_up, look)
            found = verified_matches(matched)
    return found


def _further_looks(leak: Views, look_up: LookUp) -> Iterator[Matches]:
    wider, taller = (Keypoints.of(leak.grey, WIDENED_PIXELS, widening) for widening in WIDENINGS)
    yield _look(wider, look_up, WIDENED_LOOK) + _look(taller, look_up, WIDENED_LOOK)
    yield _look(leak.coarse, look_up, DEEP_LOOK)


def _look(keypoints: Keypoints, look_up: LookUp, look: tuple[int, int]) -> Matches:
    count, doubts = look
    return matches(keypoints[:count], look_up, doubts)


def _unexplained(keypoints: Keypoints, found: list[VerifiedMatch]) -> Keypoints:
    covered = [match.covers(keypoints.points) for match in clear(found)]
    return keypoints[~np.any(covered, axis=0)] if covered else keypoints
