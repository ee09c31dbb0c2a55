"""The figures of docs/measurements.md on real media: robustness, transparency and speed."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import corpus
from benchmarks.speed.__main__ import Dwtdct

SECOND_SCHEMES = {"audio": "wavelet", "image": "moments"}


def main(
    folder: Annotated[Path, typer.Argument(exists=True, help="Holds recordings or pictures, at any depth")],
    dwtdct: Dwtdct = None,
    seed: int = 0,
    every: Annotated[int, typer.Option(help="Damage only every so-manyth file")] = 1,
) -> None:
    """Run the speed benchmark and each suite of the gauntlet. Exits with 1 if any misses a target."""
    runs = [["speed", *(("--dwtdct", dwtdct) if dwtdct else ())]]
    for medium, scheme in SECOND_SCHEMES.items():
        suites = [
            ["trace", medium],
            ["trace", medium, "--lossy", "--only", "everyday", "hard"],
            ["collude", medium],
            ["detect", medium],
            ["detect", medium, "--lossy", "--only", "everyday"],
            ["detect", medium, "--scheme", scheme, "--only", "everyday"],
        ]
        if corpus.originals(folder, medium):
            runs += [["gauntlet", *suite, "--every", every] for suite in suites]
    if all(corpus.originals(folder, medium)[1:] for medium in SECOND_SCHEMES):
        runs.append(["gauntlet.found"])
    statuses = []
    for module, *options in runs:
        print("\n##", module, *options, flush=True)
        command = [sys.executable, "-m", f"benchmarks.{module}", folder, *options, "--seed", seed]
        statuses.append(subprocess.call(list(map(str, command))))
    raise typer.Exit(any(statuses))


if __name__ == "__main__":
    typer.run(main)
