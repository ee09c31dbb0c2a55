"""The values that pass between a carrier and the code around it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats

Alignment = Mapping[str, Any]
Covers = Mapping[bytes, bytes]
"""Pictures in a master's tags, each with the marked picture that takes its place in a copy."""

STRENGTHS = (0.25, 4.0)  # the least and the most that a mark may be asked for, where 1 is the usual


@dataclass(frozen=True)
class EmbeddingParameters:
    """All that a track's copies have in common, beside the master.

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
    """Soft symbols from one place in a leak, and what was matched and undone there, as plain JSON values.

    ``note`` tells the investigator of anything that the reader had to leave out.
    """

    symbols: SoftSymbols
    alignment: Alignment
    note: str | None = None


@dataclass(frozen=True)
class Trial:
    """One step of registration: it settles on ``strength`` if a re-encoded trial copy reaches ``clarity``."""

    strength: float
    clarity: float
