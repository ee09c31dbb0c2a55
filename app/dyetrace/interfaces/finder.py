"""What a medium offers so that a leak can be found in a catalogue, and compared with its master.

A master is indexed as *landmarks*: integer keys that outlive damage, each with a value that only its finder
understands, such as a position. The index is one table for all media, and can always be made again.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from dyetrace.core.arrays import Integers


@dataclass(frozen=True)
class Landmarks:
    """``keys`` and ``values`` are of one length, and lie in 0 to 2**63."""

    keys: Integers
    values: Integers


@dataclass(frozen=True)
class Hits(Landmarks):
    """Landmarks from the index, in any order, each with the number of its asset."""

    assets: Integers


LookUp = Callable[[Integers], Hits]
"""Gives every landmark of the catalogue that has one of these keys, once."""


@dataclass(frozen=True)
class Candidate:
    """An asset that may be in a leak. ``hint`` tells its carrier where."""

    asset: int
    score: float
    hint: Any = None


class Content(StrEnum):
    """How a file compares with the one that a mark was put in."""

    MATCHES = "matches"
    DIFFERS = "differs"
    UNKNOWN = "unknown"


class Leak(Protocol):
    """A file that is being examined. It is decoded once, however many masters it is held against."""

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        """Every asset that may be in it, likeliest first. Assets that share the content are all given."""

    def resembles(self, fingerprint: bytes) -> Content:
        """Whether it holds the content that the fingerprint was taken of."""


class Finder(Protocol):
    """Every method that is given a file it cannot use raises a `DyetraceError` that names the cause."""

    medium: str
    """Of the parts that it examines."""
    version: int
    """Of the landmarks. A track that was indexed under another version is indexed again."""
    fingerprint_version: int
    """Of the fingerprints that `Leak.resembles` reads. Those of another version are not used."""

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        """The master's entries in the index, in batches."""

    def examine(self, leak: Path) -> AbstractContextManager[Leak]: ...
