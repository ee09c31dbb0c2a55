"""The words in which a decoding is asked for and reported."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.errors import UnusableInputError

DEFAULT_BOUND = 1e-6
LOOSEST_BOUND = 1e-3
SAFETY_FACTOR = 2  # the exact test would use up the whole bound; halving it costs about 3% more symbols
SCORE_EDGES = np.arange(-6, 6.01, 0.25)  # of a census; its outer bins also take all that lies beyond


def checked_bound(bound: float) -> float:
    if not 0 < bound <= LOOSEST_BOUND:
        raise UnusableInputError(f"The bound must lie above 0, and be at most {LOOSEST_BOUND:g}.")
    return bound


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

    Only the accused have a ``bound``, the chance that any innocent recipient would do as well, and the
    ``weights`` that they were tested with.
    """

    place: int
    score: float
    bound: float | None = None
    weights: Floats | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Decoding:
    """``leads`` are the likeliest codewords, best first, out of ``recipients`` in all.

    ``histogram`` counts everyone's scores between `SCORE_EDGES`.
    """

    verdict: Verdict
    leads: tuple[Lead, ...]
    recipients: int
    histogram: tuple[int, ...] = ()

    @property
    def accused(self) -> frozenset[int]:
        return frozenset(lead.place for lead in self.leads if lead.bound is not None)
