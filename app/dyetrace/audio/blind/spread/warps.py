"""Reading the ripples after a change of tempo, of pitch, or of both."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from dyetrace.audio.blind.spread import estimate, ripples
from dyetrace.audio.blind.spread.carrier import PERIOD_SECONDS
from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.audio.blind.spread.speed import FASTEST, SLOWEST
from dyetrace.audio.common.fourier import irfft, powers
from dyetrace.audio.common.waveform import RATE
from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core.arrays import Floats, Integers

HOP = 256  # five to a column
HERTZ = fft.rfftfreq(2 * HOP, 1 / RATE)
LEVEL_FRAMES = 35  # seven columns, so that a bin's level holds little of any one ripple
MOST_POWER = 5  # a bin's score saturates here, since greater powers come from the host
PITCH_STEP = 0.005  # moves the highest ripple by a quarter of its length
SLIP_SECONDS = 0.07  # one step in tempo shifts the window's end by this much
HARMONICS = np.arange(1, 111)  # of the period; higher ones hold little of a column's shape
DELAYS = 4 * ripples.COLUMNS
FINE_STEPS = np.linspace(-1, 1, 9)
LEAST_CLARITY = 5  # of the pilot; noise reaches it in about every other search


@dataclass(frozen=True)
class Warp:
    """The file's tempo and pitch relative to the mark's, and its ``delay`` in seconds at the middle."""

    clarity: float
    tempo: float
    pitch: float
    delay: float


def read(samples: Floats, cells: ripples.Cells) -> tuple[Warp, Floats] | None:
    """Where the pilot shows best, and each symbol's correlation there, weighted by how well it shows."""
    scores = scores_of(samples)
    grid = Grid(scores, cells.carrying(np.zeros(SYMBOLS, np.float32)))
    step = SLIP_SECONDS * RATE / len(samples)
    tempos, pitches = (np.exp(np.arange(np.log(SLOWEST), np.log(FASTEST), by)) for by in (step, PITCH_STEP))
    warp = grid.best(tempos, pitches)
    warp = grid.best(warp.tempo * np.exp(step * FINE_STEPS), warp.pitch * np.exp(PITCH_STEP * FINE_STEPS))
    if warp.clarity < LEAST_CLARITY:
        return None
    seconds = (np.arange(len(scores)) - len(scores) // 2) * HOP / RATE * warp.tempo - warp.delay
    columns, received = ripples.columns(seconds), ripples.shapes(HERTZ / warp.pitch).T @ scores.T
    sums = np.bincount(
        cells.positions[:, columns].ravel(), (received * cells.signs[:, columns]).ravel(), SYMBOLS
    )
    return warp, sums[:SYMBOLS] * warp.clarity / (sums[:SYMBOLS].std() + FAINTEST)


def scores_of(samples: Floats) -> Floats:
    """How far each bin of each frame is above its usual level, shaped (frames, bins)."""
    relative = powers(estimate.whitened(samples, HOP, LEVEL_FRAMES)[0])
    scores: Floats = relative / (1 + relative / MOST_POWER)
    scores -= scores.mean(axis=1, keepdims=True)
    scores -= scores.mean(axis=0)
    return scores


class Grid:
    """Correlates with the pilot at many tempos and pitches.

    Each bin's scores are transformed along time once. A tempo then only selects which harmonics to take.
    """

    def __init__(self, scores: Floats, pilot: Floats) -> None:
        size = fft.next_fast_len(max(2 * len(scores), PERIOD_SECONDS * RATE // HOP), real=True)
        centred = np.roll(np.pad(scores, ((0, size - len(scores)), (0, 0))), -(len(scores) // 2), axis=0)
        self._places = HARMONICS * size * HOP / RATE / PERIOD_SECONDS
        self._spectra = fft.rfft(centred.T)
        self._pilot = fft.fft(pilot.repeat(DELAYS // ripples.COLUMNS, axis=1))[:, HARMONICS].conj()

    def best(self, tempos: Floats, pitches: Floats) -> Warp:
        places = np.rint(tempos[:, None] * self._places).astype(int).clip(0, self._spectra.shape[1] - 1)
        parts = self._spectra[:, : places.max() + 1].view(np.float32)
        warps = [self._best_at(pitch, tempos, parts, places) for pitch in pitches.tolist()]
        return max(warps, key=lambda warp: warp.clarity)

    def _best_at(self, pitch: float, tempos: Floats, parts: Floats, places: Integers) -> Warp:
        lowest, highest = ripples.LOWEST_HZ * pitch, ripples.HIGHEST_HZ * pitch
        bins = slice(*np.searchsorted(HERTZ, [lowest, highest]))
        bands = (ripples.shapes(HERTZ[bins] / pitch).T @ parts[bins]).view(np.complex64)
        products = (bands.T @ self._pilot).take(places * len(HARMONICS) + HARMONICS - 1)
        spectra = np.zeros((len(tempos), DELAYS // 2 + 1), np.complex64)
        spectra[:, 1 : len(HARMONICS) + 1] = products
        correlations = irfft(spectra)
        row, delay = np.unravel_index(correlations.argmax(), correlations.shape)
        deviation = np.linalg.norm(correlations) / np.sqrt(correlations.size)
        clarity = correlations[row, delay] / (deviation + FAINTEST)
        # Each of the pilot's samples is for the middle of its step.
        return Warp(float(clarity), float(tempos[row]), pitch, (int(delay) - 0.5) * PERIOD_SECONDS / DELAYS)
