"""Making one test of a plan against the ledger. This is the first step that sees a codeword."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.accuse import decode
from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.codes.tardos.pooling import ScoredCode, pool, pooled_weights
from dyetrace.core.arrays import Bits, Floats
from dyetrace.core.grouping import grouped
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
    weights = dict(zip(codes, pooled_weights(list(codes.values())), strict=True))
    holders = {id: ledger.holders(id) for id in codes}
    places, further = _sets_of_copies(holders)

    def entry_of(asset_id: str, name: str) -> Entry | None:
        place = places[asset_id].get(name)
        return None if place is None else ledger.entries_at(asset_id, [place])[place]

    def codeword_of(asset_id: str, name: str) -> Bits | None:
        entry = entry_of(asset_id, name)
        return unpack_codeword(entry.codeword, len(weights[asset_id])) if entry else None

    def scored(asset_id: str, biases: Floats) -> ScoredCode:
        """The ledger's rows, and once more each that is in a further set too."""
        first = {place: name for name, place in reversed(places[asset_id].items())}
        again = {name: place for name, place in places[asset_id].items() if first[place] != name}
        entries = ledger.entries_at(asset_id, set(again.values()))
        rows = (np.frombuffer(entries[place].codeword, np.uint8)[None] for place in again.values())
        names = [*(first[place] for place in range(len(first))), *again]
        batches = chain(ledger.codewords(asset_id), rows)
        return ScoredCode(weights[asset_id], biases, names, batches, partial(codeword_of, asset_id))

    def grounds(name: str) -> dict[str, Grounds]:
        return {
            id: Grounds(entry, symbols, weights[id])
            for id, (symbols, _) in codes.items()
            if (entry := entry_of(id, name))
        }

    spared = {*spared, *(name for name, holder in further.items() if holder in spared)}
    passed = pool(
        [scored(id, biases) for id, (_, biases) in codes.items()], bound=bound, tests=factor, spared=spared
    )
    return [
        Accusation(
            further.get(each.holder, each.holder), each.score, each.bound, each.chances, grounds(each.holder)
        )
        for each in passed
    ]


def _sets_of_copies(holders: Mapping[str, Sequence[str]]) -> tuple[dict[str, dict[str, int]], dict[str, str]]:
    """Each asset's places by the name of a set, and the holder of each set that is not named after them.

    A pooled test joins one copy of each asset. Whoever holds two of some asset has a second set, of their
    second copies where they have one and their first elsewhere. No codeword has a part in that choice, and
    each set counts as a recipient, so the bound holds.
    """
    places: dict[str, dict[str, int]] = {id: {} for id in holders}
    held = {id: grouped(range(len(own)), own.__getitem__) for id, own in holders.items()}
    sets, further = Counter[str](), {}
    for own in held.values():
        sets |= Counter({holder: len(found) for holder, found in own.items() if len(found) > 1})
    for id, own in held.items():
        for holder, found in own.items():
            places[id][holder] = found[0]
            for rank in range(1, sets[holder]):
                further[name := f"{holder}\0{rank}"] = holder
                places[id][name] = found[min(rank, len(found) - 1)]
    return places, further
