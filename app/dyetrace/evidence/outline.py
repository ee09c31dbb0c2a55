"""The order in which a report or a command presents a result: what tells most comes first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pydantic import Field

from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.tracing.result import Result, TracedPart

MOST_TELLING_PARTS = 40
MOST_OTHER_PARTS = 10
VERDICTS = (Verdict.ATTRIBUTED, Verdict.INCONCLUSIVE, Verdict.UNMARKED, Verdict.UNKNOWN_ASSET)
PART_FINDINGS = {
    Verdict.ATTRIBUTED: "attributed",
    Verdict.INCONCLUSIVE: "too weak to name anyone",
    Verdict.UNMARKED: "unmarked",
    Verdict.UNKNOWN_ASSET: "matching no asset",
}


class ListedPart(TracedPart):
    place: int
    jointly: list[str] = Field(description="If it names nobody by itself: whom it does with other parts")

    @property
    def main_asset_ids(self) -> list[str]:
        """The assets that it names someone by, or else its best match. Any others are mere relatives."""
        return list(dict.fromkeys(each.asset_id for each in self.accused)) or self.asset_ids[:1]


def listed_parts(result: Result) -> list[ListedPart]:
    """Each accused's best part first, then all others that an accusation rests on, then by verdict."""
    jointly, ranks = defaultdict[int, list[str]](list), dict[int, int]()
    for accused in result.accused:
        for rank, place in enumerate(accused.parts):
            ranks[place] = min(ranks.get(place, 1), rank)
            jointly[place] += [accused.recipient] * (accused.together and not result.parts[place].accused)
    parts = [
        ListedPart(**dict(part), place=place, jointly=jointly[place])
        for place, part in enumerate(result.parts)
    ]
    return sorted(parts, key=lambda part: (ranks.get(part.place, 2), VERDICTS.index(part.verdict)))


def listed_count(parts: Sequence[ListedPart]) -> int:
    """How many of the first to list, so that a page of them stays readable."""
    telling = sum(bool(part.accused or part.jointly) for part in parts)
    return MOST_TELLING_PARTS if telling > MOST_TELLING_PARTS else telling + MOST_OTHER_PARTS


def tally(parts: Iterable[TracedPart]) -> str:
    """Such as "3 attributed, 950 matching no asset"."""
    counts = Counter(part.verdict for part in parts)
    return ", ".join(
        f"{counts[verdict]:,} {PART_FINDINGS[verdict]}" for verdict in VERDICTS if counts[verdict]
    )
