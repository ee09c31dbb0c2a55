"""Finding the mark: the pilot is correlated with the dither at every offset, window by window."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from dyetrace.audio.blind.wavelet import packets
from dyetrace.audio.blind.wavelet.frames import FRAME
from dyetrace.audio.blind.wavelet.lattice import PAIRS, PERIOD_FRAMES, Lattice
from dyetrace.audio.blind.wavelet.packets import FRAME_STEPS, HALF_STEPS, STEP
from dyetrace.audio.common.waveform import Waveform
from dyetrace.audio.identify.peaks import vertex
from dyetrace.core.arrays import Floats

BLOCK_FRAMES = 63  # 8 s; each run of blocks is scored by itself, so that other sound does not dilute a mark
WINDOW_BLOCKS = 4
WINDOW_FRAMES = WINDOW_BLOCKS * BLOCK_FRAMES
MARGIN_FRAMES = 2
LEAST_PILOT_Z = 5.0  # unmarked sound reaches this in about one window in a hundred
MOST_MARKS = 4  # in one window
FAINT_SHARE = 4e-3  # of the mean energy of a cell; fainter cells have often been lost to noise
FAINT_WEIGHT = 0.15  # the least weight of a faint cell, which in a clean file holds the mark too


def windows(sound: Waveform) -> range:
    """The sample at which each window starts. They overlap by a block."""
    overlap = BLOCK_FRAMES * FRAME
    return range(0, max(1, sound.length - overlap), WINDOW_FRAMES * FRAME - overlap)


def origins(sound: Waveform, start: int, lattice: Lattice) -> Iterator[int]:
    """For each mark in the window, clearest first, a sample of the sound at which its dither begins."""
    scores = _scores(sound, start, lattice)
    for _ in range(MOST_MARKS):
        peak = int(scores.argmax())
        before, top, after = scores.take(peak + np.arange(-1, 2), mode="wrap")
        if top < LEAST_PILOT_Z:
            return
        yield start + round((peak + float(vertex(before, top, after))) * STEP)
        scores.put(peak + np.arange(-HALF_STEPS, HALF_STEPS + 1), 0, mode="wrap")


def _scores(sound: Waveform, start: int, lattice: Lattice) -> Floats:
    """For each step of the period at which the dither may begin, the pilot's z-score in its best blocks."""
    margin = MARGIN_FRAMES * FRAME
    samples = sound.mono(start - margin, start + WINDOW_FRAMES * FRAME + margin)
    energies = packets.energies(packets.analyse(samples))[:, margin // STEP + HALF_STEPS // 2 :]
    early, late = (energies[:, half:][:, : WINDOW_FRAMES * FRAME_STEPS] for half in (0, HALF_STEPS))
    angles = lattice.angles(early, late)
    weakest = np.minimum(early, late)[lattice.partners].min(axis=0)
    weights = FAINT_WEIGHT + weakest / (weakest + FAINT_SHARE * energies.mean())
    weights *= weakest > 2 * packets.FAINTEST_ENERGY
    phasors = (weights * (np.cos(angles) + 1j * np.sin(angles))).reshape(
        PAIRS, WINDOW_BLOCKS, -1, FRAME_STEPS
    )

    dither = lattice.dither_spectra.conj()
    sums = np.zeros((WINDOW_BLOCKS + 1, PERIOD_FRAMES * FRAME_STEPS), np.float32)
    for block in range(WINDOW_BLOCKS):
        spectra = fft.fft(phasors[:, block].transpose(2, 0, 1), PERIOD_FRAMES)
        spectra *= dither
        correlations = fft.ifft(spectra.sum(axis=1)).real
        sums[block + 1] = sums[block] + np.roll(correlations, block * BLOCK_FRAMES, axis=1).T.ravel()
    powers = np.sum(weights.reshape(PAIRS, WINDOW_BLOCKS, -1) ** 2, axis=(0, 2)) / (2 * FRAME_STEPS)
    variances = np.cumulative_sum(powers, include_initial=True)
    firsts, stops = np.triu_indices(WINDOW_BLOCKS + 1, 1)
    deviations = np.sqrt(variances[stops] - variances[firsts] + 1)
    scores: Floats = ((sums[stops] - sums[firsts]) / deviations[:, None]).max(axis=0)
    return scores
