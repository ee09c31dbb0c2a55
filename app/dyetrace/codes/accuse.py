"""From soft symbols and a ledger to a verdict. A decoder orders the leads; only the sound test accuses."""

from collections.abc import Iterable

import numpy as np

from dyetrace.arrays import Bytes, Floats
from dyetrace.codes.decoding import DEFAULT_BOUND, SAFETY_FACTOR, Decoder, Decoding, Lead, Verdict
from dyetrace.codes.joint import JointDecoder
from dyetrace.codes.presence import is_unmarked
from dyetrace.codes.scores import SymmetricScore, TardosScore
from dyetrace.codes.shortlist import shortlist
from dyetrace.codes.significance import tail
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.wfinger import WFinger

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
) -> Decoding:
    """Accuse those whose codewords are in the leak, with at most ``bound`` chance of accusing any innocent.

    ``ledger`` yields every codeword that was issued, in batches of packed rows. It is read once. The
    same arguments always give the same answer.
    """
    read = symbols.read
    heard, heard_biases = symbols.without_erasures(), biases[read]
    if read.any() and is_unmarked(heard, heard_biases):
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

    promising = method.worth_testing(suspicion, best.scores, np.log(best.recipients) - np.log(bound))
    bounds = {}
    for row in ranking[promising[ranking]][:MOST_TESTED]:
        # The proof needs weights that this codeword had no part in, and counts everyone in the ledger.
        weights = method.test_weights(np.delete(codewords, row, axis=0), best.recipients)
        reached = SAFETY_FACTOR * best.recipients * tail(weights, heard_biases, codewords[row] == 1)
        if reached <= bound:
            bounds[row] = reached
    leads = tuple(
        Lead(int(best.places[row]), float(best.scores[row]), bounds.get(row))
        for rank, row in enumerate(ranking)
        if rank < LEADS_SHOWN or row in bounds
    )
    return Decoding(Verdict.ATTRIBUTED if bounds else Verdict.INCONCLUSIVE, leads, best.recipients)
