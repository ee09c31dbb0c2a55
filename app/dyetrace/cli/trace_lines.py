"""A trace's result as the lines that `dyetrace trace` prints."""

from collections.abc import Iterator, Sequence

from dyetrace.evidence.outline import PART_FINDINGS, ListedPart, listed_count, tally
from dyetrace.tracing.result import Accused, Result

MOST_NOTES = 10
SEE_JSON = "--json lists all"


def accusation(result: Result, accused: Accused) -> str:
    if pooled := accused.pooled_copy_ids:
        source = f"at least one of {len(pooled):,} copies issued to {accused.recipient}"
    else:
        source = f"the copy issued to {accused.recipient}, of {_version(result, accused.asset_id)}"
    together = f" No part shows it alone; {len(accused.parts):,} parts do together." * accused.together
    return f"made from {source}.{together} The chance of a coincidence is at most {accused.odds}."


def no_accusation(result: Result) -> str:
    closest = f" It matches {_version(result, result.asset_id)}." if result.asset_id else ""
    return f"{result.verdict}. {result.explanation}{closest}"


def details(result: Result, parts: Sequence[ListedPart]) -> Iterator[str]:
    """The parts and the notes. A lone part that is the whole file needs no line of its own."""
    if len(result.leak_sha256s) > 1 or [part.sha256 for part in parts] != result.leak_sha256s:
        count = listed_count(parts)
        yield from (f"{part.locator}: {_finding(result, part)}" for part in parts[:count])
        if rest := parts[count:]:
            yield f"and {len(rest):,} more: {tally(rest)} ({SEE_JSON})"
    yield from (f"note: {note.locator}: {note.reason}" for note in result.notes[:MOST_NOTES])
    if more := result.notes[MOST_NOTES:]:
        yield f"note: and {len(more):,} more ({SEE_JSON})"


def _finding(result: Result, part: ListedPart) -> str:
    if not part.asset_ids:
        return "matches no asset"
    findings = [f"names {each.recipient}" for each in part.accused]
    findings += [f"names {recipient} only together with other parts" for recipient in part.jointly]
    matched = ", ".join(_version(result, id) for id in part.main_asset_ids)
    if others := len(part.asset_ids) - len(part.main_asset_ids):
        matched += f" and {others:,} more"
    return f"matches {matched}; {'; '.join(findings) or PART_FINDINGS[part.verdict]}"


def _version(result: Result, asset_id: str) -> str:
    """Two versions of a work may have one title, so the id and the date always come with it."""
    found = next(each for each in result.assets if each.asset_id == asset_id)
    registered = f", registered {found.registered_at:%Y-%m-%d %H:%M:%S} UTC" if found.registered_at else ""
    return f"“{found.title or 'untitled'}” ({asset_id}{registered})"
