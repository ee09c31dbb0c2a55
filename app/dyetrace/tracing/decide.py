"""Making one test of a plan against the ledger. This is the first step that sees a codeword."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.accuse import decode
from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.codes.tardos.pooling import ScoredCode, pool, pooled_weights
from dyetrace.core.arrays import Bits, Floats
from dyetrace.tracing.fuse import fuse
from dyetrace.tracing.ledger import Entry, Ledger
from dyetrace.tracing.plan import Test


@dataclass(frozen=True)
class Grounds:
    """What was read of one asset, and the weights that a copy of it was tested with."""

    entry: Entry
    symbols: SoftSymbols
    weights: Floats


@dataclass(frozen=True)
class Accusation:
    """``grounds`` are by asset. ``bound`` covers ``chances`` tests: the factor times the recipients."""

    holder: str
    score: float
    bound: float
    chances: int
    grounds: Mapping[str, Grounds]


@dataclass(frozen=True)
class Decision:
    """A test's outcome. For a single asset, it has the leads with their scores, and everyone's histogram."""

    test: Test
    accusations: Sequence[Accusation]
    leads: Sequence[tuple[Entry, float]] = ()
    recipients: int = 0
    histogram: Sequence[int] = ()


def decide(
    test: Test, ledger: Ledger, decoder: Decoder, bound: float, spared: Collection[str] = ()
) -> Decision:
    """The same arguments always give the same decision. ``spared`` holders are left out of a pooled test."""
    codes = {
        asset_id: (fuse([each.symbols for each in group]), group[0].biases)
        for asset_id, group in test.by_asset().items()
    }
    if len(codes) > 1:
        return Decision(test, _pooled(codes, ledger, bound, test.factor, spared))
    ((asset_id, (symbols, biases)),) = codes.items()
    decoding = decode(
        symbols, biases, ledger.codewords(asset_id), decoder=decoder, bound=bound, tests=test.factor
    )
    entries = ledger.entries_at(asset_id, [lead.place for lead in decoding.leads])
    accusations = [
        Accusation(
            entries[lead.place].holder,
            lead.score,
            lead.bound,
            test.factor * decoding.recipients,
            {asset_id: Grounds(entries[lead.place], symbols, lead.weights)},
        )
        for lead in decoding.leads
        if lead.bound is not None and lead.weights is not None
    ]
    leads = [(entries[lead.place], lead.score) for lead in decoding.leads]
    return Decision(test, accusations, leads, decoding.recipients, decoding.histogram)


def _pooled(
    codes: Mapping[str, tuple[SoftSymbols, Floats]],
    ledger: Ledger,
    bound: float,
    factor: int,
    spared: Collection[str],
) -> list[Accusation]:
    def codeword_of(asset_id: str, holder: str) -> Bits | None:
        entry = ledger.entry_of(asset_id, holder)
        return unpack_codeword(entry.codeword, len(weights[asset_id])) if entry else None

    def grounds(holder: str) -> dict[str, Grounds]:
        return {
            id: Grounds(entry, symbols, weights[id])
            for id, (symbols, _) in codes.items()
            if (entry := ledger.entry_of(id, holder))
        }

    weights = dict(zip(codes, pooled_weights(list(codes.values())), strict=True))
    scored = [
        ScoredCode(weights[id], biases, ledger.holders(id), ledger.codewords(id), partial(codeword_of, id))
        for id, (_, biases) in codes.items()
    ]
    return [
        Accusation(each.holder, each.score, each.bound, each.chances, grounds(each.holder))
        for each in pool(scored, bound=bound, tests=factor, spared=spared)
    ]
