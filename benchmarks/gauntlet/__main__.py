"""Put the service through real media and real damage, over HTTP, and score it.

    python -m benchmarks.gauntlet FOLDER trace audio      one recipient in a thousand leaks a copy
    python -m benchmarks.gauntlet FOLDER detect image     a blind mark is read without its master
    python -m benchmarks.gauntlet FOLDER collude audio    several recipients merge their copies

The exit status is 1 when a target in targets.toml is missed, and the last line gives the figures.
"""

import argparse
import math
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from types import ModuleType
from typing import Any

from benchmarks import corpus
from benchmarks.gauntlet import audio_attacks, image_attacks
from benchmarks.gauntlet.quality import audio_quality, image_quality
from benchmarks.gauntlet.targets import TARGETS, report
from benchmarks.service import RECIPIENTS, RefusedError, Resource, Service, started

COALITION_SIZES = (2, 3, 5, 8)
FETCHED = 12


@dataclass(frozen=True)
class Medium:
    attacks: ModuleType
    quality: Callable[[Path, Path], dict[str, float]]


MEDIA = {
    "audio": Medium(audio_attacks, audio_quality),
    "image": Medium(image_attacks, image_quality),
}


@dataclass
class Run:
    service: Service
    medium: Medium
    options: argparse.Namespace
    scratch: Path
    rng: random.Random
    trials: dict[tuple[str, str], list[tuple[str, float]]] = field(default_factory=lambda: defaultdict(list))
    qualities: list[dict[str, float]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    def masters(self) -> Iterator[Path]:
        for master in corpus.masters_in(
            self.options.folder, self.options.medium, self.scratch, self.options.every
        ):
            yield self.medium.attacks.lossy(master) if self.options.lossy else master

    def attacks(self) -> Iterator[tuple[str, Any]]:
        for name, attack in self.medium.attacks.ATTACKS.items():
            if not self.options.only or {name, attack.tier} & set(self.options.only):
                yield name, attack

    def damaged(self, file: Path, attack: Any) -> Path:
        return attack.apply(file, self.scratch, self.rng.getrandbits(32))

    def controls(self, master: Path) -> Iterator[Path]:
        """The unmarked master, whole and damaged: it must never give a name or a payload."""
        yield master
        for _ in range(2):
            yield self.damaged(master, self.rng.choice(list(self.attacks()))[1])

    def fetch(self, resource: Resource, master: Path, name: str) -> Path:
        return self.service.download(resource, master.with_stem(name))

    def hand_out(self, asset: Resource, master: Path) -> list[tuple[str, Path]]:
        """Fetch some recipients' copies and shuffle them, so that the order of fetching tells nothing."""
        copies = self.rng.sample(self.service.issue(asset, RECIPIENTS), FETCHED)
        held = [(copy["recipient"], self.fetch(copy, master, f"copy-{n}")) for n, copy in enumerate(copies)]
        self.rng.shuffle(held)
        return held

    def submit(self, route: str, file: Path, **fields: str) -> Resource:
        """The finished resource, or an empty one if the service refused the file."""
        try:
            return self.service.submit(route, file, **fields)
        except RefusedError as refusal:
            print(f"refused {file.name}: {refusal}")
            self.expect(not refusal.is_fault, f"fault on {file.name}")
            return {}

    def examine(self, route: str, file: Path, **fields: str) -> Resource:
        start = time.perf_counter()
        findings = self.submit(route, file, **fields)
        self.seconds.append(time.perf_counter() - start)
        return findings

    def accused(self, case: str, file: Path, asset: Resource, guilty: set[str]) -> set[str]:
        """The guilty who were named. Anything untrue in the answer is noted as wrong."""
        fields = {"asset_id": asset["id"]} if asset and self.options.name_asset else {}
        if not (trace := self.examine("/v1/traces", file, **fields)):
            return set()
        named = {entry["recipient"] for entry in trace["accused"]}
        self.expect(named <= guilty, f"{case}: named {named - guilty}")
        self.expect((trace["verdict"] == "attributed") == bool(named), f"{case}: {trace['verdict']}")
        self.expect(not (guilty and trace["verdict"] == "unmarked"), f"{case}: called unmarked")
        self.expect(trace.get("asset_id") in (None, asset.get("id")), f"{case}: another asset")
        bounds = [entry["false_accusation_bound"] for entry in trace["accused"]]
        self.expect(max(bounds, default=0) <= 1e-6, f"{case}: bounds {bounds}")
        return named & guilty

    def reads(self, case: str, file: Path, mark: Resource) -> bool:
        """Whether the mark was read. Any other payload or scheme is noted as wrong."""
        found = {(m["payload"], m["scheme"]) for m in self.examine("/v1/detections", file).get("marks", [])}
        truth = {(mark["payload"], self.options.scheme or mark["scheme"])} if mark else set()
        self.expect(found <= truth, f"{case}: read {found - truth}")
        return bool(found & truth)

    def expect(self, held: bool, complaint: str) -> None:
        if not held:
            self.wrong.append(complaint)

    def note_quality(self, master: Path, marked: Path) -> None:
        self.qualities.append(self.medium.quality(master, marked))
        self.expect(
            all(map(math.isfinite, self.qualities[-1].values())), f"{master.stem}: came back unmarked"
        )

    def catalogue(self) -> dict[Path, Resource]:
        """Register every master. Each is first traced as a stranger, which must match nothing."""
        assets = {}
        for master in self.masters():
            if not self.options.name_asset:
                self.accused(f"{master.stem}, unregistered", master, {}, set())
            assets[master] = self.service.submit("/v1/assets", master)
        return assets


def trace(run: Run) -> None:
    for master, asset in run.catalogue().items():
        leaker, leaked = run.hand_out(asset, master)[0]
        run.note_quality(master, leaked)
        for control in run.controls(master):
            run.accused(f"{master.stem}, unmarked", control, asset, set())
        for name, attack in run.attacks():
            caught = run.accused(f"{master.stem}, {name}", run.damaged(leaked, attack), asset, {leaker})
            run.trials[attack.tier, name].append((master.stem, len(caught)))


def detect(run: Run) -> None:
    for master in run.masters():
        payload = f"{run.rng.getrandbits(64):016x}"
        fields = {"scheme": run.options.scheme} if run.options.scheme else {}
        if mark := run.submit("/v1/marks", master, payload=payload, **fields):
            run.expect(mark["payload"] == payload, f"{master.stem}: another payload")
            marked = run.fetch(mark, master, "marked")
            run.note_quality(master, marked)
        for control in run.controls(master):
            run.reads(f"{master.stem}, unmarked", control, {})
        for name, attack in run.attacks():
            read = bool(mark) and run.reads(f"{master.stem}, {name}", run.damaged(marked, attack), mark)
            run.trials[attack.tier, name].append((master.stem, read))


def collude(run: Run) -> None:
    for master, asset in run.catalogue().items():
        recipients, files = zip(*run.hand_out(asset, master), strict=True)
        for size in COALITION_SIZES:
            for name in run.medium.attacks.COLLUSIONS:
                file = run.medium.attacks.collude(name, files[:size], run.scratch, run.rng.getrandbits(32))
                caught = run.accused(f"{master.stem}, {name} of {size}", file, asset, set(recipients[:size]))
                run.trials[f"one_of_{size}", name].append((master.stem, bool(caught)))
                run.trials[f"share_of_{size}", name].append((master.stem, len(caught) / size))


def summarise(run: Run) -> dict[str, float]:
    """Print a row for each attack, and return the figures that targets.toml speaks of."""
    tiers = defaultdict(list)
    for (tier, name), trials in run.trials.items():
        scores = [score for _, score in trials]
        tiers[tier] += scores
        missed = ", ".join(stem for stem, score in trials if not score)
        print(f"{tier:11} {name:18} {sum(scores):4.3g}/{len(scores):<3} {missed}")
    figures = {tier: 100 * mean(scores) for tier, scores in tiers.items()}
    for measure in run.qualities[0] if run.qualities else ():
        values = [quality[measure] for quality in run.qualities]
        figures |= {f"mean_{measure}": mean(values), f"worst_{measure}": min(values)}
    return figures


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds recordings or pictures, at any depth")
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("medium", choices=MEDIA)
    parser.add_argument("--only", nargs="+", help="names of attacks or tiers")
    parser.add_argument("--every", type=int, default=1, metavar="K", help="use every K-th file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scheme", help="for detect: mark with this scheme, not the default")
    parser.add_argument("--lossy", action="store_true", help="upload the masters as MP3 or JPEG")
    parser.add_argument("--name-asset", action="store_true", help="tell the service which asset leaked")
    options = parser.parse_args()
    attacks = MEDIA[options.medium].attacks.ATTACKS
    if unknown := set(options.only or ()) - {*attacks, *(attack.tier for attack in attacks.values())}:
        parser.error(f"no such attack or tier: {', '.join(unknown)}")
    return options


SUITES = {"trace": trace, "detect": detect, "collude": collude}


def main() -> int:
    options = parse_options()
    with started(workers=1) as service, tempfile.TemporaryDirectory() as scratch:
        run = Run(service, MEDIA[options.medium], options, Path(scratch), random.Random(options.seed))
        SUITES[options.suite](run)
    figures = summarise(run)
    print(f"seconds for each file: median {median(run.seconds):.2f}, longest {max(run.seconds):.2f}")
    floors = TARGETS[options.suite]
    variant = "lossy" if options.lossy else options.scheme
    return report(figures, floors.get(variant, floors[options.medium]), run.wrong)


if __name__ == "__main__":
    raise SystemExit(main())
