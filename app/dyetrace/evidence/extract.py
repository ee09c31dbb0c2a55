"""A result as it concerns one accused alone, for handing to that person or their lawyer.

Anything that came with the leak may hold someone else's name, in a spelling that no search would find. So
all of it is left out, and files and parts go by their numbers and hashes.
"""

from collections.abc import Collection

from dyetrace.tracing.result import Result

WITHHELD_REASON = "The reason is in the full report."


def file_name(place: int) -> str:
    return f"file {place + 1}"


def alone(result: Result, names: Collection[str]) -> Result:
    """``names`` are those of one person. Assets on which they are not accused lose their titles."""
    own = result.without_leads().model_copy(deep=True)
    own.accused = [each for each in own.accused if each.recipient in names]
    for place, part in enumerate(own.parts):
        is_whole = part.sha256 == own.leak_sha256s[part.file]
        part.locator = file_name(part.file) + ("" if is_whole else f", part {place + 1}")
        part.accused = [each for each in part.accused if each.recipient in names]
    for note in own.notes:
        note.locator, note.reason = f"in {file_name(note.file)}", WITHHELD_REASON
    pooled = {
        id
        for each in own.accused
        for place in each.parts * bool(each.pooled_copy_ids)
        for id in (each.asset_id, *own.parts[place].asset_ids[:1])
    }
    for found in own.assets:
        found.accused = [each for each in found.accused if each.recipient in names]
        found.title = found.title if found.accused or found.asset_id in pooled else None
        for reading in found.readings:
            reading.accused = [each for each in reading.accused if each.recipient in names]
    return own
