"""A recording that is being examined."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dyetrace.audio.carrier import hints, reader
from dyetrace.audio.common import waveform
from dyetrace.audio.identify import fingerprint as fingerprints
from dyetrace.audio.identify import peaks, probing
from dyetrace.audio.identify.votes import Place
from dyetrace.formats.audio import decode
from dyetrace.interfaces.candidates import leading
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading
from dyetrace.interfaces.finder import Candidate, Content, LookUp


@dataclass(frozen=True)
class AudioLeak:
    waveform: waveform.Waveform

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        pieces = peaks.pieces(self.waveform.blocks())
        places = (place for piece in pieces for place in probing.places(piece, look_up))
        return [Candidate(asset, own[0].score, own) for asset, own in leading(places).items()]

    def read(
        self, master: Path, parameters: EmbeddingParameters, hint: Sequence[Place] | None = None
    ) -> Reading | None:
        """A sure hint that fails is followed by a search of everything. A faint one was only chance."""
        recording, places = decode.probe(master), hint or ()
        is_faint = bool(places) and not places[0].is_sure
        if excerpts := hints.excerpts(places, recording, self.waveform):
            with waveform.spooled(recording, only=excerpts) as part:
                reading = reader.read(part, parameters, self.waveform, places)
            # Without the mark, this may be the wrong turn of a loop whose right one lies elsewhere.
            if reader.shows_mark(reading, parameters) if reading else is_faint:
                return reading
        with waveform.spooled(recording) as whole:
            reading = reader.read(whole, parameters, self.waveform, places)
            if reading or is_faint or not places:
                return reading
            return reader.read(whole, parameters, self.waveform)

    def resembles(self, fingerprint: bytes) -> Content:
        return fingerprints.compare(peaks.pieces(self.waveform.blocks()), fingerprint)


@contextmanager
def examine(leak: Path) -> Iterator[AudioLeak]:
    with waveform.spooled(decode.probe(leak), salvage=True) as leaked:
        yield AudioLeak(leaked)
