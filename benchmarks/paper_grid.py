"""The WFinger paper's experiment for all four decoders: how often the top lead is guilty."""

import itertools
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import typer

from benchmarks.simulation import simulate
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.core.arrays import Bits, Integers

ATTACKS = ("random", "majority", "minority")
AXES = {
    "colluders": range(1, 9),
    "length": range(100, 351, 50),
    "recipients": range(50, 301, 50),
    "erasures": (0.01, 0.03, 0.05, 0.07, 0.09),
}
LABELS = ("Coalition size", "Code length", "Recipients", "Share unreadable")
GRID = list(itertools.product(ATTACKS, *AXES.values()))


def main(plot: Annotated[Path, typer.Option()] = Path("docs/paper-grid.png"), seed: int = 0) -> None:
    """Decode one leak at each of the grid's 4,320 points."""
    rng = np.random.default_rng(seed)
    outcomes: dict[Decoder, list[tuple[bool, bool, bool]]] = {decoder: [] for decoder in Decoder}
    for attack, *point in GRID:
        case = simulate(rng, attack=attack, **dict(zip(AXES, point, strict=True)))
        for decoder, results in outcomes.items():
            found = case.decode(decoder)
            on_top = found.leads[0].place in case.guilty
            results.append((on_top, bool(found.accused & case.guilty), bool(found.accused - case.guilty)))
    for decoder, results in outcomes.items():
        on_top, caught, wrong = np.mean(results, axis=0)
        print(
            f"{decoder:10} top lead guilty {on_top:.1%}, colluder accused {caught:.1%}, innocent {wrong:.2%}"
        )
    draw({decoder: np.array(results)[:, 0] for decoder, results in outcomes.items()}, plot)


def draw(on_top: dict[Decoder, Bits], file: Path) -> None:
    attacks, *columns = map(np.array, zip(*GRID, strict=True))
    rows: dict[str, Bits | Integers] = {"All attacks": np.ones(len(GRID), bool)}
    rows |= {attack.capitalize(): attacks == attack for attack in ATTACKS}
    figure, panels = plt.subplots(
        len(rows), len(AXES), sharex="col", sharey=True, figsize=(11, 9), layout="constrained"
    )
    for row, (title, chosen) in zip(panels, rows.items(), strict=True):
        row[0].set_ylabel(f"{title}\nTop lead is guilty (%)")
        for panel, column, values, label in zip(row, columns, AXES.values(), LABELS, strict=True):
            for (decoder, hits), marker in zip(on_top.items(), "os^v", strict=True):
                rates = [100 * hits[chosen & (column == value)].mean() for value in values]
                panel.plot(values, rates, marker=marker, markersize=4, label=decoder)
            panel.set(xlabel=label, xticks=values)
            panel.grid(alpha=0.3)
            panel.label_outer()
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(on_top))
    figure.savefig(file, dpi=90)


if __name__ == "__main__":
    typer.run(main)
