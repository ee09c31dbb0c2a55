"""What the places that the index gave spare a reader: most of a long master, and most of a long leak."""

import math
from collections.abc import Sequence

from dyetrace.audio.search import Guess
from dyetrace.audio.track import HOP_SECONDS, RATE, Track
from dyetrace.audio.votes import Place
from dyetrace.media.audio.decode import Recording

REACH_SECONDS = 45.0  # how far beyond its votes a place may go on, where landmarks were lost or not tried
SLACK_SECONDS = 10
SHORT_MASTER_SECONDS = 130  # is decoded and searched whole in no time
LARGEST_SHARE = 0.5  # of a master, beyond which excerpts save too little
SAME_PITCH = 0.006  # within what a sketch tolerates
MOST_PITCHES = 2


def excerpts(places: Sequence[Place], master: Recording, leak: Track) -> list[range]:
    """The seconds of the master that are worth decoding, in order and apart. Empty if they are most of it."""
    seconds = master.stated_seconds or 8 * master.file.stat().st_size / (master.bit_rate or math.inf)
    spans: list[range] = []
    for start, stop in sorted(_in_master(place, 0, leak.length / RATE) for place in places):
        first, last = max(0, int(start) - SLACK_SECONDS), max(0, int(stop)) + SLACK_SECONDS
        if spans and first <= spans[-1].stop:
            before = spans.pop()
            first, last = before.start, max(last, before.stop)
        spans.append(range(first, last))
    return spans if SHORT_MASTER_SECONDS < seconds > sum(map(len, spans)) / LARGEST_SHARE else []


def guesses(places: Sequence[Place], first: int, stop: int) -> list[Guess]:
    """Where the leak's frames ``first`` to ``stop`` may come from. Empty if no place reaches them."""
    start, end = first * HOP_SECONDS, stop * HOP_SECONDS
    near = [
        place for place in places if start - REACH_SECONDS < place.stop and place.start < end + REACH_SECONDS
    ]
    found: list[Guess] = []
    for place in sorted(near, key=lambda place: not start <= (place.start + place.stop) / 2 < end):
        pitch = 1.0 if abs(place.pitch - 1) < SAME_PITCH else place.pitch
        guess = next((guess for guess in found if abs(guess.pitch - pitch) < SAME_PITCH), None)
        if guess is None:
            found.append(guess := Guess(pitch, []))
        guess.frames.append(range(*(int(time / HOP_SECONDS) for time in _in_master(place, start, end))))
    return found[:MOST_PITCHES]


def _in_master(place: Place, start: float, stop: float) -> tuple[float, float]:
    """The seconds of the master that those of the leak show, as far as the place reaches."""
    start, stop = max(start, place.start - REACH_SECONDS), min(stop, place.stop + REACH_SECONDS)
    origin = place.origin - place.tempo * place.start
    return origin + place.tempo * start, origin + place.tempo * stop
