"""Detections in pieces that hold no mark, or the mark of another key. None may give a payload."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks import pieces
from benchmarks.corpus import masters_in
from dyetrace import marking
from dyetrace.registry import MARKERS

SIZES = {"audio": (2, 6), "image": (200, 400)}  # in seconds, and in pixels a side


def main(corpus: Path, trials: int = 1000, seed: int = 0) -> None:
    """So many trials of each medium, each with a new key: a third unmarked, and a third of each scheme."""
    rng = np.random.default_rng(seed)
    print("| Medium | Trials | Guesses | Largest bound | Payloads |\n| --- | --- | --- | --- | --- |")
    for medium, marker in MARKERS.items():
        with TemporaryDirectory() as folder:
            sources = masters_in(corpus, medium, Path(folder))
            for master in list(sources):
                for scheme in marker.schemes:
                    sources.append(master.with_stem(f"{master.stem}-{scheme}"))
                    marking.mark_file(
                        marking.Master.of(master, scheme), sources[-1], rng.bytes(32), rng.bytes(8)
                    )
            detections = [
                marking.detect_file(
                    pieces.cut(
                        sources[trial % len(sources)], rng.uniform(*SIZES[medium]), rng, Path(folder, "piece")
                    ),
                    [rng.bytes(32)],
                )
                for trial in range(trials)
            ]
        guesses, payloads = (
            sum(each.guesses for each in detections),
            sum(len(each.finds) for each in detections),
        )
        bound = max(each.false_positive_bound for each in detections)
        print(f"| {medium} | {trials:,} | {guesses:,} | {bound:.1e} | {payloads} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
