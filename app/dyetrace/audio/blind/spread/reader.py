"""Searching a recording, a window at a time, and reading each stretch of a mark that it holds."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import soxr

from dyetrace.audio.blind.spread import carrier, estimate, pilot, ripples, speed, stretches, warps
from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.blind.spread.pool import LogRatios, Pool
from dyetrace.audio.common.fourier import powers
from dyetrace.audio.common.waveform import RATE, Waveform
from dyetrace.codes.payload.detection import Detection
from dyetrace.core.arrays import Floats

WINDOW = 4 * estimate.PERIOD  # four sensors for the ICA
SHORTEST = RATE // 4  # less cannot hold a payload

Windows = Iterable[tuple[int, Floats]]


def search(sound: Waveform, detection: Detection) -> None:
    """Three passes, the cheapest first. The later ones run only if nothing has been found."""
    for search_pass in (_at_own_speed, _at_other_speeds, _at_other_tempos):
        search_pass(_windows(sound, detection), Pool(detection))
        if detection.finds:
            return


def _windows(sound: Waveform, detection: Detection) -> Iterator[tuple[int, Floats]]:
    """The first sample and the samples of each window that is not digital silence."""
    edges = np.linspace(0, sound.length, -(-sound.length // WINDOW) + 1).astype(int).tolist()
    for start, stop in pairwise(edges):
        if not detection.is_over and stop - start >= SHORTEST and np.ptp(samples := sound.mono(start, stop)):
            yield start, samples


def _at_own_speed(windows: Windows, pool: Pool) -> None:
    for start, samples in windows:
        _read(samples, start, 1.0, pool)


def _at_other_speeds(windows: Windows, pool: Pool) -> None:
    """Once a speed has given a mark, the rest of the file is read at that speed."""
    ratio = 1.0
    for start, samples in windows:
        if pool.detection.finds:
            _read(samples, start, ratio, pool)
            continue
        for ratio in speed.find(estimate.running(samples), carrier.layout(pool.detection.key)):
            _read(samples, start, ratio, pool)
            if pool.detection.finds:
                break


def _at_other_tempos(windows: Windows, pool: Pool) -> None:
    for start, samples in windows:
        if found := warps.read(samples, ripples.cells(pool.detection.key)):
            warp, correlations = found
            pool.offer(
                LogRatios(correlations, warp.tempo, warp.pitch, start / RATE, (start + len(samples)) / RATE)
            )


def _read(samples: Floats, start: int, ratio: float, pool: Pool) -> None:
    """Read the noise in ``samples``, which begin at ``start`` and play at ``ratio`` times its own speed."""
    layout = carrier.layout(pool.detection.key)
    if ratio != 1:
        samples = soxr.resample(samples, RATE, RATE * ratio)
    running = estimate.running(samples)
    for stretch in stretches.find(running, layout.pilot):
        own = slice(stretch.start, stretch.stop)
        place = ratio, ratio, (start + own.start / ratio) / RATE, (start + own.stop / ratio) / RATE
        if not pool.reads(LogRatios(_correlations(running[own], stretch, layout), *place)):
            pool.offer(LogRatios(_correlations(estimate.repeating(samples[own]), stretch, layout), *place))
        if pool.detection.is_over:
            return


def _correlations(mark: Floats, stretch: stretches.MarkedSpan, layout: carrier.Layout) -> Floats:
    """Each symbol's log-likelihood ratio in a stretch, on a scale that all stretches share."""
    spectrum = pilot.spectrum(mark, stretch.start)
    channel = pilot.channel(pilot.response(spectrum[layout.pilot.numbers], layout.pilot), stretch.delay)
    received, lines = spectrum[layout.symbols.numbers], layout.symbols
    agreements = (received * (lines.phases * channel[lines.numbers]).conj()).real
    correlations: Floats = agreements.sum(axis=0) / (np.sqrt(powers(received).mean()) + FAINTEST)
    return correlations
