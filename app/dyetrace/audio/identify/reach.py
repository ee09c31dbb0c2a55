"""How far a recording may go on beyond its places, where its landmarks were lost or were not looked up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dyetrace.audio.identify.votes import REACH_SECONDS, Place
from dyetrace.core.arrays import Bits, Floats

CLEAR_SCORE = 1.5  # an asset that never scores this much may lie beneath another, and keeps its full reach
LEAST_REACH_SECONDS = 3.0
STRAY_SHARE = 0.05  # of a place's votes, at either end, which may lie on its line by chance


def limited(assets: Mapping[int, Sequence[Place]]) -> dict[int, Sequence[Place]]:
    """End each place's reach where another asset surely is. Each asset's best place comes first.

    So an episode is compared with those that share its intro only during the intro.
    """
    length = int(max((place.stop for own in assets.values() for place in own), default=0)) + 1
    counts = sum((_sure_seconds(own, length) for own in assets.values()), np.zeros(length, np.int64))
    result = dict(assets)
    for asset, own in assets.items():
        if own[0].score > CLEAR_SCORE and len(taken := np.flatnonzero(counts > _sure_seconds(own, length))):
            barriers = np.concatenate([[-np.inf], taken, [np.inf]])
            result[asset] = [_stopped(place, barriers) for place in own]
    return result


def _sure_seconds(places: Sequence[Place], length: int) -> Bits:
    covered = np.zeros(length, bool)
    for place in places:
        covered[int(place.start) : int(place.stop) + 1] |= place.is_sure
    return covered


def _stopped(place: Place, barriers: Floats) -> Place:
    """``barriers`` are seconds of the leak, in order."""
    first, last = np.quantile(place.voters, (STRAY_SHARE, 1 - STRAY_SHARE))
    before = barriers[np.searchsorted(barriers, first - LEAST_REACH_SECONDS, "right") - 1]
    after = barriers[np.searchsorted(barriers, last + LEAST_REACH_SECONDS)]
    return replace(
        place, reach=(min(REACH_SECONDS, place.start - before), min(REACH_SECONDS, after - place.stop))
    )
