"""One recipient's evidence across several assets. Their codes are independent, so they join as one code."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.scores import MOST_NATS_PER_SQUARED_SCORE, symmetric_weights
from dyetrace.codes.tardos.shortlist import Scorer
from dyetrace.codes.tardos.significance import bound_for
from dyetrace.core.arrays import Bits, Bytes, Floats

MOST_TESTED = 16
MOST_POSITIONS = 100_000  # the exact test takes time in the square of their number


@dataclass(frozen=True)
class ScoredCode:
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


def pooled_weights(codes: Sequence[tuple[SoftSymbols, Floats]]) -> list[Floats]:
    """The symmetric score's weights for each code's symbols and biases, at the positions that tell most."""
    weights = [symmetric_weights(symbols, biases) for symbols, biases in codes]
    shares = [own**2 * biases * (1 - biases) for own, (_, biases) in zip(weights, codes, strict=True)]
    kept = np.zeros(sum(map(len, shares)), bool)
    kept[np.argsort(np.concatenate(shares), kind="stable")[-MOST_POSITIONS:]] = True
    masks = np.split(kept, np.cumsum([len(own) for own in weights])[:-1])
    return [own * mask for own, mask in zip(weights, masks, strict=True)]


def pool(
    codes: Sequence[ScoredCode], *, bound: float, tests: int, spared: Collection[str] = ()
) -> list[Pooled]:
    """Those who pass the sound test on the joined code, as one of ``tests``. ``spared`` are not tested."""
    totals = defaultdict[str, Floats](lambda: np.zeros(2))
    for code in codes:
        scorer = Scorer(code.weights, code.biases)
        sums = (total for batch in code.ledger for total in scorer.sums(batch))
        for holder, total in zip(code.holders, sums, strict=True):
            totals[holder] += total, scorer.variance
    scores = {holder: total / np.sqrt(variance) for holder, (total, variance) in totals.items() if variance}
    chances, accused = tests * len(totals), []
    for holder in sorted(scores.keys() - spared, key=lambda holder: -scores[holder])[:MOST_TESTED]:
        if MOST_NATS_PER_SQUARED_SCORE * max(0, scores[holder]) ** 2 < np.log(chances) - np.log(bound):
            break
        held = [
            (code.weights, code.biases, word)
            for code in codes
            if (word := code.codeword_of(holder)) is not None
        ]
        weights, biases, codeword = map(np.concatenate, zip(*held, strict=True))
        if (reached := bound_for(weights, biases, codeword, chances)) <= bound:
            accused.append(Pooled(holder, float(scores[holder]), reached, chances))
    return accused
