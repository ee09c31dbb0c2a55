"""Using the index's places to decode only part of a long master, and to read only part of a long leak."""

from collections.abc import Sequence

import numpy as np

from dyetrace.audio.align.search import Guess
from dyetrace.audio.carrier import stretches
from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.audio.common.waveform import HOP_SECONDS, RATE, Waveform
from dyetrace.audio.identify.votes import Place
from dyetrace.formats.audio.decode import Recording

SLACK_SECONDS = 10  # around each excerpt
SHORT_MASTER_SECONDS = 130  # a shorter master is quick to decode and search whole
LARGEST_SHARE = 0.5  # of a master, beyond which excerpts save too little
SAME_PITCH = 0.006  # a sketch tolerates this difference
MOST_PITCHES = 3
REPEAT_SHARE = 0.7  # of the best score, above which a place may be an exact repeat
MANY_REPEATS = 8  # fewer than `votes` gives for one asset before it stops


def excerpts(places: Sequence[Place], master: Recording, leak: Waveform) -> list[range]:
    """The seconds of the master that are worth decoding, in order and apart. Empty if they are most of it."""
    shown = (
        (place.in_master(max(0, place.earliest)), place.in_master(min(leak.length / RATE, place.latest)))
        for place in places
    )
    padded = (
        (max(0, int(start) - SLACK_SECONDS), max(0, int(stop)) + SLACK_SECONDS) for start, stop in shown
    )
    spans = [range(int(start), int(stop)) for start, stop in stretches.merged(padded)]
    seconds, wanted = master.rough_seconds, sum(map(len, spans))
    # If more of the leak matches than the excerpts hold, they are only some repeats of a loop.
    matched = len({second for place in places for second in range(int(place.start), int(place.stop))})
    is_worthwhile = seconds > SHORT_MASTER_SECONDS and wanted < LARGEST_SHARE * seconds
    return spans if is_worthwhile and (matched <= wanted or not may_lack_repeats(places)) else []


def may_lack_repeats(places: Sequence[Place]) -> bool:
    """Whether the index may have left out a repeat: all places are faint, or many equal ones overlap."""
    equals = [place for place in places if place.score > REPEAT_SHARE * places[0].score]
    starts, stops = np.sort([[place.start for place in equals], [place.stop for place in equals]])
    middles = [(place.start + place.stop) / 2 for place in equals]
    overlapping = np.searchsorted(starts, middles, "right") - np.searchsorted(stops, middles)
    return bool(overlapping.max(initial=0) >= MANY_REPEATS or not any(place.is_sure for place in equals))


def within(places: Sequence[Place], first: int, stop: int) -> list[Place]:
    """The places that overlap the leak's frames ``first`` to ``stop``."""
    return [
        place for place in places if first < place.stop / HOP_SECONDS and place.start / HOP_SECONDS < stop
    ]


def trimmed(places: Sequence[Place], first: int, stop: int) -> tuple[int, int]:
    """Those frames, less any at either end that no place reaches."""
    near = _reaching(places, first, stop)
    earliest = min((int(place.earliest / HOP_SECONDS) for place in near), default=stop)
    latest = max((int(place.latest / HOP_SECONDS) for place in near), default=stop)
    return max(first, earliest), min(stop, latest)


def guesses(places: Sequence[Place], first: int, stop: int, last: AlignedSegment | None) -> list[Guess]:
    """Where those frames may come from: after the ``last`` segment, at the places, or within their reach."""
    found, near = [last.continued(first, stop)] if last else [], _reaching(places, first, stop)
    spans = [(each, each.start, each.stop) for each in near] + [
        (each, each.earliest, each.latest) for each in near
    ]
    for place, start, end in spans:
        earliest = place.in_master(max(start, first * HOP_SECONDS))
        latest = place.in_master(min(end, stop * HOP_SECONDS))
        if earliest < latest:
            pitch = 1.0 if abs(place.pitch - 1) < SAME_PITCH else place.pitch
            guess = next((guess for guess in found if abs(guess.pitch - pitch) < SAME_PITCH), None)
            if guess is None:
                found.append(guess := Guess(pitch, []))
            guess.frames.append(range(int(earliest / HOP_SECONDS), int((latest + 1) / HOP_SECONDS)))
    return found[:MOST_PITCHES]


def _reaching(places: Sequence[Place], first: int, stop: int) -> list[Place]:
    start, end = first * HOP_SECONDS, stop * HOP_SECONDS
    return [place for place in places if start < place.latest and place.earliest < end]
