"""Which tests a trace makes, and how they share the bound. This is settled before any codeword is seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dyetrace.core.grouping import grouped
from dyetrace.tracing.observe import Observation
from dyetrace.tracing.result import TestCounts

FAINT_PILOT = 9.0  # an observation with a higher pilot score names a lone leaker by itself


@dataclass(frozen=True)
class Test:
    """Observations that are tested as one, with the bound divided by ``factor``."""

    observations: tuple[Observation, ...]
    factor: int

    def by_asset(self) -> dict[str, tuple[Observation, ...]]:
        return _by_asset(self.observations)


@dataclass(frozen=True)
class Plan:
    tests: Sequence[Test]
    counts: TestCounts


def plan(observations: Iterable[Observation]) -> Plan:
    """A test for each observation alone, for each asset's observations fused, and for all assets pooled.

    Someone else's clear copy would drown faint observations, so those are also fused and pooled apart.
    Unmarked observations are left out, and equal ones count once. Their order makes no difference.
    """
    distinct = {each.identity: each for each in observations if not each.is_unmarked}
    tested = tuple(distinct[key] for key in sorted(distinct))
    faint = tuple(each for each in tested if each.pilot_score < FAINT_PILOT)
    faint_groups = [group for group in (*_by_asset(faint).values(), faint) if len(group) > 1]
    joint = dict.fromkeys(filter(None, [*_by_asset(tested).values(), tested, *faint_groups]))
    alone = [(each,) for each in tested if (each,) not in joint]
    counts = TestCounts(alone=len(alone), joint=len(joint))
    return Plan(
        [
            *(Test(group, counts.joint_factor) for group in joint),
            *(Test(group, counts.alone_factor) for group in alone),
        ],
        counts,
    )


def _by_asset(observations: Iterable[Observation]) -> dict[str, tuple[Observation, ...]]:
    return {id: tuple(group) for id, group in grouped(observations, lambda each: each.track.asset).items()}
