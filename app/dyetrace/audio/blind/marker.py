"""Blind marks in recordings: the code that both schemes share."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from dyetrace.audio.common import refusals, waveform
from dyetrace.audio.common.mixing import added
from dyetrace.audio.identify import fingerprint, peaks
from dyetrace.codes.payload.detection import Detection
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, encode, notes
from dyetrace.formats.audio.formats import ENCODINGS, native_format
from dyetrace.interfaces.embedding import Trial
from dyetrace.interfaces.marker import Mark

FAINTEST_POWER = 1e-30
OPENING_SECONDS = (12, 32)


class Scheme(Protocol):
    trials: Sequence[Trial]

    def signal(
        self, recording: decode.Recording, blocks: Iterable[Floats], mark: Mark
    ) -> Iterable[tuple[Floats, Floats]]:
        """The samples of the recording's ``blocks`` and what to add to them, both as (channels, samples)."""

    def search(self, sound: waveform.Waveform, detection: Detection) -> None: ...


class AudioMarker:
    """The `Marker` for recordings."""

    version = 1

    def __init__(self, schemes: Mapping[str, Scheme]) -> None:
        self._schemes = schemes
        self.schemes: Mapping[str, Sequence[Trial]] = {name: schemes[name].trials for name in schemes}

    def host(self, master: Path, *, fingerprinted: bool = False) -> "AudioHost":
        return AudioHost(refusals.probed(master), self._schemes, fingerprinted)

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        recording = decode.probe(file)
        # A new mark can nearly always be read back from the opening, without decoding the rest.
        for seconds in OPENING_SECONDS if detection.wanted else ():
            if seconds < recording.rough_seconds:
                self._search(recording, [range(seconds)], schemes, detection)
                if self._is_read_back(detection, is_last=seconds == OPENING_SECONDS[-1]):
                    return
                detection.finds.clear()
        if not detection.is_over:
            self._search(recording, [], schemes, detection)

    def _is_read_back(self, detection: Detection, *, is_last: bool) -> bool:
        """Whether the mark was read clearly enough for any trial, or at all in the last opening.

        A longer opening may read more clearly, so that the mark needs no greater strength.
        """
        return any(
            is_last or find.clarity >= max(trial.clarity for trial in self.schemes[find.scheme])
            for find in detection.finds.values()
            if find.payload == detection.wanted
        )

    def _search(
        self, recording: decode.Recording, only: Sequence[range], schemes: Iterable[str], detection: Detection
    ) -> None:
        with waveform.spooled(recording, salvage=True, only=only) as sound:
            # The first scheme, the default, goes last: it skips its slow passes once a mark is found.
            for name in reversed(list(schemes)):
                if not detection.is_over:
                    self._schemes[name].search(sound, detection)


class AudioHost:
    """The `Host` for recordings. Only `embed` decodes the sound; it also checks and fingerprints it."""

    formats: Sequence[str] = list(ENCODINGS)

    def __init__(
        self, recording: decode.Recording, schemes: Mapping[str, Scheme], fingerprinted: bool
    ) -> None:
        self.format = native_format(recording)
        self.notes: Sequence[str] = notes.losses(recording, self.format)
        self._recording, self._schemes, self._fingerprinted = recording, schemes, fingerprinted
        self._fingerprint = b""

    def embed(self, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        energies, blocks = np.full(2, FAINTEST_POWER), refusals.checked_blocks(self._recording)
        batches = self._schemes[mark.scheme].signal(self._recording, blocks, mark)
        if self._fingerprinted and not self._fingerprint:
            batches = self._fingerprinting(batches)

        def marked() -> Iterator[Floats]:
            for samples, signal in batches:
                energies[:] += np.vecdot(samples, samples).sum(), np.vecdot(signal, signal).sum()
                yield added(samples, signal)

        encode.write(marked(), self._recording, target, format)
        return {"snr_db": float(10 * np.log10(energies[0] / energies[1]))}

    def fingerprint(self) -> bytes:
        recording = self._recording
        return self._fingerprint or fingerprint.taken(peaks.pieces(decode.blocks(recording), recording.rate))

    def _fingerprinting(self, batches: Iterable[tuple[Floats, Floats]]) -> Iterator[tuple[Floats, Floats]]:
        """Pass a scheme's batches on, and take the fingerprint of their samples."""
        finder = peaks.PeakFinder(self._recording.rate)
        pieces: list[peaks.Peaks] = []
        for samples, signal in batches:
            pieces += map(fingerprint.strongest, finder.feed(samples))
            yield samples, signal
        self._fingerprint = fingerprint.taken([*pieces, *finder.finish()])
