"""Sorting aligned segments by the copy that they come from.

Segments that follow each other without a cut form a run. A run is split where its symbols change to another
copy's, and runs that show the same symbols are joined into a group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dyetrace.audio.carrier import stretches
from dyetrace.audio.carrier.likeness import SAME_SHARE, Profile
from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.core.arrays import Bits, Floats
from dyetrace.interfaces.embedding import EmbeddingParameters

SURE_LIKENESS = 3.0  # a z-score, in either direction
LIKELY_LIKENESS = 1.5
# The least alike of all spans is tested, so it must be far from the same copy, and nearer to another.
SPLIT_LIKENESS_BY_SHARE = {0.9: -3.5, SAME_SHARE: -1.0}
ALONE_PILOT = 6.0  # a run with a fainter pilot could not name anyone by itself
PURE_SHARE = 0.8  # a run that correlates less with itself is a blend of copies
DOMINANT_SHARE = 0.55  # a run that correlates more with itself is mostly one copy
OPENING_COLUMNS = (32, 64, 128, 256, 512)  # from 3 s to a whole piece


@dataclass(frozen=True)
class Group:
    segments: list[AlignedSegment]
    profile: Profile

    @classmethod
    def of(cls, segments: list[AlignedSegment], parameters: EmbeddingParameters) -> Self:
        return cls(segments, Profile.of(segments, parameters))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.segments + other.segments, self.profile + other.profile)


def is_blend(profile: Profile) -> bool:
    """Whether it surely holds several copies at once, as after averaging or fine splicing."""
    return profile.likeness(profile, PURE_SHARE) < -SURE_LIKENESS


def stands_alone(profile: Profile) -> bool:
    """Whether it may be one recipient's copy, and clear enough to name them."""
    return profile.pilot_score > ALONE_PILOT and not is_blend(profile)


def same_copy(profile: Profile, others: Sequence[Profile]) -> int | None:
    """The index of the other profile that is surely of the same copy, if there is one."""
    scores = [other.likeness(profile) for other in others]
    return int(np.argmax(scores)) if max(scores, default=0) > SURE_LIKENESS else None


def groups(segments: Sequence[AlignedSegment], parameters: EmbeddingParameters) -> list[Group]:
    """One group for each copy that `stands_alone`, then one for all blends and one for all faint runs."""
    runs = [part for run in _runs(segments) for part in _split(Group.of(run, parameters))]
    # Short runs of a blend may each be too noisy to show what they are, and still show it together.
    purities = [run.profile.likeness(run.profile, PURE_SHARE) for run in runs]
    are_blends = sum(purities) < -SURE_LIKENESS * np.sqrt(len(runs))
    copies: list[Group] = []
    blends: list[Group] = []
    faint: list[Group] = []
    for run in sorted(runs, key=lambda run: -run.profile.pilot_score):
        if is_blend(run.profile) or (are_blends and not _may_be_single(run.profile)):
            blends = [blends[0] + run if blends else run]
        elif (same := same_copy(run.profile, [copy.profile for copy in copies])) is not None:
            copies[same] += run
        elif stands_alone(run.profile):
            copies.append(run)
        else:
            faint = [faint[0] + run if faint else run]
    return copies + blends + faint


def _may_be_single(profile: Profile) -> bool:
    return profile.likeness(profile) > LIKELY_LIKENESS


def _runs(segments: Sequence[AlignedSegment]) -> list[list[AlignedSegment]]:
    runs: list[list[AlignedSegment]] = []
    for segment in segments:
        if runs and stretches.continues(runs[-1][-1].description(), segment.description()):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    return runs


def _split(run: Group) -> Iterator[Group]:
    """Take one copy after another out of a run in which they were joined without a cut."""
    parameters = run.profile.parameters
    while reference := _reference(run):
        masks = [(segment, _foreign(segment, reference)) for segment in run.segments]
        own = [part for segment, mask in masks for part in segment.parts(~mask)]
        foreign = [part for segment, mask in masks for part in segment.parts(mask)]
        if not (own and foreign):
            break
        yield Group.of(own, parameters)
        run = Group.of(foreign, parameters)
    yield run


def _reference(run: Group) -> Profile | None:
    """A profile that is mostly of one copy: the whole run's, or else that of its opening."""
    if _dominance(run.profile) > SURE_LIKENESS:
        return run.profile
    openings = (Profile.of([run.segments[0].part(0, n)], run.profile.parameters) for n in OPENING_COLUMNS)
    opening = max(openings, key=_dominance)
    return opening if _dominance(opening) > SURE_LIKENESS else None


def _dominance(profile: Profile) -> float:
    return profile.likeness(profile, DOMINANT_SHARE)


def _foreign(segment: AlignedSegment, reference: Profile) -> Bits:
    """Which of the segment's columns are surely of another copy than the reference."""
    scores = reference.column_likeness(segment)
    foreign, pending = np.zeros(len(scores), bool), [(0, len(scores))]
    while pending:
        start, end = pending.pop()
        first, stop = (start + edge for edge in _lowest_span(scores[start:end]))
        if first < stop:
            suspect = Profile.of([segment.part(first, stop)], reference.parameters)
            if all(
                reference.likeness(suspect, share) < most for share, most in SPLIT_LIKENESS_BY_SHARE.items()
            ):
                foreign[first:stop] = True
                pending += [(start, first), (stop, end)]
    return foreign


def _lowest_span(scores: Floats) -> tuple[int, int]:
    """The span with the lowest sum, which is empty if no score is negative (maximum subarray)."""
    sums = np.cumulative_sum(scores, include_initial=True)
    stop = int(np.argmin(sums - np.maximum.accumulate(sums)))
    return int(np.argmax(sums[: stop + 1])), stop
