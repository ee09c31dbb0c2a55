"""Which tests a trace makes, and how they share the bound. This is settled before any codeword is seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from dyetrace.core.grouping import grouped
from dyetrace.tracing.observe import Observation
from dyetrace.tracing.result import TestCounts

FAINT_PILOT = 9.0  # an observation with a higher pilot score names a lone leaker by itself
MOST_FUSED = 500  # of one asset, which bounds memory. The others are still tested alone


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
    joint = dict.fromkeys([*_joint_groups(tested), *(group for group in _joint_groups(faint) if group[1:])])
    alone = [(each,) for each in tested if (each,) not in joint]
    counts = TestCounts(alone=len(alone), joint=len(joint))
    return Plan(
        [
            *(Test(group, counts.joint_factor) for group in joint),
            *(Test(group, counts.alone_factor) for group in alone),
        ],
        counts,
    )


def _joint_groups(observations: Sequence[Observation]) -> list[tuple[Observation, ...]]:
    """Each asset's clearest observations, and then all of those."""
    groups = [
        tuple(sorted(group, key=lambda each: -each.pilot_score)[:MOST_FUSED])
        for group in _by_asset(observations).values()
    ]
    return [*groups, tuple(chain.from_iterable(groups))] if groups else []


def _by_asset(observations: Iterable[Observation]) -> dict[str, tuple[Observation, ...]]:
    return {id: tuple(group) for id, group in grouped(observations, lambda each: each.track.asset).items()}
