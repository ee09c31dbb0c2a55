"""A leaked recording, decoded once for the index, for fingerprints and for every carrier that reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dyetrace.audio.common import channels
from dyetrace.audio.common.waveform import RATE, Waveform, spooled
from dyetrace.audio.identify import fingerprint as fingerprints
from dyetrace.audio.identify import peaks, probing, reach, sparse
from dyetrace.audio.identify.votes import Place
from dyetrace.formats.audio import decode
from dyetrace.interfaces.candidates import leading
from dyetrace.interfaces.finder import Candidate, Content, LookUp


@dataclass(frozen=True)
class AudioLeak:
    waveform: Waveform

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        """The downmix is looked up, and then each channel if that may have hidden something."""
        sound = self.waveform
        places = _places(sound, look_up)
        if channels.may_hide_sound(sound.products, is_clean=probing.is_clean(places, sound.length / RATE)):
            for channel in sound.remixed(channels.singles(sound.products)):
                places += _places(channel, look_up)
        found = reach.limited(leading(places))
        placed = [Candidate(asset, own[0].score, own) for asset, own in found.items()]
        if any(place.is_sure for place in places):
            return placed
        return placed + [
            each for each in sparse.candidates(sound.length / RATE, look_up) if each.asset not in found
        ]

    def resembles(self, fingerprint: bytes) -> Content:
        return fingerprints.compare(peaks.pieces(self.waveform.blocks()), fingerprint)


@contextmanager
def examine(leak: Path) -> Iterator[AudioLeak]:
    with spooled(decode.probe(leak), salvage=True) as waveform:
        yield AudioLeak(waveform)


def _places(sound: Waveform, look_up: LookUp) -> list[Place]:
    return [place for piece in peaks.pieces(sound.blocks()) for place in probing.places(piece, look_up)]
