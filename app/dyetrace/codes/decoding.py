"""The words in which a decoding is asked for and reported."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_BOUND = 1e-6
LOOSEST_BOUND = 1e-3
SAFETY_FACTOR = 2  # the exact test would use up the whole bound; halving it costs about 3% more symbols


class Decoder(StrEnum):
    JOINT = "joint"
    WFINGER = "wfinger"
    SYMMETRIC = "symmetric"
    TARDOS = "tardos"


class Verdict(StrEnum):
    ATTRIBUTED = "attributed"
    INCONCLUSIVE = "inconclusive"
    UNMARKED = "unmarked"
    UNKNOWN_ASSET = "unknown_asset"


@dataclass(frozen=True)
class Lead:
    """A codeword, by its place in the ledger, with its single score in standard deviations of an innocent's.

    ``bound`` is set only for the accused: the chance that any innocent recipient would do as well.
    """

    place: int
    score: float
    bound: float | None


@dataclass(frozen=True)
class Decoding:
    """``leads`` are the likeliest codewords, best first, out of ``recipients`` in all."""

    verdict: Verdict
    leads: tuple[Lead, ...]
    recipients: int

    @property
    def accused(self) -> frozenset[int]:
        return frozenset(lead.place for lead in self.leads if lead.bound is not None)
