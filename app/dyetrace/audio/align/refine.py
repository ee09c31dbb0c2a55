"""Fine alignment: the pitch to a part in ten thousand, and each frame to a fraction of a millisecond."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from dyetrace.audio.align.search import Match, Stretch
from dyetrace.audio.common.sketch import TREND_FRAMES, detail
from dyetrace.audio.common.waveform import HOP, Waveform, magnitudes
from dyetrace.core.arrays import Floats, Integers

COLUMN_FRAMES = 3
BINS = slice(8, 360)  # 125 Hz to 5.6 kHz, which stays in range at any pitch
PITCH_STEPS = (3e-3, 3e-4)  # a coarse grid of ratios, then a fine one
PITCH_REACH_STEPS = 16
PITCH_FRAMES = 300  # about 10 s
SAME_PITCH = 3e-4  # a smaller change is ignored: it moves the highest band by a seventh of a bin
SUBSTEPS = 4  # offsets tried within one hop
REACH_SUBSTEPS = 8  # 64 ms either way
RIGID_FRAMES = 24.0  # offsets are averaged over so many frames if the leak was at most resampled
FLEXIBLE_FRAMES = 1.5  # and over so many after a change of tempo, which shifts every few frames differently
RIGID_DRIFT_FRAMES = 2.0  # if tempo and pitch drift apart by less over a stretch, it was only resampled
AGREEMENT_FRAMES = 15  # half a second


@dataclass(frozen=True)
class Aligned:
    """Spectra of the same frames of master and leak, in whole columns from ``column`` on.

    ``agreement`` is the smoothed similarity of each pair of frames, up to 1.
    """

    column: int
    master: Floats
    leak: Floats
    agreement: Floats
    centres: Floats
    """Where each frame lies in the piece of the leak, in samples."""


def exact_pitch(master: Waveform, leak: Floats, match: Match) -> float:
    """The ratio by which the leak's frequencies must be divided to lie on the master's."""
    stretch = max(match.stretches, key=lambda part: part.stop - part.first)
    frames = np.arange(round(stretch.origin), round(stretch.end))
    frames = frames[max(0, (len(frames) - PITCH_FRAMES) // 2) :][:PITCH_FRAMES]
    expected = detail(master.magnitudes(frames[0], frames[-1] + 1)[:, BINS] ** 2)
    found = detail(magnitudes(leak, _centres(stretch, frames)) ** 2)
    products = expected.T @ found
    pitch = match.pitch
    for step in PITCH_STEPS:
        ratios = pitch * (1 + step * np.arange(-PITCH_REACH_STEPS, PITCH_REACH_STEPS + 1))
        scores = [_along(products, ratio) for ratio in ratios]
        pitch = float(np.interp(_peaks(np.array([scores]))[0], np.arange(len(ratios)), ratios))
    return 1.0 if abs(pitch - 1) < SAME_PITCH else pitch


def _along(products: Floats, ratio: float) -> float:
    """Correlate each bin of the master with the leak's bin at ``ratio`` times its frequency."""
    wanted = ratio * np.arange(BINS.start, BINS.stop)[:, None]
    nearest = np.floor(wanted).astype(int) + np.arange(-2, 4)
    # A Gaussian blurs every fraction of a bin alike, where a straight line would favour whole bins.
    return float(np.sum(np.take_along_axis(products, nearest, 1) * np.exp(-((nearest - wanted) ** 2))))


def align(master: Waveform, leak: Floats, pitch: float, stretch: Stretch) -> Aligned:
    """Align one stretch frame by frame. ``leak`` has been resampled to ``pitch`` times its length."""
    length = stretch.stop - stretch.first
    rigid = abs(stretch.tempo - pitch) * length < RIGID_DRIFT_FRAMES
    if rigid:
        origin = stretch.origin + (stretch.tempo - pitch) * length / 2
        stretch = Stretch(stretch.first, stretch.stop, origin, pitch)
    column = max(0, int(stretch.origin / COLUMN_FRAMES))
    stop = max(column + 1, int(np.ceil(stretch.end / COLUMN_FRAMES)))
    frames = np.arange(column * COLUMN_FRAMES, stop * COLUMN_FRAMES)
    expected = master.magnitudes(frames[0], frames[-1] + 1)
    wanted = detail(expected[:, BINS] ** 2)

    substeps = np.arange(-REACH_SUBSTEPS, SUBSTEPS * len(frames) + REACH_SUBSTEPS)
    dense = magnitudes(leak, pitch * _centres(stretch, frames[0] + substeps / SUBSTEPS))
    observed = detail(dense[:, BINS] ** 2, SUBSTEPS * TREND_FRAMES)
    shifted = (observed[shift::SUBSTEPS][: len(frames)] for shift in range(2 * REACH_SUBSTEPS + 1))
    similarities = np.stack([np.einsum("ij,ij->i", wanted, rows) for rows in shifted], axis=1)
    smoothed = gaussian_filter1d(similarities, RIGID_FRAMES if rigid else FLEXIBLE_FRAMES, axis=0)
    if not rigid:
        smoothed += gaussian_filter1d(similarities, RIGID_FRAMES, axis=0) / 2
    shifts = _peaks(smoothed)

    centres = pitch * _centres(stretch, frames + (shifts - REACH_SUBSTEPS) / SUBSTEPS)
    agreement = similarities[np.arange(len(frames)), np.rint(shifts).astype(int)]
    agreement = uniform_filter1d(agreement, AGREEMENT_FRAMES)
    return Aligned(column, expected, magnitudes(leak, centres), agreement, centres / pitch)


def _centres(stretch: Stretch, frames: Floats | Integers) -> Floats:
    """The samples of the leak on which these frames of the master are centred."""
    return np.asarray((stretch.first + (frames - stretch.origin) / stretch.tempo + 0.5) * HOP)


def _peaks(scores: Floats) -> Floats:
    """The position of each row's maximum, by parabolic interpolation."""
    best = scores.argmax(axis=1).clip(1, scores.shape[1] - 2)
    before, at, after = (scores[np.arange(len(scores)), best + step] for step in (-1, 0, 1))
    peaks: Floats = best + ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)).clip(-1, 1)
    return peaks
