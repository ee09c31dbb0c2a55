"""Choosing the frames of a video or an animation that are worth examining: the best one of each shot.

Frames are compared as grey thumbnails, block by block, so that a change in a small part of the picture
counts. A shot ends at a cut, when a picture that stood still changes, or after a while of gradual change.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Generic, TypeVar

import cv2
import numpy as np

from dyetrace.core.arrays import Bytes, Floats

THUMBNAIL_SIZE = (256, 144)
MOST_FRAME_PIXELS = 2**26  # twice 8K. A few frames are in memory at once
GRID_SIZE = (32, 18)  # a block is 60 pixels a side in a frame of 1920 by 1080
CHANGED_LEVELS = 8  # a block's mean difference, of 255. Compression noise stays below it
LEAST_CHANGED_BLOCKS = 4  # more than a mouse pointer or a clock covers
CUT_LEVELS = 20  # a mean difference between two frames that only fast movement makes
CUT_CORRELATION = 0.3  # frames that are less alike than this are unrelated, however fast the movement
CUT_RATIO = 4  # how far a cut stands above the recent motion at its place
RECENT_FRAMES = 24
RECENT_OUTLIERS = 3  # earlier cuts among them, which are not motion
NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # of blocks, which a moving edge may cross between two frames
HOLD_SECONDS = 0.2
STILL_LEVELS = 1.5  # the most that a block differs by while a picture stands still
FAINT_LEVELS = 0.05  # a mean difference. Two recipients' copies of one picture differ by more
TRANSITION_SECONDS = 0.7  # a shorter movement only leads to the still picture that follows it
GRADUAL_SECONDS = 2
BLANK_LEVELS = 4
EQUAL_QUALITY = 0.99
# For each kind of shot: how many frames may be taken at once, and how many more in the course of the file.
# A "faint" one looks like the one before, and is taken in case it shows another copy of the same picture.
BUDGETS = {"cut": (300, 2700), "gradual": (300, 700), "faint": (6, 14)}

Picture = TypeVar("Picture")


@dataclass(frozen=True)
class Frame(Generic[Picture]):
    """``share`` is how far into the file it is. The ``thumbnail`` is grey, and of `THUMBNAIL_SIZE`."""

    picture: Picture
    seconds: float
    share: float
    thumbnail: Bytes


@dataclass
class _Shot(Generic[Picture]):
    """It ``is_held`` if a picture stood still in it, and ``is_gradual`` if not, and no cut began it."""

    first: Frame[Picture]
    best: Frame[Picture]
    is_gradual: bool
    is_held: bool = False
    quality: float = 0

    def consider(self, frame: Frame[Picture], is_held: bool, motion: float) -> None:
        """A frame that is held beats one that is not. After that, contrast counts for it and motion against.

        Of equals the last is taken, since an encoder goes on refining a picture that stands still.
        """
        quality = float(cv2.meanStdDev(frame.thumbnail)[1][0, 0]) / (1 if is_held else 1 + motion)
        if is_held and not self.is_held:
            self.is_held, self.is_gradual, self.quality = True, False, 0
        if is_held == self.is_held and quality >= EQUAL_QUALITY * self.quality:
            self.best, self.quality = frame, max(quality, self.quality)


class Selection(Generic[Picture]):
    """Yields the chosen frames. ``dropped`` then counts the shots that there was no room for."""

    def __init__(self, frames: Iterable[Frame[Picture]]) -> None:
        self._frames = frames
        self.dropped = 0

    def __iter__(self) -> Iterator[Frame[Picture]]:
        """Each kind of shot has its own budget, so that long movement cannot crowd out the cuts."""
        last, taken = None, Counter[str]()
        for shot in _shots(self._frames):
            frame, kind = shot.best, "gradual" if shot.is_gradual else "cut"
            if np.ptp(frame.thumbnail) < BLANK_LEVELS:
                continue
            if last and not _differs(distances := _distances(frame, last)):
                if not shot.is_held or distances.mean() < FAINT_LEVELS:
                    continue
                kind = "faint"
            at_once, in_course = BUDGETS[kind]
            if taken[kind] < at_once + in_course * frame.share:
                taken[kind] += 1
                yield (last := frame)
            else:
                self.dropped += kind != "faint"


def _shots(frames: Iterable[Frame[Picture]]) -> Iterator[_Shot[Picture]]:
    shot: _Shot[Picture] | None = None
    step = np.zeros(GRID_SIZE[::-1], np.float32)  # from the frame before to this one
    recent = deque([step], maxlen=RECENT_FRAMES)
    previous: Frame[Picture] | None = None
    still = None  # the first of the frames that look like this one
    for frame, following in pairwise(chain(frames, [None])):
        assert frame
        next_step = _distances(frame, following) if following else np.zeros_like(step)
        is_new = previous is not None and step.mean() > CUT_LEVELS and _is_unrelated(previous, frame)
        if still is None or _distances(frame, still).max() > STILL_LEVELS:
            still = frame
        # A screen recorder writes no frames while nothing changes, so a frame counts until the next one.
        is_held = (following or frame).seconds - still.seconds >= HOLD_SECONDS
        if shot is None or is_new or _is_cut(step, recent, next_step):
            yield from [shot] if shot else []
            shot = _Shot(frame, frame, is_gradual=False)
        elif _has_moved_on(shot, frame, is_held):
            yield shot
            shot = _Shot(frame, frame, is_gradual=True)
        shot.consider(frame, is_held, float(min(step.mean(), next_step.mean())))
        recent.append(step)
        previous, step = frame, next_step
    yield from [shot] if shot else []


def _is_cut(step: Floats, recent: deque[Floats], next_step: Floats) -> bool:
    """Whether a step is far larger than the motion around it, overall or in some place."""
    if step.mean() < FAINT_LEVELS:
        return False
    rank = max(0, len(recent) - 1 - RECENT_OUTLIERS)
    earlier = np.partition(recent, rank, axis=0)[rank]
    if step.mean() > max(CUT_LEVELS, CUT_RATIO * min(earlier.mean(), next_step.mean())):
        return True
    motion = np.maximum(earlier, next_step)
    is_overall = step.mean() > CUT_RATIO * motion.mean()
    return is_overall or _differs(step - CUT_RATIO * cv2.dilate(motion, NEIGHBOURHOOD))


def _is_unrelated(one: Frame[Picture], other: Frame[Picture]) -> bool:
    return bool(
        cv2.matchTemplate(one.thumbnail, other.thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0] < CUT_CORRELATION
    )


def _has_moved_on(shot: _Shot[Picture], frame: Frame[Picture], is_held: bool) -> bool:
    """A still picture has changed, a long movement has come to rest, or one has gone on for a while."""
    seconds = frame.seconds - shot.first.seconds
    if shot.is_held or (is_held and seconds >= TRANSITION_SECONDS):
        return _differs(_distances(frame, shot.best))
    return seconds >= GRADUAL_SECONDS and _differs(_distances(frame, shot.first))


def _distances(one: Frame[Picture], other: Frame[Picture]) -> Floats:
    """The mean absolute difference in each block."""
    difference = cv2.absdiff(one.thumbnail, other.thumbnail).astype(np.float32)
    return np.asarray(cv2.resize(difference, GRID_SIZE, interpolation=cv2.INTER_AREA))


def _differs(distances: Floats) -> bool:
    return bool(np.count_nonzero(distances > CHANGED_LEVELS) >= LEAST_CHANGED_BLOCKS)


def thinned(dropped: int) -> str:
    return (
        f"It has more shots than are examined, and {dropped:,} were left out, where they came thickest."
        " Cut out the part that matters, and send that."
    )
