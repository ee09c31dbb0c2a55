"""Searching a recording, a window at a time, and reading each stretch of a mark that it holds."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import soxr

from dyetrace.arrays import Floats
from dyetrace.audio.spread import carrier, estimate, pilot, speed, stretches
from dyetrace.audio.spread.frames import powers
from dyetrace.audio.track import RATE, Track
from dyetrace.codes.payload import SYMBOLS, Detection

SCHEME = "spread"
WINDOW = 4 * estimate.PERIOD
SHORTEST = RATE // 4  # less cannot hold a payload


def search(sound: Track, detection: Detection) -> None:
    """First at the mark's own speed. Other speeds are looked for only until something is found."""
    reader = Reader(detection)
    for start, samples in _windows(sound, detection):
        reader.read(samples, start, 1)
    if detection.finds:
        return
    reader, latest = Reader(detection), 1.0
    for start, samples in _windows(sound, detection):
        if detection.finds:
            reader.read(samples, start, latest)
            continue
        for latest in speed.find(estimate.running(samples), carrier.layout(detection.key)):
            reader.read(samples, start, latest)
            if detection.finds:
                break


def _windows(sound: Track, detection: Detection) -> Iterator[tuple[int, Floats]]:
    edges = np.linspace(0, sound.length, -(-sound.length // WINDOW) + 1).astype(int).tolist()
    for start, stop in pairwise(edges):
        if not detection.is_over and stop - start >= SHORTEST:
            yield start, sound.mono(start, stop)


class Reader:
    """Hands each stretch to the detection, and sums those that are too faint to be read alone."""

    def __init__(self, detection: Detection) -> None:
        self._detection = detection
        self._layout = carrier.layout(detection.key)
        self._pooled = np.zeros(SYMBOLS)
        self._pieces = 0
        self._earliest = np.inf

    def read(self, samples: Floats, start: int, speed: float) -> None:
        """``samples`` begin at ``start`` in the recording, and play at ``speed`` times the mark's own."""
        if speed != 1:
            samples = soxr.resample(samples, RATE, RATE * speed)
        pieces, latest = self._pieces, 0.0
        for stretch in stretches.find(estimate.running(samples), self._layout.pilot):
            correlations = self._correlations(samples, stretch)
            begins, ends = ((start + sample / speed) / RATE for sample in (stretch.start, stretch.stop))
            if not self._attempt(correlations, speed, begins, ends, 1):
                self._pooled += correlations
                self._pieces += 1
                self._earliest, latest = min(self._earliest, begins), max(latest, ends)
            if self._detection.is_over:
                return
        if self._pieces > max(pieces, 1) and self._attempt(
            self._pooled, speed, self._earliest, latest, self._pieces
        ):
            self._pooled, self._pieces, self._earliest = np.zeros(SYMBOLS), 0, np.inf

    def _correlations(self, samples: Floats, stretch: stretches.Stretch) -> Floats:
        """Each symbol's log ratio, on a scale that all stretches share."""
        symbols, lines = self._layout.symbols, self._layout.pilot
        spectrum = pilot.spectrum(estimate.repeating(samples[stretch.start : stretch.stop]), stretch.start)
        channel = pilot.channel(pilot.response(spectrum[lines.numbers], lines), stretch.delay)
        heard = spectrum[symbols.numbers]
        agreements = (heard * (symbols.phases * channel[symbols.numbers]).conj()).real
        correlations: Floats = agreements.sum(axis=0) / (np.sqrt(powers(heard).mean()) + pilot.FAINTEST)
        return correlations

    def _attempt(self, correlations: Floats, speed: float, begins: float, ends: float, pieces: int) -> bool:
        alignment = {
            "speed": round(speed, 6),
            "start": round(begins, 2),
            "end": round(ends, 2),
            "pieces": pieces,
        }
        return self._detection.attempt(SCHEME, correlations, alignment) is not None
