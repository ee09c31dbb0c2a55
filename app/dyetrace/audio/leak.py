"""A recording that is being examined."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dyetrace.audio import reader, track
from dyetrace.media.audio import decode
from dyetrace.medium import Carrier, Reading


@dataclass(frozen=True)
class AudioLeak:
    track: track.Track

    def read(self, master: Path, carrier: Carrier, hint: Any = None) -> Reading | None:
        with track.spooled(decode.probe(master)) as original:
            return reader.read(original, carrier, self.track)


@contextmanager
def examine(leak: Path) -> Iterator[AudioLeak]:
    with track.spooled(decode.probe(leak), salvage=True) as leaked:
        yield AudioLeak(leaked)
