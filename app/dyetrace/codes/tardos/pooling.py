"""One recipient's evidence across several assets. Their codes are independent, so they join as one code."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dyetrace.codes.tardos.scores import MOST_NATS_PER_SQUARED_SCORE
from dyetrace.codes.tardos.shortlist import Scorer
from dyetrace.codes.tardos.significance import bound_for
from dyetrace.core.arrays import Bits, Bytes, Floats

MOST_TESTED = 16


@dataclass(frozen=True)
class Part:
    """One asset's weights, and its ledger: each codeword's holder, and the codewords in batches."""

    weights: Floats
    biases: Floats
    holders: Sequence[str]
    ledger: Iterable[Bytes]
    codeword_of: Callable[[str], Bits | None]


@dataclass(frozen=True)
class Pooled:
    """Someone accused on all their copies together. ``chances`` counts the tests that share the bound."""

    holder: str
    score: float
    bound: float
    chances: int


def pool(parts: Sequence[Part], *, bound: float, tests: int, spared: Collection[str] = ()) -> list[Pooled]:
    """Those who pass the sound test on the joined code, as one of ``tests``. ``spared`` are not tested."""
    totals = defaultdict[str, Floats](lambda: np.zeros(2))
    for part in parts:
        scorer = Scorer(part.weights, part.biases)
        sums = (total for batch in part.ledger for total in scorer.sums(batch))
        for holder, total in zip(part.holders, sums, strict=True):
            totals[holder] += total, scorer.variance
    scores = {holder: total / np.sqrt(variance) for holder, (total, variance) in totals.items() if variance}
    chances, accused = tests * len(totals), []
    for holder in sorted(scores.keys() - spared, key=lambda holder: -scores[holder])[:MOST_TESTED]:
        if MOST_NATS_PER_SQUARED_SCORE * max(0, scores[holder]) ** 2 < np.log(chances) - np.log(bound):
            break
        held = [
            (part.weights, part.biases, word)
            for part in parts
            if (word := part.codeword_of(holder)) is not None
        ]
        weights, biases, codeword = map(np.concatenate, zip(*held, strict=True))
        if (reached := bound_for(weights, biases, codeword, chances)) <= bound:
            accused.append(Pooled(holder, float(scores[holder]), reached, chances))
    return accused
