"""What a medium offers so that its files can carry a payload that is read without the master."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from dyetrace.codes.payload.detection import Detection
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.embedding import Trial


@dataclass(frozen=True)
class Mark:
    """What is put into a file: the payload layer's ``symbols``, by a ``scheme``."""

    scheme: str
    key: bytes
    symbols: Floats
    strength: float = 1.0


class Host(Protocol):
    """A master that is being marked. What is learnt of it once serves every trial, and the fingerprint."""

    @property
    def format(self) -> str:
        """Its own, which the marked file has unless another of `formats` is asked for."""

    @property
    def formats(self) -> Sequence[str]: ...

    @property
    def notes(self) -> Sequence[str]:
        """What a marked file cannot keep of it."""

    def embed(self, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        """Write the marked file. Gives measures of how faint the mark is, such as ``snr_db``."""

    def fingerprint(self) -> bytes:
        """A compact likeness for `Leak.resembles`, kept in place of the master, which it cannot rebuild."""


class Marker(Protocol):
    """Every method that is given a file it cannot use raises a `DyetraceError` that names the cause."""

    version: int
    """The schemes' format version, recorded on each mark."""
    schemes: Mapping[str, Sequence[Trial]]
    """Each scheme, the default first, with the strengths to try in order. The last is the most that hides."""

    def host(self, master: Path, *, fingerprinted: bool = False) -> Host:
        """A master that is truncated, empty of content or too small is refused, here or by `Host.embed`.

        ``fingerprinted`` says that its fingerprint will be wanted, which may be cheaper to take on the way.
        """

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        """Look for marks of these schemes, and hand each hypothesis to the detection.

        Costly passes run only while nothing has been found, and nothing runs once the detection is over.
        """
