"""The FRHFM paper's experiments: which law fits the magnitudes, and whether the closed-form ROC holds."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import typer
from matplotlib.axes import Axes
from scipy import optimize, special, stats

from dyetrace.core.arrays import Floats
from dyetrace.formats.image.reading import read_master
from dyetrace.image.blind import frhfm, moments
from dyetrace.image.blind.beta_exponential import BetaExponential, Forecast
from dyetrace.image.common.canvas import Canvas
from dyetrace.marking import Master, mark_file

Density = Callable[[Floats], Floats]
"""The log of one."""

SAMPLE = 8000  # magnitudes of each picture: half to fit a law, and half to judge it
CARRIERS = 1000  # magnitudes under one test
LAMBDAS = (0.02, 0.04, 0.06)
DRAWS = 10_000
FALSE_ALARMS = np.geomspace(1e-3, 0.999, 40)


def main(folder: Path, plots: Path = Path("docs"), shown: str = "kodak23", seed: int = 0) -> None:
    """Run on every picture in the folder, and draw the one whose name starts with ``shown``."""
    rng, files = np.random.default_rng(seed), sorted(folder.iterdir())
    example = next((place for place, file in enumerate(files) if file.name.startswith(shown)), 0)
    lumas = [Canvas.of(read_master(file)).luma for file in files]
    kinds = {
        kind: [sampled(magnitudes(luma), rng) for luma in lumas]
        for kind, magnitudes in (("Plain magnitudes", plain), ("As the detector scales them", scaled))
    }
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for panel, (kind, samples) in zip(panels, kinds.items(), strict=True):
        compare_laws(kind, samples, example, panel)
    figure.savefig(plots / "moments-fit.png", dpi=80)
    figure, panels = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    for panel, (kind, samples) in zip(panels, kinds.items(), strict=False):
        compare_rocs(kind, samples, example, panel, rng)
    compare_clarities(files, panels[2])
    figure.savefig(plots / "moments-roc.png", dpi=80)


def plain(luma: Floats) -> Floats:
    """The magnitudes of the lightness itself, in every block that is not flat."""
    blocks = moments.blocks_of(luma).reshape(-1, moments.BLOCK_PIXELS, moments.BLOCK_PIXELS)
    blocks = blocks[blocks.std(axis=(1, 2)) > moments.ROUNDING_LEVELS]
    return np.abs(frhfm.moments(frhfm.polar(blocks, moments.POLAR_SAMPLES), moments.ORDERS))


def scaled(luma: Floats) -> Floats:
    magnitudes = np.abs(moments.block_moments(luma))
    is_live = moments.blocks_of(luma).std(axis=2) > moments.ROUNDING_LEVELS
    return (magnitudes / moments.Detector(magnitudes).scales)[is_live]


def sampled(magnitudes: Floats, rng: np.random.Generator) -> Floats:
    sample = rng.permutation(magnitudes.ravel())[:SAMPLE].astype(float)
    return np.maximum(sample / sample.mean(), 1e-3)


def cauchy(x: Floats, place: float, scale: float) -> Floats:
    """Cut off at 0, since no magnitude is negative."""
    return stats.cauchy.logpdf(x, place, scale) - stats.cauchy.logsf(0, place, scale)


def weibull(x: Floats, shape: float, scale: float) -> Floats:
    return stats.weibull_min.logpdf(x, shape, scale=scale)


def bessel_k_form(x: Floats, shape: float, variance: float) -> Floats:
    """Folded at 0. It tends to a half-normal law as the shape grows, so the shape is capped."""
    shape = min(shape, 30)
    scale = variance / shape
    z = np.sqrt(2 / scale) * x
    constant = np.log(2 / np.sqrt(np.pi)) - special.gammaln(shape) - (shape / 2 + 0.25) * np.log(scale / 2)
    return constant + (shape - 0.5) * np.log(x / 2) + np.log(special.kve(shape - 0.5, z)) - z


def fitted_laws(sample: Floats) -> dict[str, Density]:
    """Each at its greatest likelihood."""

    def fitted(law: Callable[[Floats, float, float], Floats]) -> Density:
        best = optimize.minimize(
            lambda logs: -law(sample, *np.exp(logs)).mean(), [-0.3, -0.3], method="Nelder-Mead", tol=1e-3
        )
        return lambda x: law(x, *np.exp(best.x))

    return {
        "beta-exponential": BetaExponential.fit(sample).log_density,
        "Weibull": fitted(weibull),
        "Cauchy": fitted(cauchy),
        "BKF": fitted(bessel_k_form),
        "exponential": lambda x: stats.expon.logpdf(x, scale=sample.mean()),
    }


def compare_laws(kind: str, samples: list[Floats], example: int, panel: Axes) -> None:
    fits = [fitted_laws(sample[::2]) for sample in samples]
    likelihoods = np.array(
        [
            [law(sample[1::2]).mean() for law in laws.values()]
            for laws, sample in zip(fits, samples, strict=True)
        ]
    )
    print(f"{kind}: log-likelihood of a held-out magnitude, less the beta-exponential's")
    for place, name in enumerate(fits[0]):
        gaps = likelihoods[:, place] - likelihoods[:, 0]
        wins = np.count_nonzero(likelihoods.argmax(axis=1) == place)
        print(f"  {name:17} mean {gaps.mean():+.3f}, worse in {np.sum(gaps < 0):2}, best of all in {wins:2}")
    edges = np.linspace(0.01, 4, 81)
    shares = np.histogram(samples[example], edges)[0] / len(samples[example]) / np.diff(edges)
    panel.stairs(shares, edges, fill=True, color="0.85", label="measured")
    for name, law in fits[example].items():
        panel.plot(edges, np.exp(law(edges)), label=name, linewidth=1.2)
    panel.set(title=kind, xlabel="Magnitude over the mean", ylabel="Density", ylim=(0, 1.15 * shares.max()))
    panel.legend()


def rocs(sample: Floats, strength: float, offset: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The ROC in closed form and over random signs. An ``offset`` of 1 gives the paper's own score."""
    law = BetaExponential.fit(sample)
    terms = [strength * (law.score(sample[:CARRIERS] * (1 + w * strength)) + offset) for w in (0, 1, -1)]
    raised = rng.integers(2, size=(DRAWS, CARRIERS), dtype=bool).astype(np.float32)
    unmarked = 2 * raised @ terms[0] - terms[0].sum()
    marked = raised @ (terms[1] + terms[2]) - terms[2].sum()
    measured = (marked[:, None] > np.quantile(unmarked, 1 - FALSE_ALARMS)).mean(axis=0)
    return Forecast.of(*terms).detection_rate(FALSE_ALARMS), measured


def compare_rocs(
    kind: str, samples: list[Floats], example: int, panel: Axes, rng: np.random.Generator
) -> None:
    curves = np.array([[rocs(sample, strength, 0, rng) for strength in LAMBDAS] for sample in samples])
    papers = np.array([rocs(sample, LAMBDAS[-1], 1, rng) for sample in samples])
    gaps, percent = np.abs(curves[:, :, 0] - curves[:, :, 1]), np.abs(FALSE_ALARMS - 0.01).argmin()
    print(
        f"{kind}: the ROC is off by {gaps.mean():.3f} on average and {gaps.max():.3f} at most. At lambda"
        f" {LAMBDAS[-1]} and {FALSE_ALARMS[percent]:.1%} false alarms, {curves[:, -1, 1, percent].mean():.0%}"
        f" are detected, or {papers[:, 1, percent].mean():.0%} with the paper's score"
    )
    for strength, (predicted, measured) in zip(LAMBDAS, curves[example], strict=True):
        (line,) = panel.semilogx(FALSE_ALARMS, predicted, label=f"\N{GREEK SMALL LETTER LAMDA} = {strength}")
        panel.plot(FALSE_ALARMS, measured, ".", color=line.get_color())
    panel.set(title=kind, xlabel="False alarms", ylabel="Detected (lines predicted, dots measured)")
    panel.legend()


def compare_clarities(files: list[Path], panel: Axes) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch) / "marked"
        marks = [
            mark_file(Master.of(file, "moments"), target, b"paper", bytes(8), format="png") for file in files
        ]
    predicted, measured = np.array([(mark.quality["predicted_clarity"], mark.clarity) for mark in marks]).T
    print(f"Clarity over predicted: least, median, most: {np.quantile(measured / predicted, (0, 0.5, 1))}")
    panel.plot(predicted, measured, "o")
    panel.axline((0, 0), slope=1, color="0.6")
    panel.set(title="Whole marks, through pixels", xlabel="Predicted clarity", ylabel="Clarity read back")


if __name__ == "__main__":
    typer.run(main)
