"""One trace, from its files to its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, Verdict
from dyetrace.core import progress
from dyetrace.errors import UnsupportedMediaError
from dyetrace.tracing import inheritance
from dyetrace.tracing.catalogue import Catalogue
from dyetrace.tracing.decide import Accusation, Decision, decide
from dyetrace.tracing.ledger import Ledger
from dyetrace.tracing.observe import Observed, Observer
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.plan import plan
from dyetrace.tracing.result import Result, TraceNote
from dyetrace.tracing.summarise import Summary
from dyetrace.tracing.unpack import unpack


@dataclass(frozen=True)
class Traced:
    """``accusations`` has the workings of each of the result's accused, in their order.

    ``files`` has the parts that they rest on, by hash.
    """

    result: Result
    accusations: Sequence[Accusation]
    files: Mapping[str, Path]


def observe(
    uploads: Sequence[Upload], catalogue: Catalogue, scratch: Path, named: str | None = None
) -> Observed:
    """The first half of a trace, which sees no codeword. It raises only if no upload is of any use."""
    observer = Observer(catalogue, scratch, named, part_share=0.5 / len(uploads))
    observed = observer.observe(unpack(uploads, scratch, media := observer.finders()))
    refusals = [
        note.refusal for note in observed.notes if note.refusal and note.locator == uploads[note.file].name
    ]
    if refusals and len(refusals) == len(observed.notes) and not observed.parts:
        raise refusals[0]
    if named and not observed.parts and not observed.notes:
        raise UnsupportedMediaError(
            f"The leak holds no {' or '.join(media)}, so the asset that was named cannot be in it. Name"
            " another, or none."
        )
    return observed


def conclude(
    uploads: Sequence[Upload],
    observed: Observed,
    catalogue: Catalogue,
    ledger: Ledger,
    scratch: Path,
    *,
    decoder: Decoder = Decoder.JOINT,
    bound: float = DEFAULT_BOUND,
) -> Traced:
    """The second half. The result is neither `headed` nor advised, and has the ledger's holders for names."""
    planned, decisions = plan(observed.observations), list[Decision]()
    make = partial(decide, ledger=ledger, decoder=decoder, bound=bound)
    # Pooling comes last, so that it can spare those who are accused already.
    for done, test in enumerate(sorted(planned.tests, key=lambda test: len(test.by_asset()))):
        progress.report(done / len(planned.tests))
        decisions.append(make(test, spared={each.holder for made in decisions for each in made.accusations}))
    inherited = inheritance.inheritances(decisions, observed, catalogue, scratch)
    decisions = [inheritance.without(inherited, each, observed, catalogue, make) for each in decisions]

    summary = Summary(observed, decisions, inherited)
    accused, assets, parts = summary.accused(), summary.assets(), summary.parts()
    verdict = Verdict.ATTRIBUTED if accused else assets[0].verdict if assets else Verdict.UNKNOWN_ASSET
    result = Result(
        verdict=Verdict.INCONCLUSIVE if verdict == Verdict.UNMARKED and not observed.is_complete else verdict,
        accused=accused,
        parts=parts,
        notes=[
            TraceNote(file=note.file, locator=note.locator, reason=note.reason) for note in observed.notes
        ],
        assets=assets,
        tests=planned.counts,
        decoder=decoder,
        false_accusation_bound=bound,
        leak_sha256s=[upload.sha256 for upload in uploads],
    )
    telling = {parts[place].sha256 for each in accused for place in each.parts}
    files = {sha256: file for sha256, file in observed.files.items() if sha256 in telling}
    return Traced(result, summary.accusations(), files)
