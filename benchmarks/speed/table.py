"""The rows of the report, printed as Markdown as soon as they are measured."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.speed import meter
from benchmarks.speed.interfaces import CommandLine, Interface
from benchmarks.speed.meter import Cost

# The most of the peer's CPU time that a warm service or library may take.
TARGETS: Mapping[tuple[str, str], Mapping[str, float]] = {
    ("210 s", "Copy"): {"HTTP": 0.5},
    **{("210 s", f"Copy as {format}"): {"HTTP": 1.0} for format in ("flac", "mp3", "m4a")},
    ("1 h", "Assembled copy"): {"HTTP": 0.02},
    ("210 s", "Mark"): {"HTTP": 1.5, "Library": 1.0},
    ("30 s", "Detect"): {"HTTP": 0.2},
    ("30 s", "Detect, sped up"): {"HTTP": 0.3},
    ("30 s", "Detect, unmarked"): {"HTTP": 0.5},
    ("30 s", "Trace"): {"HTTP": 0.5},
    ("12 MP", "Copy"): {"HTTP": 0.25},
    ("12 MP", "Mark"): {"HTTP": 0.5},
    ("12 MP", "Detect"): {"HTTP": 0.5},
    ("12 MP", "Trace"): {"HTTP": 1.0},
}


@dataclass
class Table:
    """One master's rows. ``missed`` has the targets that were."""

    size: str
    interfaces: Sequence[Interface]
    missed: list[str] = field(default_factory=list)

    def head(self) -> None:
        names = [interface.name for interface in self.interfaces]
        print(f"\n| {self.size} | Peer | {' | '.join(names)} |\n{'| --- ' * (len(names) + 2)}|")

    def row(self, work: str, peer: Cost | None, measure: Callable[[Interface], Cost]) -> dict[str, Cost]:
        """Each cell has CPU seconds, their ratio to the peer's, and the peak memory."""
        costs, cells = {}, [_cell(peer, None)]
        for interface in self.interfaces:
            if not isinstance(interface, CommandLine):
                measure(interface)  # to warm it
            costs[interface.name] = cost = meter.usual(lambda: measure(interface))  # noqa: B023
            cells.append(_cell(cost, peer))
            most = TARGETS.get((self.size, work), {}).get(interface.name)
            if most and peer and cost.seconds > most * peer.seconds:
                self.missed.append(f"{work}, {self.size}, {interface.name}: above {most:g}")
        print(f"| {work} | {' | '.join(cells)} |", flush=True)
        return costs


def _cell(cost: Cost | None, peer: Cost | None) -> str:
    if not cost:
        return ""
    ratio = f" = **{cost.seconds / peer.seconds:.2g}**" if peer else ""
    return f"{cost.seconds:.2f} s{ratio}, {cost.megabytes:.0f} MB"
