"""The plugin that one version of one carrier is: it makes a track's copies and reads their leaks.

A carrier turns symbols into a file, and a file into soft symbols. It never learns of recipients, and it
reads a leak without any codeword: the bound on false accusations depends on that.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Bits
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.comparison import Issued, Pair
from dyetrace.interfaces.embedding import (
    Alignment,
    Covers,
    EmbeddingParameters,
    Format,
    Reading,
    Stream,
    Survey,
    Trial,
)
from dyetrace.interfaces.finder import Finder


class Carrier(ABC):
    """Every method that is given a file it cannot use raises a `DyetraceError` that names the cause."""

    name: str
    version: int
    """Both are recorded on each track, which this plugin then serves for ever."""
    finder: Finder
    formats: Mapping[str, Format]
    trials: Sequence[Trial]
    """In the order to try them. A master that passes none is refused. Stored tracks have their strengths."""

    @abstractmethod
    def recognises(self, file: Path) -> bool:
        """Whether the content, never the name, says that the file is of this medium. Quick."""

    @abstractmethod
    def survey(self, master: Path) -> Survey:
        """Check a master from end to end, and refuse it if it is truncated, empty of content or too small."""

    @abstractmethod
    def render(
        self,
        master: Path,
        parameters: EmbeddingParameters,
        codeword: Bits,
        target: Path,
        format: str,
        covers: Covers | None = None,
    ) -> None:
        """Write the copy that carries ``codeword``. The same arguments always give the same marks."""

    @abstractmethod
    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        """Write the copy as it might be passed on: re-encoded, and cut to the share ``keep`` of it."""

    @abstractmethod
    def read(
        self,
        leak: Any,
        master: Path,
        parameters: EmbeddingParameters,
        hint: Any = None,
        excluding: Sequence[Alignment] = (),
    ) -> list[Reading]:
        """Align a leak, as ``finder`` examined it, with the master and compare the two.

        There is a reading for each copy of the master that the leak may hold, and none if the master is not
        found. ``hint`` is a `Candidate`'s. ``excluding`` has the alignments of other readings against this
        master: what they matched of the master is not read.
        """

    def read_file(self, leak: Path, master: Path, parameters: EmbeddingParameters) -> list[Reading]:
        with self.finder.examine(leak) as examined:
            return self.read(examined, master, parameters)

    def read_trial(self, copy: Path, master: Path, parameters: EmbeddingParameters) -> dict[int, SoftSymbols]:
        """A copy's symbols after `simulate_channel`, for each page that could leak alone, counted from 1."""
        return {1: self.read_degraded(copy, master, parameters)}

    def read_degraded(
        self, copy: Path, master: Path, parameters: EmbeddingParameters, keep: float = 1.0
    ) -> SoftSymbols:
        """What `simulate_channel` leaves of a copy's symbols."""
        self.simulate_channel(copy, degraded := copy.with_name("degraded"), keep)
        readings = self.read_file(degraded, master, parameters)
        return readings[0].symbols if readings else SoftSymbols.unread(parameters.code_length)

    def compare(self, leak: Path, copy: Issued | None, alignment: Alignment) -> Pair | None:
        """The leak beside an accused's copy, if that can still be made. None if there is nothing to show."""
        return None

    def covers(self, master: Path) -> list[bytes]:
        """The pictures in the master's tags that its copies carry along, each once."""
        return []

    def is_lengthy(self, master: Path) -> bool:
        """Whether the master is so long that only the index finds a place in it quickly."""
        return False

    def write_analysis_cache(self, master: Path, target: Path) -> bool:
        """Store the work that all copies share. False if there is none that is worth its room."""
        return False

    def stream(
        self,
        master: Path,
        properties: Mapping[str, Any],
        parameters: EmbeddingParameters,
        codeword: Bits,
        format: str,
        covers: Covers | None = None,
    ) -> Stream | None:
        """What `render` would write, if its size is known before it is made."""
        return None

    def survey_for_assembly(self, master: Path) -> Survey:
        """A `survey` for copies that are put together from stored pieces. See `formats.assembly`."""
        raise UnusableInputError("Only recordings can have assembled copies. Leave `assembled` out.")

    def write_variants(
        self, master: Path, parameters: EmbeddingParameters, target: Path, covers: Covers | None = None
    ) -> None:
        """Store those pieces, for a master that `survey_for_assembly` accepted."""
        raise NotImplementedError
