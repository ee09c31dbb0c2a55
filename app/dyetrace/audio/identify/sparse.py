"""Recordings with too few landmarks to be found by them, such as a beep or a drone.

They are indexed by their length too. A leak that surely matches nothing is read against those of its length.
"""

import math

import numpy as np

from dyetrace.audio.identify import triplets
from dyetrace.interfaces.finder import Candidate, Landmarks, LookUp

AMPLE_LANDMARKS = 150  # about three seconds of ordinary music
LENGTH_RATIO = 1.2  # from one key to the next, so that an encoder's padding changes the key by one at most
KEY_TAG = triplets.KEY_TAG + (1 << 40)


def landmarks(seconds: float) -> Landmarks:
    return Landmarks(np.array([_key(seconds)]), np.zeros(1, np.int64))


def candidates(seconds: float, look_up: LookUp) -> list[Candidate]:
    """They have no hint, so all of each master is searched."""
    hits = look_up(_key(seconds) + np.arange(-1, 2))
    return [Candidate(asset, 0) for asset in np.unique(hits.assets).tolist()]


def _key(seconds: float) -> int:
    return KEY_TAG + round(math.log(1 + seconds, LENGTH_RATIO))
