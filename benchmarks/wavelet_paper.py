"""The KFCM paper's claim, that clustering beats uniform embedding, and what a forger without the key pays."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import soundfile
import typer

from benchmarks.gauntlet.audio_attacks import ATTACKS
from benchmarks.gauntlet.quality import audio_quality
from dyetrace.audio.blind.marker import AudioMarker
from dyetrace.audio.blind.wavelet import Wavelet, packets, reading
from dyetrace.audio.blind.wavelet.frames import FRAME
from dyetrace.audio.blind.wavelet.lattice import STEP_NEPERS, Lattice
from dyetrace.audio.common import waveform
from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode
from dyetrace.interfaces.marker import Mark

CLIP_SAMPLES = 120 * FRAME  # 15 s, short enough that errors remain to be counted
PAYLOAD = b"8 bytes!"
SCHEMES = {"KFCM": Wavelet(), "Uniform": Wavelet(lambda samples: np.ones(len(samples) // FRAME))}
STRENGTHS = (0.5, 0.7, 0.85, 1.0)
WEAR = {"mp3_32k": "MP3 at 32 kbit/s", "noise_30db": "Noise at 30 dB", "compressor": "Compressor"}
MEASURES = {"zimtohrli": "Zimtohrli", "snr_db": "SNR (dB)"}
EFFORTS = np.arange(1, 21) / 20


@dataclass(frozen=True)
class Clip:
    """The middle of a recording, in mono at the track's rate, with a key of its own."""

    file: Path
    key: bytes

    @classmethod
    def cut(cls, recording: Path, folder: Path) -> "Clip":
        file = folder / f"{recording.stem}.wav"
        with waveform.spooled(decode.probe(recording)) as sound:
            start = (sound.length - CLIP_SAMPLES) // 2
            soundfile.write(file, sound.mono(start, start + CLIP_SAMPLES).clip(-1, 1), waveform.RATE)
        return cls(file, recording.stem.encode())

    def marked(self, scheme: Wavelet, strength: float) -> Path:
        mark = Mark("wavelet", self.key, symbols(self.key, "wavelet", PAYLOAD), strength)
        AudioMarker({"wavelet": scheme}).host(self.file).embed(
            mark, target := self.file.with_stem("marked"), "wav"
        )
        return target

    def wrong_symbols(self, file: Path, scheme: Wavelet) -> float:
        """In percent, before decoding, with the mark's place given. An unread symbol is half wrong."""
        with waveform.spooled(decode.probe(file)) as sound:
            read = reading.read(sound, 0, 0, Lattice.of(self.key), scheme.choose).correlations
        return float(50 - 50 * np.mean(np.sign(read) * symbols(self.key, "wavelet", PAYLOAD)))

    def is_in(self, file: Path) -> bool:
        AudioMarker({"wavelet": Wavelet()}).search(
            file, ["wavelet"], detection := Detection(self.key, PAYLOAD)
        )
        return bool(detection.finds)


def main(recordings: Path, plot: Annotated[Path, typer.Option()] = Path("docs/wavelet-paper.png")) -> None:
    """Measure on every WAV, MP3 and Ogg file in the folder."""
    files = sorted(file for file in recordings.iterdir() if file.suffix in (".wav", ".mp3", ".ogg"))
    with tempfile.TemporaryDirectory() as folder:
        clips = [Clip.cut(file, Path(folder)) for file in files]
        curves = {name: np.array([curve(clip, SCHEMES[name]) for clip in clips]) for name in SCHEMES}
        compare(curves)
        draw(curves, plot)
        summarise("Mark", [audio_quality(clip.file, clip.marked(Wavelet(), 1)) for clip in clips])
        summarise("Stripped", [strip(clip) for clip in clips])
        summarise("Pasted", [paste(clip, clips[index - 1].file) for index, clip in enumerate(clips)])


def curve(clip: Clip, scheme: Wavelet) -> list[list[float]]:
    """For each strength, the `MEASURES` of quality and then the wrong symbols after each kind of `WEAR`."""
    rows = []
    for strength in STRENGTHS:
        marked = clip.marked(scheme, strength)
        quality = audio_quality(clip.file, marked)
        errors = [clip.wrong_symbols(ATTACKS[name].apply(marked, marked.parent), scheme) for name in WEAR]
        rows.append([quality[name] for name in MEASURES] + errors)
    return rows


def compare(curves: dict[str, Floats]) -> None:
    """KFCM at its default strength, against uniform embedding at the quality that this gives on each clip."""
    adaptive = curves["KFCM"][:, -1]
    for quality, measure in enumerate(MEASURES.values()):
        for errors, wear in enumerate(WEAR.values(), len(MEASURES)):
            uniform = [
                np.interp(point[quality], rows[::-1, quality], rows[::-1, errors])
                for point, rows in zip(adaptive, curves["Uniform"], strict=True)
            ]
            print(
                f"Equal {measure}, {wear}: KFCM {adaptive[:, errors].mean():.1f}% wrong, uniform "
                f"{np.mean(uniform):.1f}%; KFCM ahead on {np.sum(adaptive[:, errors] < uniform)} clips"
            )


def draw(curves: dict[str, Floats], file: Path) -> None:
    figure, panels = plt.subplots(len(MEASURES), len(WEAR), sharey=True, figsize=(9, 5), layout="constrained")
    for (quality, wear), panel in np.ndenumerate(panels):
        for (name, clips), marker in zip(curves.items(), "os", strict=True):
            means = clips.mean(axis=0)
            panel.plot(means[:, quality], means[:, len(MEASURES) + wear], marker=marker, label=name)
        panel.set(xlabel=list(MEASURES.values())[quality], title="" if quality else list(WEAR.values())[wear])
        panel.set_ylabel("" if wear else "Wrong symbols (%)")
        panel.locator_params(nbins=5)
        panel.grid(alpha=0.3)
    panels[0, 0].legend()
    figure.savefig(file, dpi=90)


def strip(clip: Clip) -> dict[str, float] | None:
    """Knowing the bands and the frames, tilt each band's level at random until the mark is gone."""
    marked = clip.marked(Wavelet(), 1)
    tilts = np.random.default_rng(0).choice([-1, 1], falls(load(marked)).shape) * np.mean(STEP_NEPERS) / 2
    return cheapest(marked, tilts, lambda file: not clip.is_in(file))


def paste(clip: Clip, victim: Path) -> dict[str, float] | None:
    """Tilt each band of another recording as the marked one is tilted, but for whole quantiser steps."""
    step = np.mean(STEP_NEPERS)
    gaps = falls(load(clip.marked(Wavelet(), 1))) - falls(load(victim))
    return cheapest(victim, (gaps + step / 2) % step - step / 2, clip.is_in)


def cheapest(source: Path, tilts: Floats, succeeds: Callable[[Path], bool]) -> dict[str, float] | None:
    """The quality that is left by the least share of ``tilts`` that succeeds, if any does."""
    samples, target = load(source), source.with_stem("forged")
    coefficients = packets.analyse(samples)
    impulses = np.zeros(coefficients.shape, np.float32)
    packets.cells(impulses)[:] = tilts[..., None] * [0.5, -0.5]
    for effort in 1.5 * EFFORTS:  # beyond 1, since neighbouring cells dilute each other's gains
        change = packets.synthesise(coefficients * np.expm1(effort * packets.smoothed(impulses)))
        soundfile.write(target, samples + change, waveform.RATE, "FLOAT")
        if succeeds(target):
            return audio_quality(source, target)
    return None


def load(file: Path) -> Floats:
    return soundfile.read(file, dtype="float32")[0]


def falls(samples: Floats) -> Floats:
    """How far each band's level falls within each frame, in nepers."""
    energies = packets.cells(packets.energies(packets.analyse(samples)))
    return np.log(energies[..., 0] / energies[..., 1]) / 2


def summarise(title: str, outcomes: Iterable[dict[str, float] | None]) -> None:
    qualities = [outcome for outcome in outcomes if outcome]
    print(f"{title}: {len(qualities)} clips")
    for name, measure in MEASURES.items() if qualities else ():
        values = [quality[name] for quality in qualities]
        print(f"  {measure}: median {np.median(values):.3f}, best {max(values):.3f}")


if __name__ == "__main__":
    typer.run(main)
