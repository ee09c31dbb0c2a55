"""Finding a recording in a catalogue."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from dyetrace.audio.identify import indexing
from dyetrace.audio.identify.leak import AudioLeak, examine
from dyetrace.formats.audio import decode
from dyetrace.interfaces.finder import Landmarks


class AudioFinder:
    """The `Finder` for recordings."""

    medium = "audio"
    version = 2
    fingerprint_version = 1

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        return indexing.landmarks(decode.probe(master))

    def examine(self, leak: Path) -> AbstractContextManager[AudioLeak]:
        return examine(leak)
