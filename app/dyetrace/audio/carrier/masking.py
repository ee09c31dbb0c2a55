"""How far each cell's level may move. The reader repeats this, so copies already sent out depend on it."""

import math

import numpy as np

from dyetrace.audio.carrier.cells import BAND_BINS, CENTRES_HZ, band_means
from dyetrace.core.arrays import Floats

MARK_DB = -25.5  # the mark's greatest share of a column's power; the fades take off 3 dB more
EVENNESS = 0.25  # the exponent by which quiet cells get a greater depth than loud ones
# The ear sums several cells in one of its upper bands, so their changes partly cancel there.
DEEPEST = np.interp(CENTRES_HZ, (150, 1000, 4000), (0.055, 0.088, 0.093)).astype(np.float32)
NOISE_FLATNESS = 0.5  # the spectral flatness of noise: the geometric over the arithmetic mean of its powers
TONAL_CAUTION = 0.18  # the exponent by which depth falls with flatness
LEAST_TONAL_SHARE = 0.4
QUIETEST = np.float32(1e-12)


def depths(powers: Floats) -> Floats:
    """The share of its amplitude by which each cell is raised or lowered, shaped (columns, bands).

    ``powers`` is shaped (columns, bins). With s a cell's share of its column's power, the depth is
    λ s^-EVENNESS, where λ makes Σ s depth² equal to MARK_DB, and at most DEEPEST. It is less again around
    pure tones, whose flutter nothing masks.
    """
    powers = powers + QUIETEST
    means = band_means(powers)
    shares = means * (BAND_BINS / powers.sum(axis=1, keepdims=True))
    shape = np.exp(-EVENNESS * np.log(shares))
    scale = np.sqrt(10 ** (MARK_DB / 10) / np.sum(shares * shape**2, axis=1, keepdims=True))

    geometric, arithmetic = _with_neighbours(band_means(np.log(powers))), np.log(_with_neighbours(means))
    caution = np.exp(TONAL_CAUTION * (geometric - arithmetic - math.log(NOISE_FLATNESS)))
    limited: Floats = np.minimum(scale * shape, DEEPEST) * caution.clip(LEAST_TONAL_SHARE, 1)
    return limited


def _with_neighbours(values: Floats) -> Floats:
    """The mean of each band and the two beside it."""
    padded = np.concatenate([values[:, :1], values, values[:, -1:]], axis=1)
    means: Floats = (padded[:, :-2] + values + padded[:, 2:]) / 3
    return means
