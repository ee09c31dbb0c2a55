"""From soft symbols and a ledger to a verdict. A decoder orders the leads; only the sound test accuses."""

from collections.abc import Iterable

import numpy as np

from dyetrace.codes.pilot import is_unmarked
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, Decoding, Lead, Verdict
from dyetrace.codes.tardos.joint import JointDecoder
from dyetrace.codes.tardos.scores import SymmetricScore, TardosScore
from dyetrace.codes.tardos.shortlist import shortlist
from dyetrace.codes.tardos.significance import bound_for
from dyetrace.codes.tardos.wfinger import WFinger
from dyetrace.core.arrays import Bytes, Floats

SHORTLIST_SYMBOLS = 2**22
SHORTLIST_SIZES = (256, 4096)
MOST_TESTED = 64
LEADS_SHOWN = 10

DECODERS: dict[Decoder, type[SymmetricScore]] = {
    Decoder.JOINT: JointDecoder,
    Decoder.WFINGER: WFinger,
    Decoder.SYMMETRIC: SymmetricScore,
    Decoder.TARDOS: TardosScore,
}


def decode(
    symbols: SoftSymbols,
    biases: Floats,
    ledger: Iterable[Bytes],
    *,
    decoder: Decoder = Decoder.JOINT,
    bound: float = DEFAULT_BOUND,
    tests: int = 1,
) -> Decoding:
    """Accuse those whose codewords are in the leak, with at most ``bound`` chance of accusing any innocent.

    ``ledger`` yields every codeword that was issued, in batches of packed rows. It is read once. The
    same arguments always give the same answer. The bound is shared evenly among ``tests`` decodings.
    """
    read = symbols.read
    heard, heard_biases = symbols.without_erasures(), biases[read]
    if is_unmarked(symbols, biases):
        return Decoding(Verdict.UNMARKED, (), 0)
    if not heard.values.any():
        return Decoding(Verdict.INCONCLUSIVE, (), 0)

    method = DECODERS[decoder](heard, heard_biases)
    weights: Floats = np.zeros(len(biases))
    weights[read] = method.single_weights()
    best = shortlist(ledger, weights, biases, np.clip(SHORTLIST_SYMBOLS // read.sum(), *SHORTLIST_SIZES))
    if not best.recipients:
        return Decoding(Verdict.INCONCLUSIVE, (), 0)
    codewords = np.compress(read, best.codewords, axis=1)
    suspicion = method.suspicion(codewords, best.recipients)
    ranking = np.argsort(-suspicion, kind="stable")

    promising = method.worth_testing(suspicion, best.scores, np.log(tests * best.recipients) - np.log(bound))
    accused = {}
    for row in ranking[promising[ranking]][:MOST_TESTED]:
        # The proof needs weights that this codeword had no part in, and counts everyone in the ledger.
        weights = np.zeros(len(biases))
        weights[read] = method.test_weights(np.delete(codewords, row, axis=0), best.recipients)
        reached = bound_for(weights, biases, best.codewords[row] == 1, tests * best.recipients)
        if reached <= bound:
            accused[row] = reached, weights
    leads = tuple(
        Lead(int(best.places[row]), float(best.scores[row]), *accused.get(row, (None, None)))
        for rank, row in enumerate(ranking)
        if rank < LEADS_SHOWN or row in accused
    )
    verdict = Verdict.ATTRIBUTED if accused else Verdict.INCONCLUSIVE
    return Decoding(verdict, leads, best.recipients, tuple(best.histogram.tolist()))
