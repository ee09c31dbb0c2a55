"""Which assets a leak shows. Each costlier look at it is taken only if the ones before leave it unexplained."""

import numpy as np

from dyetrace.finder import LookUp
from dyetrace.image.keypoints import Keypoints
from dyetrace.image.landmarks import matches
from dyetrace.image.sightings import Sighting, sightings
from dyetrace.image.views import Views

DOUBTS = 3  # signs of a key that are asked both ways, so eight keys for a keypoint
FIRST_KEYPOINTS = 1500
WIDENINGS = (1.45, 1 / 1.45)  # keypoints bear a stretch of a fifth either way from these
WIDENED_PIXELS = 100_000
CLEAR_SCORE = 8.0
LEAST_SCORE = 2.5
LEAST_UNEXPLAINED = 25  # keypoints outside the assets found: about what the smallest traceable picture has
RIVAL_SHARE = 0.5  # of the best score in a place: near copies of one master score alike
MOST_OUTSIDERS = 3  # the further assets that are read in a place
MOST_CANDIDATES = 64


def search(leak: Views, look_up: LookUp) -> list[Sighting]:
    """The sightings that are worth reading, the best first."""
    matched = matches(leak.coarse[:FIRST_KEYPOINTS], look_up, DOUBTS)
    found = sightings(matched)
    if not _clear(found):
        for widening in WIDENINGS:
            widened = Keypoints.of(leak.grey, WIDENED_PIXELS, widening)
            matched += matches(widened[:FIRST_KEYPOINTS], look_up, DOUBTS - 1)
        found = sightings(matched)
    if len(_unexplained(leak.coarse, found)) >= LEAST_UNEXPLAINED:
        further = leak.fine if leak.has_finer else leak.coarse[FIRST_KEYPOINTS:]
        found = sightings(matched + matches(_unexplained(further, found), look_up, DOUBTS - 1))
    return _worth_reading(found)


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
        over = (other.score for other in chosen if np.mean(other.covers(sighting.points)) > 0.5)
        best = max(over, default=0)
        if sighting.score >= max(CLEAR_SCORE, RIVAL_SHARE * best):
            chosen.append(sighting)
        elif outsiders < MOST_OUTSIDERS and sighting.score >= (
            CLEAR_SCORE if best >= 2 * CLEAR_SCORE else LEAST_SCORE
        ):
            chosen.append(sighting)
            outsiders += 1
    return chosen[:MOST_CANDIDATES]
