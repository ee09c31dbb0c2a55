"""The spread-spectrum paper's experiment: ICA against correlation, median filtering and Wiener filtering."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import soundfile
import typer
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal, stats

from benchmarks.gauntlet.audio_attacks import ATTACKS
from dyetrace.audio.blind.spread import ica, lpc
from dyetrace.audio.blind.spread.embedding import HIGHEST_MASKER_HZ, Shaper
from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.common import halving
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, encode

RATE = 44_100
CHIPS, REPEATS = 1024, 4  # one bit
BITS = 160  # for each recording: 15 s
LEVELS_DB = (-12, -6, 0)  # against the level of the `spread` mark's noise
WEAR = {
    "untouched": "No attack",
    "noise_30db": "White noise at 30 dB",
    "mp3_128k": "MP3 at 128 kbit/s",
    "bandpass_100_6000": "Band-pass, 100 to 6,000 Hz",
}
FILTER_SAMPLES = 5
SWEEPS = 10
FRAME = CHIPS * REPEATS
MARGIN = 512  # every filter sees this much on either side of a frame, so that none rings at its edges
WINDOW = signal.windows.hann(FRAME + 2 * MARGIN)
TAPER = signal.windows.tukey(len(WINDOW), 2 * MARGIN / len(WINDOW))


def error_filter(frame: Floats) -> Floats:
    return lpc.error_filters(np.abs(fft.rfft(frame * WINDOW)) ** 2)


def residual(frame: Floats) -> Floats:
    return np.asarray(signal.lfilter(error_filter(frame), 1, frame))


def zero_phase_residual(frame: Floats) -> Floats:
    magnitudes = np.abs(fft.rfft(error_filter(frame), len(frame)))
    return np.asarray(fft.irfft(fft.rfft(frame * TAPER) * magnitudes))


def repeats(frame: Floats) -> Floats:
    return frame[MARGIN:-MARGIN].reshape(REPEATS, CHIPS)


def summed(frame: Floats) -> Floats:
    return np.asarray(repeats(frame).sum(axis=0))


def separated(frame: Floats) -> Floats:
    sensors = repeats(frame)
    levels = stats.median_abs_deviation(sensors, axis=1, scale="normal")[:, None] + FAINTEST
    return ica.mark(sensors / levels, np.ones_like(sensors), SWEEPS)


DETECTORS: dict[str, Callable[[Floats], Floats]] = {
    "Correlation": summed,
    "Median": lambda frame: summed(frame - ndimage.median_filter(frame, FILTER_SAMPLES)),
    "Wiener": lambda frame: summed(frame - np.nan_to_num(signal.wiener(frame, FILTER_SAMPLES))),
    "LPC + ICA, as written": lambda frame: separated(residual(frame)),
    "Zero-phase LPC": lambda frame: summed(zero_phase_residual(frame)),
    "Zero-phase LPC + ICA": lambda frame: separated(zero_phase_residual(frame)),
}


def mono(file: Path, rate: int) -> Floats:
    recording = decode.probe(file)
    blocks = encode.resampled(decode.blocks(recording), recording.channels, recording.rate, rate)
    return np.concatenate([block.mean(axis=0) for block in blocks])


def shaped(host: Floats, noise: Floats, rate: int) -> Floats:
    """White noise under the host's masking threshold, as the `spread` mark has it."""
    shaper = Shaper(rate)
    hop = shaper.hop * shaper.factor
    padding = 2 * hop, hop + -len(host) % hop
    samples, wide = (np.pad(part, padding).astype(np.float32)[None] for part in (host, noise))
    white = shaper.white(halving.lowered(wide, shaper.factor)[0] * shaper.factor**0.5)
    return shaper.shaped(samples, white, np.zeros(white.shape, np.float32))[0, : len(host)]


def errors(recording: Path, scratch: Path, rng: np.random.Generator) -> Floats:
    """The share of wrong bits in the middle of a recording, shaped (attacks, detectors, levels)."""
    length, whole = BITS * FRAME, mono(recording, RATE)
    host = whole[(len(whole) - length) // 2 :][:length]
    chips = rng.choice([-1.0, 1.0], (BITS, CHIPS))  # every bit is sent as +1, under chips of its own
    mark = shaped(host, np.tile(chips, REPEATS).ravel(), RATE)
    references = fft.irfft(fft.rfft(chips) * (fft.rfftfreq(CHIPS, 1 / RATE) <= HIGHEST_MASKER_HZ))
    shares = np.zeros((len(WEAR), len(DETECTORS), len(LEVELS_DB)))
    for level, decibels in enumerate(LEVELS_DB):
        soundfile.write(
            file := scratch / "marked.wav", (host + mark * 10 ** (decibels / 20)).clip(-1, 1), RATE
        )
        for attack, name in enumerate(WEAR):
            degraded = np.pad(mono(ATTACKS[name].apply(file, scratch), RATE)[:length], MARGIN).astype(float)
            frames = sliding_window_view(degraded, len(WINDOW))[::FRAME]
            with np.errstate(divide="ignore", invalid="ignore"):  # scipy's Wiener filter, in silence
                estimates = [[detector(frame) for frame in frames] for detector in DETECTORS.values()]
            shares[attack, :, level] = np.mean(1 - np.sign(np.vecdot(estimates, references)), axis=1) / 2
    return shares


def main(folder: Path, plot: Annotated[Path, typer.Option()] = Path("docs/spread-paper.png")) -> None:
    """Send 160 bits through each recording in FOLDER, which must last 15 s, and count the wrong ones."""
    rng, recordings = np.random.default_rng(0), sorted(folder.iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        percents = 100 * np.mean([errors(recording, Path(scratch), rng) for recording in recordings], axis=0)
    figure, panels = plt.subplots(1, len(WEAR), sharey=True, figsize=(11, 3.6), layout="constrained")
    for panel, title, rows in zip(panels, WEAR.values(), percents, strict=True):
        print(f"{title}: percent of {BITS * len(recordings)} bits wrong at {LEVELS_DB} dB")
        for name, row, marker in zip(DETECTORS, rows, "osv^D*", strict=True):
            print(f"  {name:22}", *(f"{percent:5.1f}" for percent in row))
            panel.plot(LEVELS_DB, row, marker=marker, markersize=4, label=name)
        panel.set(title=title, xlabel="Level of the mark (dB)", ylabel="Wrong bits (%)", xticks=LEVELS_DB)
        panel.grid(alpha=0.3)
        panel.label_outer()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(DETECTORS))
    figure.savefig(plot, dpi=90)


if __name__ == "__main__":
    typer.run(main)
