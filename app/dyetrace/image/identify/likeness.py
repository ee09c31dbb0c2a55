"""Whether a leak shows the picture that a fingerprint was taken of.

A fingerprint holds the keypoint landmarks of that one picture, and is searched like an index.
"""

import numpy as np

from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.planes import Pixels, size_of
from dyetrace.image.common.views import Views
from dyetrace.image.identify.landmarks import landmarks_of, matches
from dyetrace.image.identify.search import search
from dyetrace.image.identify.verification import CLEAR_SCORE, VerifiedMatch, verified_matches
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.finder import Content, Landmarks

FINGERPRINT_PIXELS = 200_000
MOST_KEYPOINTS = 1400  # which come to 17 kB
HEADER_BYTES = 2  # the number of firm keypoints
ENTRY = np.dtype([("key", "<u4"), ("value", "<i8")])
# Pixels, and the least score. The first serves a whole picture, and the second all but heavy damage.
QUICK_PASSES = ((25_000, 3 * CLEAR_SCORE), (100_000, CLEAR_SCORE))
QUICK_KEYPOINTS, QUICK_FLIPPED_BITS = 600, 5
LEAST_MATCHED_SHARE = 0.025  # of the keypoints that could match; a shared logo or a few words give less
CHANCE_SCORE = 3.0  # more than this may be the picture itself, badly damaged
TILES_A_SIDE = 8
# The share of the leak's tiles that must have detail, by the number of firm keypoints in the marked picture.
# A picture with few of them could hide in any plain part of the leak.
DETAILED_SHARES = ((100, 300), (0.95, 0.45))
LEAST_FIRM = 60  # keypoints of a leak: with fewer, the picture itself might have gone unfound


def fingerprint(grey: Pixels) -> bytes:
    keypoints = Keypoints.of(grey, FINGERPRINT_PIXELS)[:MOST_KEYPOINTS]
    landmarks = landmarks_of(keypoints, size_of(grey))
    entries = np.rec.fromarrays([landmarks.keys, landmarks.values], ENTRY)
    return len(keypoints.firm()).to_bytes(HEADER_BYTES) + entries.tobytes()


def judge(leak: Views, fingerprint: bytes) -> Content:
    firm = int.from_bytes(fingerprint[:HEADER_BYTES])
    entries = np.frombuffer(fingerprint[HEADER_BYTES:], ENTRY)
    look_up = MemoryIndex([[Landmarks(entries["key"], entries["value"])]])
    for area, least in QUICK_PASSES:
        keypoints = Keypoints.of(leak.grey, area)[:QUICK_KEYPOINTS]
        found = verified_matches(matches(keypoints, look_up, QUICK_FLIPPED_BITS))
        if any(match.score >= least and _is_convincing(match, keypoints, firm) for match in found):
            return Content.MATCHES
    found = search(leak, look_up)
    if any(_is_convincing(match, leak.coarse, firm) for match in found):
        return Content.MATCHES
    if any(match.score > CHANCE_SCORE for match in found) or len(leak.coarse.firm()) < LEAST_FIRM:
        return Content.UNKNOWN
    tiles = ((leak.coarse.firm().points + 0.5) / leak.size * TILES_A_SIDE).astype(int)
    detailed = len(np.unique(tiles, axis=0)) / TILES_A_SIDE**2
    return Content.DIFFERS if detailed >= np.interp(firm, *DETAILED_SHARES) else Content.UNKNOWN


def _is_convincing(match: VerifiedMatch, keypoints: Keypoints, firm: int) -> bool:
    return match.score >= max(CLEAR_SCORE, LEAST_MATCHED_SHARE * min(len(keypoints.firm()), firm))
