"""From the decisions of a trace's tests to what is said of each recipient, asset and part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dyetrace.codes.pilot import PRESENT_DEVIATIONS
from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.core.grouping import grouped
from dyetrace.tracing import result
from dyetrace.tracing.decide import Accusation, Decision
from dyetrace.tracing.fuse import fuse
from dyetrace.tracing.inheritance import Inheritance
from dyetrace.tracing.observe import Observation, Observed

VERDICTS = (Verdict.ATTRIBUTED, Verdict.INCONCLUSIVE, Verdict.UNMARKED, Verdict.UNKNOWN_ASSET)
"""The most telling first."""
CLEAR_CERTAINTY = 0.9  # the mean square of the symbols' expected signs, above which a better file adds little


@dataclass(frozen=True)
class Passed:
    """An accusation, and the observations of the test that made it."""

    accusation: Accusation
    observations: Sequence[Observation]

    @cached_property
    def is_one_part(self) -> bool:
        return len({each.sha256 for each in self.observations}) == 1

    @property
    def rank(self) -> tuple[bool, bool, float, float, str]:
        """One part's word comes before that of several, and one copy before several."""
        found = self.accusation
        return not self.is_one_part, len(found.grounds) > 1, found.bound, -found.score, found.holder

    def named(self) -> result.Named:
        asset_id, grounds = next(iter(self.accusation.grounds.items()))
        return result.Named(
            recipient=self.accusation.holder,
            copy_id=grounds.entry.copy_id,
            asset_id=asset_id,
            false_accusation_bound=self.accusation.bound,
        )


class Summary:
    """Recipients go by their ledger's ``holder``."""

    def __init__(
        self, observed: Observed, decisions: Sequence[Decision], inherited: Sequence[Inheritance]
    ) -> None:
        self._observed, self._inherited = observed, inherited
        self._places = {part.sha256: place for place, part in reversed(list(enumerate(observed.parts)))}
        self._decisions = grouped(
            (each for each in decisions if len(each.test.by_asset()) == 1),
            lambda each: each.test.observations[0].track.asset,
        )
        passed = (Passed(found, each.test.observations) for each in decisions for found in each.accusations)
        self._passed = sorted(passed, key=lambda each: each.rank)
        self._alone = grouped(
            (each for each in self._passed if len(each.observations) == 1),
            lambda each: each.observations[0].identity,
        )
        self._in_part = grouped(
            (each for each in self._passed if each.is_one_part), lambda each: each.observations[0].sha256
        )

    def accusations(self) -> list[Accusation]:
        """Each accused's best, the surest first."""
        return [own[0].accusation for own in _by_holder(self._passed)]

    def accused(self) -> list[result.Accused]:
        return [self._accused(own) for own in _by_holder(self._passed)]

    def assets(self) -> list[result.Found]:
        """The most telling first."""
        groups = grouped(self._observed.observations, lambda each: each.track.asset)
        found = [self._found(asset_id, group) for asset_id, group in groups.items()]
        return sorted(
            found,
            key=lambda each: (
                VERDICTS.index(each.verdict),
                -max((lead.score for lead in each.leads), default=0),
                each.asset_id,
            ),
        )

    def parts(self) -> list[result.TracedPart]:
        groups = grouped(self._observed.observations, lambda each: each.sha256)
        parts = []
        for part in self._observed.parts:
            own = sorted(groups[part.sha256], key=self._interest)
            passed = [
                *self._in_part[part.sha256],
                *(found for each in own for found in self._alone[each.identity]),
            ]
            accused = [best.named() for best, *_ in _by_holder(passed)]
            parts.append(
                result.TracedPart(
                    file=part.file,
                    locator=part.locator,
                    medium=part.medium,
                    sha256=part.sha256,
                    size=self._observed.sizes[part.sha256],
                    verdict=_verdict(bool(accused), own),
                    asset_ids=list(dict.fromkeys(each.track.asset for each in own)),
                    accused=accused,
                )
            )
        return parts

    def _accused(self, own: Sequence[Passed]) -> result.Accused:
        best = own[0].accusation
        telling = [each for each in own if each.is_one_part] or own[:1]

        def interest(observation: Observation) -> tuple[bool, bool, bool, float]:
            """What names someone else by itself says least about this recipient."""
            named = {each.accusation.holder for each in self._alone[observation.identity]}
            return bool(named) and best.holder not in named, *self._interest(observation)

        observations = (
            observation
            for each in telling
            for observation in sorted(each.observations, key=interest)
            if observation.track.asset in each.accusation.grounds
        )
        is_pooled = len({each.track.asset for each in own[0].observations}) > 1
        return result.Accused(
            **own[0].named().model_dump(),
            score=best.score,
            pooled_copy_ids=[grounds.entry.copy_id for grounds in best.grounds.values()] if is_pooled else [],
            parts=list(dict.fromkeys(self._places[each.sha256] for each in observations)),
            together=not own[0].is_one_part,
            chances=best.chances,
        )

    def _found(self, asset_id: str, observations: Sequence[Observation]) -> result.Found:
        passed = [
            each for each in self._passed if {seen.track.asset for seen in each.observations} == {asset_id}
        ]
        accused = [self._accused(own) for own in _by_holder(passed)]
        named = {each.copy_id for each in accused}
        heirs = grouped(
            (
                each
                for each in self._inherited
                if each.track.asset == asset_id and each.entry.copy_id not in named
            ),
            lambda each: each.entry.copy_id,
        )
        # The test that says most stands for the asset: that of the surest accusation, or else the fused one.
        decisions = self._decisions[asset_id]
        shown = next(
            (each for each in decisions if passed and each.test.observations is passed[0].observations), None
        )
        shown = shown or next(iter(decisions), None)
        leads = {entry.copy_id: (entry.holder, score) for entry, score in (shown.leads if shown else ())}
        leads = {each.copy_id: (each.recipient, each.score) for each in accused} | {
            copy_id: lead for copy_id, lead in leads.items() if copy_id not in named and copy_id not in heirs
        }
        tested = bool(decisions)
        share_read, symbols_read_clearly = _how_much_was_read(observations, decisions)
        return result.Found(
            asset_id=asset_id,
            title=None,
            medium=observations[0].medium,
            verdict=_verdict(bool(accused), observations),
            accused=accused,
            inherited=[
                result.Inherited(copy_id=copy_id, asset_ids=sorted({each.heir for each in own}))
                for copy_id, own in sorted(heirs.items())
            ],
            leads=[
                result.Lead(recipient=holder, copy_id=copy_id, score=score, accused=copy_id in named)
                for copy_id, (holder, score) in leads.items()
            ],
            recipients_tested=shown.recipients if shown else 0,
            score_census=list(shown.histogram if shown else ()),
            share_of_code_read=share_read,
            symbols_read_clearly=symbols_read_clearly,
            readings=[
                self._reading(each, not (tested and each.is_unmarked))
                for each in sorted(observations, key=lambda each: self._places[each.sha256])
            ],
        )

    def _reading(self, observation: Observation, used: bool) -> result.Observation:
        accused = [each.named() for each in self._alone[observation.identity]]
        return result.Observation(
            file=self._observed.parts[self._places[observation.sha256]].file,
            part=self._places[observation.sha256],
            track=observation.track.number,
            used=used,
            shows_mark=bool(accused) or observation.pilot_score > PRESENT_DEVIATIONS,
            accused=accused,
            alignment=dict(observation.alignment),
        )

    def _interest(self, observation: Observation) -> tuple[bool, bool, float]:
        """Puts first the observation that says most."""
        return not self._alone[observation.identity], observation.is_unmarked, -observation.pilot_score


def _how_much_was_read(
    observations: Sequence[Observation], decisions: Sequence[Decision]
) -> tuple[float, int | None]:
    """The share of the observed tracks' symbols, and their number if they were read without doubt."""
    if not decisions:
        return max(each.symbols_read / each.length for each in observations), None
    fused = decisions[0].test.observations
    heard = fuse([each.symbols for each in fused]).without_erasures()
    count = len(heard.values)
    is_clear = count and np.mean(heard.expected_signs() ** 2) > CLEAR_CERTAINTY
    return count / sum({each.track: each.length for each in fused}.values()), count if is_clear else None


def _verdict(accuses: bool, observations: Sequence[Observation]) -> Verdict:
    if accuses:
        return Verdict.ATTRIBUTED
    if not observations:
        return Verdict.UNKNOWN_ASSET
    return Verdict.UNMARKED if all(each.is_unmarked for each in observations) else Verdict.INCONCLUSIVE


def _by_holder(passed: Iterable[Passed]) -> list[list[Passed]]:
    """Each accused's accusations, the best first. The surest accused comes first."""
    groups = grouped(sorted(passed, key=lambda each: each.rank), lambda each: each.accusation.holder)
    return sorted(groups.values(), key=lambda own: own[0].rank[2:])
