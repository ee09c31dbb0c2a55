"""What a medium offers so that its masters can be copied and its leaks traced.

A medium turns symbols into a file, and a file into soft symbols. It never learns of recipients, and it
reads a leak without any codeword: the bound on false accusations depends on that.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Bits, Floats

STRENGTHS = (0.25, 4.0)  # the least and the most that a mark may be asked for, where 1 is the usual


@dataclass(frozen=True)
class EmbeddingParameters:
    """All that an asset's copies have in common, beside the master.

    Copies that are ``assembled`` from stored pieces hold one symbol in each piece. ``analysis_cache`` is a
    file made from that very master, which makes rendering quicker and changes nothing in the result.
    """

    key: bytes
    biases: Floats
    strength: float = 1.0
    assembled: bool = False
    analysis_cache: Path | None = None

    @property
    def code_length(self) -> int:
        return len(self.biases)


@dataclass(frozen=True)
class Format:
    """A kind of file that copies can be delivered as."""

    content_type: str
    suffix: str


@dataclass(frozen=True)
class Stream:
    """A file whose ``size`` is known before it is made, and whose bytes come in order."""

    size: int
    chunks: Iterator[bytes | memoryview]


@dataclass(frozen=True)
class Extent:
    """How much there is of a master, and the least of it that can be aligned, both in ``unit``.

    Each symbol is either ``scattered`` over all of it, or sits in one place.
    """

    whole: float
    least: float
    unit: str
    scattered: bool = True


@dataclass(frozen=True)
class Sample:
    """A ``share`` of a large master. ``write`` makes a master of it, which stands for the whole in trials."""

    share: float
    write: Callable[[Path], None]


@dataclass(frozen=True)
class Survey:
    """What registration learns of a master.

    Its copies come as ``format``, or on request as any of ``formats``. ``caveat`` tells the distributor of
    a weakness that a trial copy would not show. ``notes`` say what a marked file cannot keep of its master.
    """

    format: str
    formats: Sequence[str]
    code_length: int
    extent: Extent
    properties: Mapping[str, Any]
    caveat: str | None = None
    notes: Sequence[str] = ()
    sample: Sample | None = None


@dataclass(frozen=True)
class Reading:
    """A leak's soft symbols, and what was matched and undone to get them, as plain JSON values."""

    symbols: SoftSymbols
    alignment: Mapping[str, Any]


@dataclass(frozen=True)
class Trial:
    """One step of registration: it settles on ``strength`` if a worn trial copy reaches ``clarity``."""

    strength: float
    clarity: float


class Carrier(Protocol):
    """Every method that is given a file it cannot use raises a `DyetraceError` that names the cause."""

    name: str
    version: int
    """The carrier's format version, recorded on each asset."""
    formats: Mapping[str, Format]
    trials: Sequence[Trial]
    """In the order to try them. A master that passes none is refused."""

    def recognises(self, file: Path) -> bool:
        """Whether the content, never the name, says that the file is of this medium. Quick."""

    def survey(self, master: Path) -> Survey:
        """Check a master from end to end, and refuse it if it is truncated, empty of content or too small."""

    def render(
        self, master: Path, parameters: EmbeddingParameters, codeword: Bits, target: Path, format: str
    ) -> None:
        """Write the copy that carries ``codeword``. The same arguments always give the same marks."""

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        """Write the copy as it might be passed on: re-encoded, and cut to the share ``keep`` of it."""

    def read(self, master: Path, parameters: EmbeddingParameters, leak: Path) -> Reading | None:
        """Align a leak to the master and compare the two. None if no part of the master is found in it."""
