"""Finding the catalogue's tracks in each part of a leak, and reading soft symbols. No codeword is used."""

import hashlib
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from dyetrace.codes import pilot
from dyetrace.codes.soft import SoftSymbols
from dyetrace.copying.asset import Asset
from dyetrace.core import limits, progress
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.embedding import Alignment, Reading
from dyetrace.interfaces.finder import Finder, Leak
from dyetrace.registry import finders
from dyetrace.tracing.catalogue import Catalogue, TrackId
from dyetrace.tracing.parts import Note, Part, noting


@dataclass(frozen=True, eq=False)
class Observation:
    """One reading of one track, in the part with the hash ``sha256``. ``hint`` tells a reader where.

    ``symbols``, ``biases`` and ``medium`` are the whole asset's, and ``length`` is the track's share of them.
    ``identity`` is the same for observations that say the same, such as one copy in two lossless formats.
    """

    track: TrackId
    sha256: str
    medium: str
    length: int
    biases: Floats
    symbols: SoftSymbols
    symbols_read: int
    is_unmarked: bool
    pilot_score: float
    identity: tuple[str, bytes]
    alignment: Alignment
    note: str | None
    hint: Any

    @classmethod
    def of(
        cls,
        track: TrackId,
        sha256: str,
        medium: str,
        biases: Floats,
        start: int,
        reading: Reading,
        hint: Any = None,
    ) -> Self:
        """An unmarked one is never tested, so its symbols are dropped: a series may give thousands."""
        symbols = reading.symbols.bounded().placed(start, len(biases))
        is_unmarked = pilot.is_unmarked(symbols, biases)
        return cls(
            track,
            sha256,
            medium,
            len(reading.symbols.values),
            biases,
            SoftSymbols.unread(0) if is_unmarked else symbols,
            int(symbols.read.sum()),
            is_unmarked,
            pilot.symbol_score(symbols, biases),
            (track.asset, hashlib.sha256(symbols.values.tobytes() + symbols.variances.tobytes()).digest()),
            reading.alignment,
            reading.note,
            hint,
        )


@dataclass
class Observed:
    """``parts`` has all that were examined, with repeats. ``files`` has those that may hold a mark, by hash.

    ``candidates`` are the assets that the index found. If any was left untried, ``is_complete`` is false.
    """

    parts: list[Part] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    candidates: set[str] = field(default_factory=set)
    is_complete: bool = True


@dataclass
class Observer:
    """Reads parts against the ``named`` asset, or else against what the index finds ``among`` some or all.

    A part is read against at most ``most_candidates`` tracks, and counts as ``part_share`` of the progress.
    """

    catalogue: Catalogue
    scratch: Path
    named: str | None = None
    among: Collection[str] | None = None
    most_candidates: int | None = None
    part_share: float = 0.0
    observed: Observed = field(default_factory=Observed)
    started: float = field(default_factory=time.monotonic)

    def finders(self) -> dict[str, Finder]:
        """By the medium of the parts that they examine."""
        asset = self.catalogue.asset(self.named) if self.named else None
        return (
            {track.carrier.finder.medium: track.carrier.finder for track in asset.tracks}
            if asset
            else finders()
        )

    def observe(self, unpacked: Iterable[Part | Note]) -> Observed:
        """Content that comes twice is read once. A part that fails becomes a note."""
        observed, finders, notes_on = self.observed, self.finders(), dict[str, list[Note]]()
        for item in unpacked:
            if isinstance(item, Note):
                observed.notes.append(item)
                continue
            if item.sha256 not in notes_on:
                notes, known = notes_on.setdefault(item.sha256, []), len(observed.observations)
                with (
                    noting(item, notes),
                    progress.stage(0, self.part_share),
                    finders[item.medium].examine(item.path) as leak,
                ):
                    self._read(item, leak, notes)
                if len(observed.observations) > known or not any(note.refusal for note in notes):
                    observed.sizes[item.sha256] = item.path.stat().st_size
                    observed.is_complete &= not notes
            observed.notes += (
                replace(note, file=item.file, locator=item.locator) for note in notes_on[item.sha256]
            )
            if item.sha256 in observed.sizes:
                observed.parts.append(item)
        return observed

    def _read(self, part: Part, leak: Leak, notes: list[Note]) -> None:
        hints = self._hints(part.medium, leak)
        deadline = self.started + limits.in_force().max_leak_seconds
        for done, (track, hint) in enumerate(hints.items()):
            if done == self.most_candidates or time.monotonic() > deadline:
                reason = (
                    f"The time ran out with {len(hints) - done:,} assets that may be in it untried. Send it"
                    " alone, or raise DYETRACE_MAX_LEAK_SECONDS."
                )
                notes.append(Note(part.file, part.locator, reason))
                return
            if asset := self.catalogue.asset(track.asset):
                with noting(part, notes), progress.step(done, len(hints)):
                    found = read(leak, part.sha256, asset, track, hint)
                    if self.named and hint is not None and not found:
                        found = read(leak, part.sha256, asset, track)
                    self.observed.observations += found
                    notes += (Note(part.file, part.locator, each.note) for each in found if each.note)
                    if not all(observation.is_unmarked for observation in found):
                        self._keep(part)

    def _hints(self, medium: str, leak: Leak) -> dict[TrackId, Any]:
        """The tracks to read the part against, likeliest first, each with what the index says of where."""
        if not self.named:
            return self._search(medium, leak, self.among)
        asset = self.catalogue.asset(self.named)
        own = {
            TrackId(self.named, number): track
            for number, track in enumerate(asset.tracks if asset else ())
            if track.carrier.finder.medium == medium
        }
        if heirs := self.catalogue.possible_heirs(self.named):
            self._search(medium, leak, heirs)
        if any(track.carrier.is_lengthy(track.master()) for track in own.values()):
            return dict.fromkeys(own) | self._search(medium, leak, [self.named])
        return dict.fromkeys(own)

    def _search(self, medium: str, leak: Leak, among: Collection[str] | None) -> dict[TrackId, Any]:
        hints = search(leak, self.catalogue, medium, tracks_of(self.catalogue, medium, among))
        self.observed.candidates.update(track.asset for track in hints)
        return hints

    def _keep(self, part: Part) -> None:
        """A part that was unpacked is deleted when the next one is made, and evidence may need it."""
        if part.sha256 not in self.observed.files:
            kept = part.path
            if (
                part.path.is_relative_to(self.scratch)
                and not (kept := self.scratch / f"kept-{part.sha256}").exists()
            ):
                kept.hardlink_to(part.path)
            self.observed.files[part.sha256] = kept


def tracks_of(catalogue: Catalogue, medium: str, among: Collection[str] | None) -> dict[int, TrackId]:
    """The tracks of these assets, or of all, by their numbers in the index."""
    indexed = catalogue.indexed(medium)
    return {number: track for number, track in indexed.items() if among is None or track.asset in among}


def search(
    leak: Leak, catalogue: Catalogue, medium: str, tracks: Mapping[int, TrackId]
) -> dict[TrackId, Any]:
    """Those of the tracks that the index finds in the leak, likeliest first, each with its hint."""
    candidates = leak.candidates(partial(catalogue.look_up, medium, tracks)) if tracks else []
    return {tracks[each.asset]: each.hint for each in candidates}


def read(
    leak: Leak,
    sha256: str,
    asset: Asset,
    track_id: TrackId,
    hint: Any = None,
    excluding: Sequence[Alignment] = (),
) -> list[Observation]:
    """Every observation of one track in one part."""
    track, medium = asset.tracks[track_id.number], asset.main.carrier.name
    readings = track.carrier.read(leak, track.master(), track.parameters, hint, excluding)
    return [
        Observation.of(track_id, sha256, medium, asset.biases, track.start, each, hint) for each in readings
    ]
