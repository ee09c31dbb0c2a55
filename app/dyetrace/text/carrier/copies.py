"""Grouping a leak's passages into copies, since a mail thread may quote several people's.

Two passages are from different copies if they word a slot differently. Passages that share no slot cannot be
told apart, so they are grouped by their order in the leak.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dyetrace.text.align.walk import Passage

RECENT_COPIES = 16  # that a passage may join, which keeps the work linear in the leak's length


@dataclass
class Copy:
    """Some passages of a leak, and the choice that they show in each slot that was read."""

    passages: list[Passage] = field(default_factory=list)
    choices: dict[int, int] = field(default_factory=dict)

    def agrees_with(self, other: "Copy") -> bool:
        return all(self.choices.get(slot, choice) == choice for slot, choice in other.choices.items())

    def add(self, other: "Copy") -> None:
        self.passages += other.passages
        self.choices |= other.choices


def grouped(passages: Iterable[Copy]) -> list[Copy]:
    """Each run of passages joins the latest copy that it agrees with, or else starts a new one."""
    copies: list[Copy] = []
    for run in _runs(passages):
        agreeing = (copy for copy in reversed(copies[-RECENT_COPIES:]) if copy.agrees_with(run))
        if copy := next(agreeing, None):
            copy.add(run)
        else:
            copies.append(run)
    return copies


def _runs(passages: Iterable[Copy]) -> Iterator[Copy]:
    """Passages that follow each other in the leak and in the master, joined."""
    run = Copy()
    for each in passages:
        if run.passages and (each.passages[0].first < run.passages[-1].first or not run.agrees_with(each)):
            yield run
            run = Copy()
        run.add(each)
    yield run
