"""Sketches: small whitened spectrograms, which keep a recording's detail and drop what damage changes."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from dyetrace.audio.common.waveform import BIN_HZ, FRAME
from dyetrace.core.arrays import Floats

LOWEST_HZ, HIGHEST_HZ = 140.0, 5000.0
NARROWEST_HZ = 22.0  # the frequency resolution of a frame
RELATIVE_WIDTH = 0.015  # wide enough that a pitch 0.75% off still matches
TREND_FRAMES = 25  # 0.8 s; anything steady for longer is an equaliser, a room or a hum
TREND_BANDS = 11  # anything common to more bands is a change of volume
RANGE_DB = 55.0  # anything further below the loud parts is taken to be lost in noise


def centres_hz(lowest: float, highest: float, *, narrowest: float, relative: float) -> Floats:
    """The centres of bands whose width is ``relative`` to their frequency, but at least ``narrowest``."""
    centres = [lowest]
    while centres[-1] < highest:
        centres.append(centres[-1] + max(narrowest, relative * centres[-1]))
    return np.array(centres)


def triangles(hertz: Floats, centres: Floats) -> Floats:
    """A triangular filter bank, shaped (frequencies, bands)."""
    weights: Floats = (1 - np.abs(hertz[:, None] - centres) / np.gradient(centres)).clip(0)
    return weights.astype(np.float32)


CENTRES_HZ = centres_hz(LOWEST_HZ, HIGHEST_HZ, narrowest=NARROWEST_HZ, relative=RELATIVE_WIDTH)


def sketch(magnitudes: Floats, pitch: float = 1.0) -> Floats:
    """Unit vectors, one for each frame, of a sound whose frequencies were multiplied by ``pitch``."""
    return detail(magnitudes**2 @ triangles(np.arange(FRAME // 2 + 1) * BIN_HZ / pitch, CENTRES_HZ))


def detail(powers: Floats, trend_frames: int = TREND_FRAMES) -> Floats:
    """Log powers without their trends in time and frequency, each frame scaled to unit length."""
    nearby = uniform_filter1d(powers.mean(axis=1, keepdims=True), 4 * trend_frames, axis=0)
    levels = np.log(powers + (np.abs(nearby) * np.float32(10 ** (-RANGE_DB / 10)) + np.float32(1e-12)))
    levels -= uniform_filter1d(levels, TREND_BANDS, axis=1)
    levels -= uniform_filter1d(levels, trend_frames, axis=0)
    return unit(levels)


def unit(rows: Floats) -> Floats:
    """Scale rows to length 1. Rows that hold only rounding error stay near 0."""
    scaled: Floats = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(0.01))[:, None]
    return scaled
