"""Which of a trace's parts, files, notes and assets its report lists, and how many it leaves out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dyetrace.codes.tardos.decoding import SCORE_EDGES, Verdict
from dyetrace.core.grouping import grouped
from dyetrace.evidence.delivery import DeliveryRecord
from dyetrace.evidence.grounds import enclosed_parts
from dyetrace.evidence.outline import ListedPart, listed_count, listed_parts, tally
from dyetrace.evidence.report.case import Case
from dyetrace.tracing.result import Found, Result

MOST_FILES = 10
MOST_NOTES = 15
MOST_TELLING_ASSETS = 20
MOST_OTHER_ASSETS = 3
MOST_CHARTS = 4
MOST_EVENTS = 12
MOST_ORIGINS = 8
MOST_LOCATORS = 3  # in a sentence


def of(case: Case) -> dict[str, Any]:
    """What the templates read besides the case itself."""
    result, parts = case.result, listed_parts(case.result)
    charts = [chart for found in result.assets if (chart := _chart(result, found))]
    return {
        "grounds": [_locators(result, accused.parts) for accused in result.accused],
        "parts": _parts(case, parts),
        "people": [_person(record) for record in case.deliveries.accused],
        "files": _first(_containers(case, parts), MOST_FILES),
        "file_count": len(case.files),
        "notes": _first([note.model_dump() for note in result.notes], MOST_NOTES),
        "described": _assets(result),
        "shared_titles": [
            title
            for title, count in Counter(each.title for each in case.assets.values()).items()
            if count > 1
        ],
        "charts": _first(charts, MOST_CHARTS),
        "score_edges": SCORE_EDGES.tolist(),
    }


def _first(items: Sequence[Any], most: int) -> dict[str, Any]:
    return {"listed": items[:most], "left_out": len(items[most:])}


def _locators(result: Result, places: Sequence[int]) -> dict[str, Any]:
    return _first([result.parts[place].locator for place in places], MOST_LOCATORS)


def _person(record: DeliveryRecord) -> dict[str, Any]:
    """Their mails and confirmations by time, and their plays and downloads by where they came from."""
    confirmed, used = (
        [each for each in record.activity if (each.kind == "confirm") == wanted] for wanted in (True, False)
    )
    hashes = list(record.notices)
    events = [
        *(each.model_dump() for each in record.mails),
        *(
            each.model_dump() | {"notice_number": hashes.index(str(each.notice_sha256)) + 1}
            for each in confirmed
        ),
    ]
    origins = [
        {
            "address": address,
            "browser": browser,
            "plays": sum(each.kind != "download" for each in rows),
            "downloads": sum(each.kind == "download" for each in rows),
            "first": rows[0].at,
            "last": rows[-1].at,
        }
        for (address, browser), rows in grouped(used, lambda each: (each.address, each.browser)).items()
    ]
    return {
        "recipient": record.recipient,
        "events": _first(sorted(events, key=lambda each: each["at"]), MOST_EVENTS),
        "notices": _first(
            [(sha256, text.splitlines()) for sha256, text in record.notices.items()], MOST_EVENTS
        ),
        "origins": _first(origins, MOST_ORIGINS),
    }


def _parts(case: Case, parts: Sequence[ListedPart]) -> dict[str, Any]:
    count, places = listed_count(parts), enclosed_parts(case.result) if case.others_left_out is None else []
    enclosed = {case.result.parts[place].sha256 for place in places}
    rows = [
        part.model_dump() | {"main_asset_ids": part.main_asset_ids, "is_enclosed": part.sha256 in enclosed}
        for part in parts[:count]
    ]
    return {"listed": rows, "left_out": len(parts[count:]), "tally": tally(parts[count:])}


def _containers(case: Case, parts: Sequence[ListedPart]) -> list[dict[str, Any]]:
    """The files that are not parts themselves, those with the most telling parts first."""
    order = dict.fromkeys([*(part.file for part in parts), *range(len(case.files))])
    whole = {part.sha256 for part in parts}
    return [case.files[place].model_dump() for place in order if case.files[place].sha256 not in whole]


def _assets(result: Result) -> dict[str, Any]:
    """Unmarked assets are only counted, unless there are no others: most are relatives of the leaked one."""
    pooled = {
        id
        for accused in result.accused
        if accused.pooled_copy_ids
        for place in accused.parts
        for id in (accused.asset_id, *result.parts[place].asset_ids[:1])
    }
    telling, others = list[Found](), list[Found]()
    for found in result.assets:
        (telling if found.accused or found.inherited or found.asset_id in pooled else others).append(found)
    marked = [found for found in others if found.verdict != Verdict.UNMARKED]
    listed = telling[:MOST_TELLING_ASSETS] + (marked if telling or marked else others)[:MOST_OTHER_ASSETS]
    ids = {found.asset_id for found in listed}
    rest = [found for found in result.assets if found.asset_id not in ids]
    return {
        "listed": [{"id": found.asset_id, "found_in": _locators(result, _places(found))} for found in listed],
        "left_out": len(rest),
        "unmarked": sum(found.verdict == Verdict.UNMARKED for found in rest),
    }


def _places(found: Found) -> list[int]:
    return list(dict.fromkeys(each.part or 0 for each in found.readings if each.used))


def _chart(result: Result, found: Found) -> dict[str, Any] | None:
    """The scores of an asset's other recipients, and of each accused, who go by their place in the result.

    The histogram is of one test. Those whom another test accused have an innocent's score in it.
    """
    alone = {each.recipient: each.score for each in found.accused}
    marks = [
        {
            "place": place,
            "score": alone.get(each.recipient, each.score),
            "is_pooled": each.recipient not in alone,
        }
        for place, each in enumerate(result.accused)
        if each.recipient in alone or (each.pooled_copy_ids and each.asset_id == found.asset_id)
    ]
    if not (marks and found.score_census):
        return None
    bins = np.searchsorted(SCORE_EDGES[1:-1], list(alone.values()))
    others = np.maximum(0, found.score_census - np.bincount(bins, minlength=len(found.score_census)))
    return {
        "asset_id": found.asset_id,
        "others": others.tolist(),
        "marks": marks,
        "has_several_tests": bool(others.sum() > found.recipients_tested - len(alone)),
    }
