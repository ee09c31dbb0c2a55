"""What an accusation rests on, and which of it may be shown to others without giving a master away."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from operator import attrgetter

from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.core.grouping import grouped
from dyetrace.tracing.result import Accused, Found, Observation, Result, TracedPart, TraceNote

LOCATION = attrgetter("file", "locator")


def copies_of(result: Result, accused: Accused) -> list[str]:
    """The ids of the copies on which someone is accused, the most telling first."""
    alone = (each for found in result.assets for each in found.accused if each.recipient == accused.recipient)
    return accused.pooled_copy_ids or list(
        dict.fromkeys([accused.copy_id, *(each.copy_id for each in alone)])
    )


def own_readings(
    result: Result, accused: Accused, asset_ids: Collection[str]
) -> list[tuple[Found, Observation]]:
    """The readings of these assets to show beside someone's copies: at most one of a track in each part."""
    order = {place: rank for rank, place in enumerate(accused.parts)}
    chosen = [
        (found, reading)
        for found in result.assets
        if found.asset_id in asset_ids
        for reading in _own(accused, [each for each in found.readings if each.used and each.part in order])
    ]
    alike = grouped(chosen, lambda pair: (order[pair[1].part or 0], pair[0].asset_id, pair[1].track))
    return [alike[key][0] for key in sorted(alike)]


def _own(accused: Accused, tested: Sequence[Observation]) -> list[Observation]:
    """Those that name the accused. Failing that, those that name nobody, and show a mark if any does."""
    nameless = [each for each in tested if not each.accused]
    return (
        [each for each in tested if any(named.recipient == accused.recipient for named in each.accused)]
        or [each for each in nameless if each.shows_mark]
        or nameless
    )


def enclosed_parts(result: Result) -> list[int]:
    """The places of the parts that an accusation rests on, and that hold nothing but a copy."""
    marked = _marked_hashes(result)
    unpacked: list[TracedPart | TraceNote] = [*result.parts, *result.notes]
    unpacked.sort(key=LOCATION)
    return [
        place
        for place in sorted({place for accused in result.accused for place in accused.parts})
        if (part := result.parts[place]).sha256 in marked and not _is_container(part, unpacked, marked)
    ]


def _marked_hashes(result: Result) -> set[str]:
    """Of the parts that surely come from a copy, and do not hold the same track unmarked beside it."""
    marked, mixed = {part.sha256 for part in result.parts if part.accused}, set[str]()
    for found in result.assets:
        for (place, _), readings in grouped(found.readings, lambda each: (each.part, each.track)).items():
            if any(each.shows_mark for each in readings):
                sha256 = result.parts[place or 0].sha256
                (marked if all(each.used for each in readings) else mixed).add(sha256)
    return marked - mixed


def _is_container(part: TracedPart, unpacked: Sequence[TracedPart | TraceNote], marked: set[str]) -> bool:
    """Whether the part's file also holds something else, as a saved page holds pictures.

    What was unpacked from it has its locator and then a slash or a comma. ``unpacked`` is by `LOCATION`.
    """
    first, end = (
        bisect_left(unpacked, (part.file, part.locator + ending), key=LOCATION)
        for ending in ("", "\U0010ffff")
    )
    return any(
        isinstance(each, TraceNote) or not (each.sha256 in marked or _is_own_cover(each, part))
        for each in unpacked[first:end]
        if each.locator.startswith((f"{part.locator}/", f"{part.locator}, "))
    )


def _is_own_cover(inner: TracedPart, part: TracedPart) -> bool:
    """Whether it is cover art that is neither another asset nor an unmarked track of this one."""
    return (
        part.medium == "audio"
        and inner.locator.startswith(f"{part.locator}, cover")
        and inner.verdict != Verdict.UNMARKED
        and set(inner.asset_ids) <= set(part.asset_ids)
    )
