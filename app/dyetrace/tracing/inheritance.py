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
from dyetrace.errors import DyetraceError
from dyetrace.interfaces.embedding import Alignment
from dyetrace.tracing.catalogue import Catalogue, TrackId
from dyetrace.tracing.decide import Accusation, Decision
from dyetrace.tracing.ledger import Entry
from dyetrace.tracing.observe import Observation, Observed, Observer, read, search, tracks_of
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.plan import Test
from dyetrace.tracing.unpack import unpack

INHERITED_SCORE = 3.5  # far below what accuses, so that it holds at the loosest bound too
CLEAR_PILOT = 20.0  # a mark this clear lies beneath no other sound, so a clean file is spared a search


@dataclass(frozen=True, eq=False)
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
    """The accused copies whose marks are in the masters of other assets that they or the leak resemble."""
    accused = defaultdict[str, set[Entry]](set)
    for accusation in (each for decision in decisions for each in decision.accusations):
        for asset_id, grounds in accusation.grounds.items():
            accused[asset_id].add(grounds.entry)
    suspected = defaultdict[str, list[tuple[Inheritance, Observation]]](list)
    for heir, observations in _read_heirs(accused.keys(), observed, catalogue, scratch):
        for track, own in grouped(observations, lambda each: each.track).items():
            for entry in accused[track.asset]:
                possible = Inheritance(entry, heir, track, [each.alignment for each in own])
                suspected[entry.holder] += ((possible, each) for each in own if not each.is_unmarked)
    return [each for own in suspected.values() for each in _confirmed(own)]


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


def _read_heirs(
    accused: Collection[str], observed: Observed, catalogue: Catalogue, scratch: Path
) -> Iterator[tuple[str, list[Observation]]]:
    """Each asset that may be an heir of these assets, with what its master reads as against them."""
    sources = defaultdict[str, set[str]](set)
    for asset_id in accused:
        heirs = catalogue.possible_heirs(asset_id)
        # A small crop of a poster may match the photograph on it, and not the poster.
        for heir in {*observed.candidates.intersection(heirs), *_relatives(asset_id, heirs, catalogue)}:
            sources[heir].add(asset_id)
        for heir in sorted(set(_masking(asset_id, observed, catalogue))):
            if asset := catalogue.asset(heir):
                observer = Observer(catalogue, scratch, named=asset_id)
                parts = unpack([Upload(asset.main.master(), "The master")], scratch, observer.finders())
                yield heir, _in_full(heir, observer.observe(parts))
    for heir, among in sorted(sources.items()):
        if asset := catalogue.asset(heir):
            yield heir, _in_full(heir, marks_in(asset.main.master(), catalogue, among, scratch))


def _in_full(heir: str, observed: Observed) -> list[Observation]:
    """A master that was not read in full may hold the accused's mark, so the trace must not go on."""
    if not observed.is_complete or any(note.refusal for note in observed.notes if not observed.parts):
        raise DyetraceError(
            f"The master of {heir} could not be checked for an inherited mark, so nobody is accused."
            f" {observed.notes[0].reason}"
        )
    return observed.observations


def _masking(asset_id: str, observed: Observed, catalogue: Catalogue) -> Iterator[str]:
    """The assets that the index finds instead of this one, in parts where it was read by being named.

    Music may lie so far beneath a voice that the index misses it, and then so did registration.
    """
    if asset_id in observed.candidates or not (asset := catalogue.asset(asset_id)):
        return
    faint = (
        each for each in observed.observations if not each.is_unmarked and each.pilot_score < CLEAR_PILOT
    )
    for sha256, track in {(each.sha256, each.track) for each in faint}:
        finder = asset.tracks[track.number].carrier.finder
        with finder.examine(observed.files[sha256]) as leak:
            found = {
                each.asset
                for each in search(leak, catalogue, finder.medium, catalogue.indexed(finder.medium))
            }
        yield from () if asset_id in found else found


def _relatives(asset_id: str, among: Collection[str], catalogue: Catalogue) -> Iterator[str]:
    """Those of these assets that the index finds in the asset's own master or covers."""
    asset = catalogue.asset(asset_id) if among else None
    for track in asset.tracks if asset else ():
        finder = track.carrier.finder
        if others := tracks_of(catalogue, finder.medium, among):
            with finder.examine(track.master()) as master:
                yield from (found.asset for found in search(master, catalogue, finder.medium, others))


def _confirmed(suspected: Sequence[tuple[Inheritance, Observation]]) -> Iterable[Inheritance]:
    """Of one recipient's, those that show their mark, or all if the faint ones add up to it."""
    scores = {
        seen.identity: symmetric_score(
            seen.symbols, seen.biases, unpack_codeword(each.entry.codeword, len(seen.biases))
        )
        for each, seen in suspected
    }
    faint = [score for score in scores.values() if 0 < abs(score) <= INHERITED_SCORE]
    adds_up = sum(faint) > INHERITED_SCORE * len(faint) ** 0.5
    return dict.fromkeys(
        each for each, seen in suspected if adds_up or scores[seen.identity] > INHERITED_SCORE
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
