"""What it costs to lift a `spread` mark onto other sound, or to strip it, with the method but no key.

The forger runs the reader's own estimators, and sums what they give over the mark's repeats. When stripping,
they may also ask the detector after every step.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import typer
from scipy import fft, ndimage

from benchmarks.spread_paper import mono, shaped
from dyetrace.audio.blind.marker import AudioMarker
from dyetrace.audio.blind.spread import Spread, carrier, estimate, frames, pilot, ripples, warps
from dyetrace.audio.common.waveform import RATE
from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.core.arrays import Floats
from dyetrace.interfaces.marker import Mark

KEY, PAYLOAD = b"unknown to the forger", b"8 bytes!"
MARKER = AudioMarker({"spread": Spread()})
REPEATS = (3, 10)
LIFTED_GAINS = (0.25, 1)
MOST_STEPS = 10
LINES = slice(carrier.LOWEST_LINE, carrier.HIGHEST_LINE)
SHAPES = ripples.shapes(warps.HERTZ)
PERIOD_FRAMES = estimate.PERIOD // warps.HOP
COLUMN_FRAMES = PERIOD_FRAMES // ripples.COLUMNS


def noise_in(samples: Floats) -> np.ndarray:
    """The lines of one period, a row for each round, with the turn of the reader's differences undone."""
    spectrum = pilot.spectrum(estimate.running(samples))[LINES]
    turns = np.angle(1 - np.exp(-2j * np.pi * np.arange(LINES.start, LINES.stop) / estimate.PERIOD))
    return np.asarray(spectrum * np.exp(-1j * turns)).reshape(carrier.ROUNDS, -1)


def as_noise(host: Floats, lines: np.ndarray) -> Floats:
    period = fft.irfft(np.pad(lines.ravel(), (LINES.start, 0)), estimate.PERIOD, norm="ortho")
    return shaped(host, np.resize(period, len(host)), RATE)


def ripples_in(samples: Floats) -> Floats:
    """The ripples of one period, shaped (bands, frames)."""
    heard = (warps.scores_of(samples)[:-1] @ SHAPES).reshape(-1, PERIOD_FRAMES, ripples.BANDS).mean(axis=0)
    return np.asarray(ndimage.uniform_filter1d(heard.T, COLUMN_FRAMES, mode="wrap"))


def as_ripples(host: Floats, cells: Floats) -> Floats:
    window = frames.sine_window(warps.HOP)
    spectra = frames.spectra(np.pad(host, warps.HOP), window)
    return frames.overlapped(spectra * np.resize(cells.T @ SHAPES.T, spectra.shape), window)


def cancelled(
    samples: Floats,
    measure: Callable[[Floats], np.ndarray],
    render: Callable[[Floats, np.ndarray], Floats],
) -> Floats:
    """Subtract what repeats. A trial subtraction shows how much each band needs."""
    seen = unit(before := measure(samples))
    moved = before - measure(samples - render(samples, seen))
    amounts = np.vecdot(moved, before).real / np.vecdot(moved, moved).real
    return np.asarray(samples - render(samples, amounts[:, None] * seen), np.float32)


def unit(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.std())


def outcomes(master: Floats, other: Floats, scratch: Path) -> dict[str, tuple[bool, float]]:
    """For each forgery, whether the payload is read from it, and its SNR against the unmarked sound."""
    soundfile.write(scratch / "master.wav", master, RATE, "FLOAT")
    mark, file = Mark("spread", KEY, symbols(KEY, "spread", PAYLOAD)), scratch / "marked.wav"
    MARKER.host(scratch / "master.wav").embed(mark, file, "wav")
    marked = mono(file, RATE)

    def outcome(before: Floats, after: Floats) -> tuple[bool, float]:
        soundfile.write(file, after, RATE, "FLOAT")
        MARKER.search(file, ["spread"], detection := Detection(KEY, PAYLOAD))
        return bool(detection.finds), float(10 * np.log10(before.var() / (after - before).var()))

    lifted = as_noise(other, unit(noise_in(marked)))
    results = {f"lifted at gain {gain}": outcome(other, other + gain * lifted) for gain in LIFTED_GAINS}
    results["marked"] = outcome(master, marked)
    stripped = cancelled(marked, ripples_in, as_ripples)
    for _ in range(MOST_STEPS):
        stripped = cancelled(stripped, noise_in, as_noise)
        results["stripped"] = outcome(master, stripped)
        if not results["stripped"][0]:
            break
    return results


def main(folder: Path) -> None:
    """Forge with the opening of each recording in FOLDER that is long enough, in mono at 16 kHz."""
    sounds = [mono(file, RATE) for file in sorted(folder.iterdir())]
    for length in (repeats * estimate.PERIOD for repeats in REPEATS):
        masters = [sound[:length] for sound in sounds if len(sound) >= length]
        with tempfile.TemporaryDirectory() as scratch:
            trials = [outcomes(master, masters[at - 1], Path(scratch)) for at, master in enumerate(masters)]
        for name in trials[0] if trials else ():
            reads, decibels = zip(*(trial[name] for trial in trials), strict=True)
            print(
                f"{length // RATE:4} s, {name:20} read in {sum(reads):2} of {len(reads)},"
                f" median SNR {np.median(decibels):.1f} dB",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
