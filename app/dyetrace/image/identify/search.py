"""Looking a leak's keypoints up in the index, in passes. The costlier ones are made only where needed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.views import COARSE_PIXELS, Views
from dyetrace.image.identify.landmarks import Matches, matches
from dyetrace.image.identify.verification import VerifiedMatch, clear, verified_matches
from dyetrace.interfaces.finder import LookUp


class Pass(NamedTuple):
    """How many of the best keypoints are looked up, and how many hash bits are flipped for each."""

    keypoints: int
    flipped_bits: int


FIRST_PASS, STRETCHED_PASS, DEEP_PASS = Pass(1000, 3), Pass(500, 3), Pass(250, 6)
REDUCED_PASS, FINE_PASS = Pass(80, 6), Pass(3000, 2)
SHEET_PASSES = (Pass(4000, 3), Pass(1500, 5))
STRETCHES = (1.45, 1 / 1.45)  # keypoints tolerate a further stretch of a fifth either way
STRETCHED_PIXELS = 100_000
REDUCED_PIXELS = 10_000  # the size at which a fortieth of a master was indexed
LEAST_UNEXPLAINED = 25  # keypoints outside the assets found: about what the smallest traceable picture has


def search(leak: Views, look_up: LookUp) -> list[VerifiedMatch]:
    """Every place where some keypoints of the leak agree with an asset's, the best first."""
    matched = _matches(leak.coarse, look_up, FIRST_PASS)
    found, further = verified_matches(matched), _further_passes(leak, look_up)
    while not clear(found) and (more := next(further, None)) is not None:
        matched += more
        found = verified_matches(matched)
    if clear(found) and (not found[0].is_strong or math.prod(leak.size) < COARSE_PIXELS):
        # The leak may also be a small crop of another asset, which was indexed at a far lower resolution.
        matched += _matches(Keypoints.of(leak.grey, REDUCED_PIXELS), look_up, REDUCED_PASS)
        found = verified_matches(matched)
    if len(_unexplained(leak.coarse, found)) < LEAST_UNEXPLAINED:
        return found
    matched += _matches(_unexplained(leak.fine, found), look_up, FINE_PASS)
    found = verified_matches(matched)
    if any(match.is_small_in(leak.size) for match in clear(found)) and len(clear(found)) > 1:
        # Among several small pictures there may be more, which are fainter.
        for each in SHEET_PASSES:
            matched += _matches(_unexplained(leak.finest, found), look_up, each)
            found = verified_matches(matched)
    return found


def _further_passes(leak: Views, look_up: LookUp) -> Iterator[Matches]:
    wider, taller = (Keypoints.of(leak.grey, STRETCHED_PIXELS, stretch) for stretch in STRETCHES)
    yield _matches(wider, look_up, STRETCHED_PASS) + _matches(taller, look_up, STRETCHED_PASS)
    yield _matches(leak.coarse, look_up, DEEP_PASS)


def _matches(keypoints: Keypoints, look_up: LookUp, search_pass: Pass) -> Matches:
    return matches(keypoints[: search_pass.keypoints], look_up, search_pass.flipped_bits)


def _unexplained(keypoints: Keypoints, found: list[VerifiedMatch]) -> Keypoints:
    """The keypoints that lie on no clear match."""
    covered = [match.covers(keypoints.points) for match in clear(found)]
    return keypoints[~np.any(covered, axis=0)] if covered else keypoints
