"""Marks that a master inherited, by being made from someone's copy of another asset.

Every copy of such an *heir* holds that person's mark, so it must not count against them. They are
accused only if they also pass their test on what the heir's master does not hold.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dyetrace.codes.tardos.code import unpack_codeword
from dyetrace.codes.tardos.scores import symmetric_score
from dyetrace.core.grouping import grouped
from dyetrace.interfaces.embedding import Alignment
from dyetrace.tracing.catalogue import Catalogue, TrackId
from dyetrace.tracing.decide import Accusation, Decision
from dyetrace.tracing.ledger import Entry
from dyetrace.tracing.observe import Observation, Observed, Observer, read
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.plan import Test
from dyetrace.tracing.unpack import unpack

INHERITED_SCORE = 3.5  # far below what accuses, since several heirs' faint marks could add up


@dataclass(frozen=True)
class Inheritance:
    """The master of the asset ``heir`` holds this copy's mark, somewhere in these parts of its ``track``."""

    entry: Entry
    heir: str
    track: TrackId
    alignments: Sequence[Alignment]


def marks_in(
    master: Path,
    catalogue: Catalogue,
    among: Collection[str],
    scratch: Path,
    most_candidates: int | None = None,
) -> Observed:
    """What a master reads as, against those of these assets that it resembles."""
    observer = Observer(catalogue, scratch, among=among, most_candidates=most_candidates)
    return observer.observe(unpack([Upload(master, "The master")], scratch))


def inheritances(
    decisions: Iterable[Decision], observed: Observed, catalogue: Catalogue, scratch: Path
) -> list[Inheritance]:
    """The accused copies whose marks are in the masters of other assets that the leak resembles."""
    accused = defaultdict[str, set[Entry]](set)
    for accusation in (each for decision in decisions for each in decision.accusations):
        for asset_id, grounds in accusation.grounds.items():
            accused[asset_id].add(grounds.entry)
    sources = defaultdict[str, set[str]](set)
    for asset_id in accused if len(observed.candidates | accused.keys()) > 1 else ():
        for heir in observed.candidates.intersection(catalogue.possible_heirs(asset_id)):
            sources[heir].add(asset_id)
    found: list[Inheritance] = []
    for heir, among in sorted(sources.items()):
        asset = catalogue.asset(heir)
        observations = marks_in(asset.main.master(), catalogue, among, scratch).observations if asset else ()
        for track, own in grouped(observations, lambda each: each.track).items():
            alignments = [each.alignment for each in own]
            holders = (entry for entry in accused[track.asset] if any(_holds(each, entry) for each in own))
            found += (Inheritance(entry, heir, track, alignments) for entry in holders)
    return found


def without(
    inherited: Sequence[Inheritance],
    decision: Decision,
    observed: Observed,
    catalogue: Catalogue,
    decide: Callable[[Test], Decision],
) -> Decision:
    """The decision with only those accusations that stand without any inherited mark. It gains none."""

    def standing(accusation: Accusation) -> list[Accusation]:
        entries = {grounds.entry for grounds in accusation.grounds.values()}
        if not (held := [each for each in inherited if each.entry in entries]):
            return [accusation]
        rest = tuple(_outside(held, decision.test.observations, observed, catalogue))
        again = decide(replace(decision.test, observations=rest)).accusations if rest else ()
        return [each for each in again if each.holder == accusation.holder]

    return replace(decision, accusations=[each for old in decision.accusations for each in standing(old)])


def _holds(observation: Observation, entry: Entry) -> bool:
    codeword = unpack_codeword(entry.codeword, len(observation.biases))
    return (
        not observation.is_unmarked
        and symmetric_score(observation.symbols, observation.biases, codeword) > INHERITED_SCORE
    )


def _outside(
    held: Sequence[Inheritance], observations: Sequence[Observation], observed: Observed, catalogue: Catalogue
) -> Iterator[Observation]:
    """The observations' parts, read again without what the heirs' masters hold of their tracks."""
    tainted = {each.track for each in held}
    yield from (each for each in observations if each.track not in tainted)
    hints = {(each.track, each.sha256): each.hint for each in observations if each.track in tainted}
    for (track, sha256), hint in hints.items():
        if asset := catalogue.asset(track.asset):
            excluding = [alignment for each in held if each.track == track for alignment in each.alignments]
            with asset.tracks[track.number].carrier.finder.examine(observed.files[sha256]) as leak:
                yield from read(leak, sha256, asset, track, hint, excluding)
