"""Whether a leak shows the picture that a fingerprint was taken of. A fingerprint is an index of one picture."""

import numpy as np
from PIL import Image

from dyetrace.arrays import Integers
from dyetrace.finder import Content, Hits
from dyetrace.image.keypoints import Keypoints
from dyetrace.image.landmarks import landmarks_of
from dyetrace.image.search import CLEAR_SCORE, search
from dyetrace.image.views import Views

FINGERPRINT_PIXELS = 200_000
MOST_LANDMARKS = 1500
ENTRY = np.dtype([("key", "<u4"), ("value", "<i8")])
GLANCE_PIXELS = 100_000
DOUBTS = 6
LEAST_SPAN_SHARE = 0.03  # of either picture: a logo or a word in common says nothing of the rest
PLAIN_CONTRAST_LEVELS = 4.0  # noise and codecs make fainter keypoints of their own
LEAST_DETAILED = 60


def fingerprint(grey: Image.Image) -> bytes:
    landmarks = landmarks_of(Keypoints.of(grey, FINGERPRINT_PIXELS)[:MOST_LANDMARKS], grey.size)
    return np.rec.fromarrays([landmarks.keys, landmarks.values], ENTRY).tobytes()


def judge(leak: Views, fingerprint: bytes) -> Content:
    entries = np.frombuffer(fingerprint, ENTRY)

    def look_up(keys: Integers) -> Hits:
        hits = entries[np.isin(entries["key"], keys)]
        return Hits(hits["key"].astype(np.int64), hits["value"], np.zeros(len(hits), np.int64))

    found = search(leak, look_up)
    if found and found[0].score >= CLEAR_SCORE:
        return Content.MATCHES
    detailed = np.count_nonzero(leak.coarse.contrasts > PLAIN_CONTRAST_LEVELS) >= LEAST_DETAILED
    return Content.DIFFERS if detailed and not found else Content.UNKNOWN
