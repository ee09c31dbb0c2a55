"""An asset as its carriers need it: one or more tracks, each with a block of every copy's codeword."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from dyetrace.core import keyed
from dyetrace.core.arrays import Bits, Floats
from dyetrace.errors import DyetraceError
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.embedding import Covers, EmbeddingParameters, Stream
from dyetrace.registry import carrier_for

TRACK_KEY_BYTES = 32


@dataclass(frozen=True)
class TrackRecord:
    """What is stored of a track. A cover is found among the master's by its ``sha256``."""

    carrier: str
    version: int
    length: int
    strength: float
    format: str
    sha256: str


@dataclass(frozen=True)
class Track:
    """``master`` gives its unmarked file, which may mean fetching it. ``format`` is that file's own."""

    carrier: Carrier
    parameters: EmbeddingParameters
    master: Callable[[], Path]
    format: str
    start: int = 0

    @property
    def block(self) -> slice:
        """Its positions in the asset's code."""
        return slice(self.start, self.start + self.parameters.code_length)

    def render(self, codeword: Bits, target: Path, format: str, covers: Covers | None = None) -> None:
        """``codeword`` is the asset's, of which the track carries its block."""
        self.carrier.render(self.master(), self.parameters, codeword[self.block], target, format, covers)


@dataclass(frozen=True)
class Asset:
    """The first track is the master itself, and any others are its covers. ``scratch`` takes their files."""

    tracks: Sequence[Track]
    scratch: Path
    withheld: Sequence[bytes] = ()
    """Covers that have no track and must not go out."""

    @classmethod
    def of(
        cls,
        records: Sequence[TrackRecord],
        key: bytes,
        biases: Floats,
        master: Callable[[], Path],
        scratch: Path,
        *,
        assembled: bool = False,
    ) -> Self:
        tracks, start, master = list[Track](), 0, cache(master)
        for number, record in enumerate(records):
            carrier = carrier_for(record.carrier, record.version)
            if record.strength not in {trial.strength for trial in carrier.trials}:
                raise DyetraceError("The asset's stored strength is damaged. Restore it from a backup.")
            block = biases[start : start + record.length]
            parameters = EmbeddingParameters(track_key(key, number), block, record.strength, assembled)
            file = cache(partial(_cover, tracks[0], record.sha256, scratch)) if number else master
            tracks.append(Track(carrier, parameters, file, record.format, start))
            start += record.length
        return cls(tracks, scratch)

    @property
    def main(self) -> Track:
        return self.tracks[0]

    @cached_property
    def biases(self) -> Floats:
        return np.concatenate([track.parameters.biases for track in self.tracks])

    def render(self, codeword: Bits, target: Path, format: str) -> None:
        """Write the copy that carries ``codeword`` in all of its tracks."""
        self.main.render(codeword, target, format, self._marked_covers(codeword))

    def stream(self, codeword: Bits, format: str, properties: Mapping[str, Any]) -> Stream | None:
        """What `render` would write, if its size is known before it is made."""
        main, covers = self.main, self._marked_covers(codeword)
        return main.carrier.stream(
            main.master(), properties, main.parameters, codeword[main.block], format, covers
        )

    def write_variants(self, target: Path) -> None:
        """Store the pieces that all assembled copies are made of."""
        main = self.main
        main.carrier.write_variants(main.master(), main.parameters, target, dict.fromkeys(self.withheld, b""))

    def _marked_covers(self, codeword: Bits) -> Covers:
        covers, marked = dict.fromkeys(self.withheld, b""), self.scratch / "marked-cover"
        for track in self.tracks[1:]:
            track.render(codeword, marked, track.format)
            covers[track.master().read_bytes()] = marked.read_bytes()
        return covers


def track_key(key: bytes, number: int) -> bytes:
    """The first track has the asset's key, and each further one a key that is derived from it."""
    return keyed.stream(key, f"track/{number}", TRACK_KEY_BYTES) if number else key


def _cover(main: Track, sha256: str, scratch: Path) -> Path:
    for content in main.carrier.covers(main.master()):
        if hashlib.sha256(content).hexdigest() == sha256:
            (file := scratch / f"cover-{sha256}").write_bytes(content)
            return file
    raise DyetraceError("The cover that was registered is not in the asset's master. Restore the master.")
