"""Checking that a bound allows for every test that its trace made, from the log and the result."""

from collections.abc import Mapping
from typing import Any

from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.errors import UnusableInputError
from dyetrace.tracing.result import Accused, Found, Result, TestCounts


def checked_counts(result: Result, traced: Mapping[str, Any]) -> TestCounts:
    """The counts in the trace's log entry. Version 0.1 logged none, and made only the least joint tests."""
    assets = sum(found.verdict != Verdict.UNMARKED for found in result.assets)
    least_joint = assets + (assets > 1)  # one for each asset, and one for all of them pooled
    counts = TestCounts.model_validate(traced.get("tests") or {"alone": 0, "joint": least_joint})
    if result.tests not in (None, counts):
        raise UnusableInputError("The result's number of tests is not the one in the log.")
    if counts.joint < least_joint or counts.alone < sum(map(_least_alone, result.assets)):
        raise UnusableInputError("The result shows more tests than the log counts.")
    return counts


def least_factor(result: Result, accused: Accused, counts: TestCounts) -> int:
    """What the number of recipients must at least be multiplied by, for the test that accused someone."""
    if accused.together or accused.pooled_copy_ids or not counts.alone:
        return counts.joint_factor
    (found,) = (each for each in result.assets if each.asset_id == accused.asset_id)
    in_part = sum(each.used and each.part == accused.parts[0] for each in found.readings)
    if _least_alone(found) and in_part == 1:
        return counts.alone_factor
    return min(counts.alone_factor, counts.joint_factor)


def _least_alone(found: Found) -> int:
    """Equal readings count once. Those that name different people are not equal, so each had its own test."""
    outcomes = {repr(each.accused) for each in found.readings if each.used}
    return len(outcomes) if len(outcomes) > 1 else 0
