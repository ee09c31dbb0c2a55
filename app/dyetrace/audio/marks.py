"""Recordings as carriers of blind marks: what the schemes have in common."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.audio import fingerprint, peaks, track
from dyetrace.audio.copies import AudioCopies
from dyetrace.audio.mixing import added
from dyetrace.codes.payload import Detection
from dyetrace.marker import Mark
from dyetrace.media.audio import decode, encode
from dyetrace.medium import Trial

FAINTEST_POWER = 1e-30
OPENING_SECONDS = range(32)


class Scheme(Protocol):
    trials: Sequence[Trial]

    def signal(self, recording: decode.Recording, mark: Mark) -> Iterable[tuple[Floats, Floats]]:
        """Block by block, the recording's samples and what to add to them, both as (channels, samples)."""

    def search(self, sound: track.Track, detection: Detection) -> None: ...


class AudioMarker:
    """The `Marker` for recordings."""

    version = 1

    def __init__(self, schemes: Mapping[str, Scheme]) -> None:
        self._schemes = schemes
        self.schemes: Mapping[str, Sequence[Trial]] = {name: schemes[name].trials for name in schemes}

    def host(self, master: Path) -> "AudioHost":
        survey = AudioCopies().survey(master)
        return AudioHost(decode.probe(master), self._schemes, survey.format, survey.formats, survey.notes)

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        recording = decode.probe(file)
        # A fresh mark nearly always reads back from the opening, which spares decoding the rest.
        for only in ([OPENING_SECONDS], []) if detection.wanted else ([],):
            with track.spooled(recording, salvage=True, only=only) as sound:
                for name in schemes:
                    self._schemes[name].search(sound, detection)
                    if detection.is_over:
                        return


@dataclass(frozen=True)
class AudioHost:
    recording: decode.Recording
    schemes: Mapping[str, Scheme]
    format: str
    formats: Sequence[str]
    notes: Sequence[str]

    def embed(self, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        energies = np.full(2, FAINTEST_POWER)

        def marked() -> Iterator[Floats]:
            for samples, signal in self.schemes[mark.scheme].signal(self.recording, mark):
                energies[:] += np.vdot(samples, samples), np.vdot(signal, signal)
                yield added(samples, signal)

        encode.write(marked(), self.recording, target, format)
        return {"snr_db": float(10 * np.log10(energies[0] / energies[1]))}

    def fingerprint(self) -> bytes:
        return fingerprint.taken(peaks.pieces(track.streamed(self.recording)))
