"""What the places that the index gave spare a reader: most of a long master, and most of a long leak."""

from collections.abc import Sequence
from itertools import product

from dyetrace.audio.align.search import Guess
from dyetrace.audio.carrier.segment import AlignedSegment
from dyetrace.audio.common.waveform import HOP_SECONDS, RATE, Waveform
from dyetrace.audio.identify.votes import Place
from dyetrace.formats.audio.decode import Recording

REACH_SECONDS = 45.0  # how far beyond its votes a place may go on, where landmarks were lost or not tried
SLACK_SECONDS = 10
SHORT_MASTER_SECONDS = 130  # is decoded and searched whole in no time
LARGEST_SHARE = 0.5  # of a master, beyond which excerpts save too little
SAME_PITCH = 0.006  # within what a sketch tolerates
MOST_PITCHES = 3


def excerpts(places: Sequence[Place], master: Recording, leak: Waveform) -> list[range]:
    """The seconds of the master that are worth decoding, in order and apart. Empty if they are most of it."""
    seconds = master.rough_seconds
    spans: list[range] = []
    for start, stop in sorted(_in_master(place, 0, leak.length / RATE, REACH_SECONDS) for place in places):
        first, last = max(0, int(start) - SLACK_SECONDS), max(0, int(stop)) + SLACK_SECONDS
        if spans and first <= spans[-1].stop:
            before = spans.pop()
            first, last = before.start, max(last, before.stop)
        spans.append(range(first, last))
    wanted = sum(map(len, spans))
    # If more of the leak matches than the excerpts hold, they are only some turns of a loop.
    matched = len({second for place in places for second in range(int(place.start), int(place.stop))})
    return spans if seconds > SHORT_MASTER_SECONDS and matched <= wanted < LARGEST_SHARE * seconds else []


def near(places: Sequence[Place], first: int, stop: int) -> list[Place]:
    """The places that may reach into the leak's frames ``first`` to ``stop``."""
    start, end = first * HOP_SECONDS - REACH_SECONDS, stop * HOP_SECONDS + REACH_SECONDS
    return [place for place in places if start < place.stop and place.start < end]


def guesses(places: Sequence[Place], first: int, stop: int, last: AlignedSegment | None) -> list[Guess]:
    """Where those frames may come from: after the ``last`` passage, at the places, or beyond them."""
    start, end = first * HOP_SECONDS, stop * HOP_SECONDS
    found = [last.continued(first, stop)] if last else []
    for reach, place in product((0, REACH_SECONDS), near(places, first, stop)):
        earliest, latest = _in_master(place, start, end, reach)
        if earliest < latest:
            pitch = 1.0 if abs(place.pitch - 1) < SAME_PITCH else place.pitch
            guess = next((guess for guess in found if abs(guess.pitch - pitch) < SAME_PITCH), None)
            if guess is None:
                found.append(guess := Guess(pitch, []))
            guess.frames.append(range(int(earliest / HOP_SECONDS), int((latest + 1) / HOP_SECONDS)))
    return found[:MOST_PITCHES]


def _in_master(place: Place, start: float, stop: float, reach: float) -> tuple[float, float]:
    """The seconds of the master that those of the leak show, as far as the place reaches."""
    start, stop = max(start, place.start - reach), min(stop, place.stop + reach)
    origin = place.origin - place.tempo * place.start
    return origin + place.tempo * start, origin + place.tempo * stop
