"""Music made from a seed, for the demonstration and the tests."""

from pathlib import Path

import numpy as np
import soundfile

from dyetrace.core.arrays import Floats

RATE = 44_100
BEAT_SECONDS = 0.25
SCALE_SEMITONES = (0, 2, 4, 7, 9)  # pentatonic, so that any notes go together
HARMONICS = 10
PEAK = 0.7
FILLER_RATE = 16_000
MODES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), SCALE_SEMITONES)  # major, minor, pentatonic


def compose(target: Path, *, seconds: float = 20, seed: int = 0) -> None:
    """Write a stereo 16-bit WAV of plucked notes over a bass and brushed drums. It never repeats."""
    rng = np.random.default_rng(seed)
    length = round(seconds * RATE)
    mix = np.zeros((length + 2 * RATE, 2), np.float32)
    root_hz = 110 * 2 ** rng.uniform(-0.3, 0.3)
    for beat in range(int(np.ceil(seconds / BEAT_SECONDS))):
        notes = root_hz * 2 ** (rng.choice(SCALE_SEMITONES, 2) / 12)
        sounds = [_pluck(notes[0] * 2 ** rng.integers(1, 4), 0.7, rng), _brush(rng)]
        if beat % 4 == 0:
            sounds.append(_pluck(notes[1], 1.4, rng))
        for sound in sounds:
            start = round((beat * BEAT_SECONDS + rng.uniform(0, 0.02)) * RATE)
            pan = rng.uniform(0.3, np.pi / 2 - 0.3)
            mix[start : start + len(sound)] += np.outer(
                sound * rng.uniform(0.5, 1), (np.cos(pan), np.sin(pan))
            )
    soundfile.write(target, mix[:length] * (PEAK / np.abs(mix).max(initial=1)), RATE, "PCM_16", format="WAV")


def filler(target: Path, number: int, *, seconds: float = 30) -> None:
    """Quickly write the numbered tune of a large catalogue: a mono WAV in concert pitch."""
    rng = np.random.default_rng([1, number])
    step_seconds = 30 / rng.integers(70, 160)
    mode = np.array(MODES[rng.integers(len(MODES))])
    semitones = rng.integers(12) + np.concatenate([mode, mode + 12, mode + 24])[:18]
    sounds = [_pluck(110 * 2 ** (n / 12), rng.uniform(0.4, 0.8), rng, FILLER_RATE) for n in semitones]
    sounds = [(sound * np.minimum(1, np.linspace(20, 0, len(sound)))).astype(np.float32) for sound in sounds]
    mix = 0.002 * rng.standard_normal(round((seconds + 1) * FILLER_RATE), np.float32)
    steps = np.repeat(np.arange(int(seconds / step_seconds)), 3)
    for step in steps[rng.random(len(steps)) < 0.6].tolist():
        sound, start = sounds[rng.integers(len(sounds))], round(step * step_seconds * FILLER_RATE)
        mix[start : start + len(sound)] += rng.uniform(0.4, 1) * sound
    scaled = mix[: round(seconds * FILLER_RATE)] * (PEAK * 2**15 / np.abs(mix).max())
    soundfile.write(target, scaled.astype(np.int16), FILLER_RATE, format="WAV")


def _pluck(hertz: float, seconds: float, rng: np.random.Generator, rate: int = RATE) -> Floats:
    time = np.arange(round(seconds * rate), dtype=np.float32) / rate
    orders = np.arange(1, HARMONICS + 1, dtype=np.float32)[:, None]
    partials = np.sin(np.float32(2 * np.pi * hertz) * orders * time) * np.exp(-(5 + orders) * time / seconds)
    note: Floats = (rng.uniform(0.3, 1, HARMONICS) / orders[:, 0]) @ partials * np.minimum(1, time / 0.005)
    return note


def _brush(rng: np.random.Generator) -> Floats:
    time = np.arange(round(2 * BEAT_SECONDS * RATE)) / RATE
    hiss = np.convolve(rng.standard_normal(len(time)), np.hanning(rng.integers(4, 9)), "same")
    stroke: Floats = 0.08 * hiss * np.exp(-time / rng.uniform(0.05, 0.12))
    return stroke
