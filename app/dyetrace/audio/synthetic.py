"""Music made from a seed, for the demonstration and the tests."""

from pathlib import Path

import numpy as np
import soundfile

from dyetrace.arrays import Floats

RATE = 44_100
BEAT_SECONDS = 0.25
SCALE_SEMITONES = (0, 2, 4, 7, 9)  # pentatonic, so that any notes go together
HARMONICS = 10
PEAK = 0.7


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


def _pluck(hertz: float, seconds: float, rng: np.random.Generator) -> Floats:
    time = np.arange(round(seconds * RATE), dtype=np.float32) / RATE
    orders = np.arange(1, HARMONICS + 1, dtype=np.float32)[:, None]
    partials = np.sin(np.float32(2 * np.pi * hertz) * orders * time) * np.exp(-(5 + orders) * time / seconds)
    note: Floats = (rng.uniform(0.3, 1, HARMONICS) / orders[:, 0]) @ partials * np.minimum(1, time / 0.005)
    return note


def _brush(rng: np.random.Generator) -> Floats:
    time = np.arange(round(2 * BEAT_SECONDS * RATE)) / RATE
    hiss = np.convolve(rng.standard_normal(len(time)), np.hanning(rng.integers(4, 9)), "same")
    stroke: Floats = 0.08 * hiss * np.exp(-time / rng.uniform(0.05, 0.12))
    return stroke
