"""Measuring each cell's gain, from aligned spectra of a master and a leak."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter, uniform_filter1d

from dyetrace.arrays import Floats
from dyetrace.audio.cells import BANDS
from dyetrace.audio.refine import COLUMN_FRAMES, Aligned

BAND_BINS = 4
BINS = slice(8, 8 + BANDS * BAND_BINS)
# How much of each of a cell's bins shows that cell and not its neighbours.
PURITY = np.outer((0.6, 1.0, 0.6), (0.6, 1.0, 1.0, 0.6)).astype(np.float32)
OWN_SHARE = 0.7
PASSES = 3
NOISE_SPAN = (3, 5)  # frames and bins
RESPONSE_SPAN = (5, 9)
EQUALISER_BINS = 1.0
EQUALISER_FRAMES = 60
COMPRESSOR_BINS = 200
FINEST_ERROR = 0.02  # of a bin's amplitude: keeps an exact match from weighing without limit
UNRELATED_ERROR = 0.5
NOISE_SCALE = 3.0
CELL_ERROR = 0.01
LEAST_AGREEMENT = 0.08
TINY = np.float32(1e-10)


def cell_gains(aligned: Aligned) -> tuple[Floats, Floats]:
    """By what share each cell is louder than in the master, and the precision of that: (columns, BANDS)."""
    master, leak = (_normalised(spectra[:, BINS]) for spectra in (aligned.master, aligned.leak))
    purity = np.tile(PURITY, (len(master) // COLUMN_FRAMES, BANDS))
    matched = (aligned.agreement > LEAST_AGREEMENT)[:, None]
    expected = master * ((leak * matched).sum(axis=0) / ((master * matched).sum(axis=0) + TINY))
    noise = _local((leak - expected) ** 2, NOISE_SPAN)
    for _ in range(PASSES):
        weights = matched / (noise + (0.1 * expected) ** 2 + TINY)
        expected = _equalised(expected, leak, weights)
        residual = leak - expected
        noise = _local(residual**2, NOISE_SPAN)

    weights = purity * expected / (noise + (FINEST_ERROR * expected) ** 2 + TINY)
    gains = _cell_sums(weights * residual) / (_cell_sums(weights * expected) + TINY)
    unexplained = (residual - expected * _spread(gains.clip(-0.15, 0.15))) ** 2
    noise = _local(unexplained, NOISE_SPAN) + (FINEST_ERROR * expected) ** 2 + TINY
    ratio = _local(unexplained, RESPONSE_SPAN) / (UNRELATED_ERROR * _local(expected**2, RESPONSE_SPAN) + TINY)
    response = (1 - ratio).clip(0) * matched * expected * OWN_SHARE
    weights = purity * response / noise
    information = _cell_sums(weights * response)
    gains = _cell_sums(weights * residual) / (information + TINY)
    return gains, information / (NOISE_SCALE + information * CELL_ERROR**2)


def _normalised(magnitudes: Floats) -> Floats:
    return magnitudes / (np.sqrt(np.mean(magnitudes**2)) + TINY)


def _local(values: Floats, span: tuple[int, int]) -> Floats:
    means: Floats = np.abs(uniform_filter(values, span))
    return means


def _equalised(expected: Floats, leak: Floats, weights: Floats) -> Floats:
    """Follow the leak's gain in each bin (equalisers, rooms), then in each frame (compressors)."""
    weighted = weights * expected
    cross, own = (weighted * leak).sum(axis=0), (weighted * expected).sum(axis=0)
    width = EQUALISER_BINS * max(0.3, EQUALISER_FRAMES * 4 / len(leak))
    expected = expected * (gaussian_filter1d(cross, width) / (gaussian_filter1d(own, width) + TINY))
    weighted = weights * expected
    cross, own = (np.abs(uniform_filter1d(weighted * x, COMPRESSOR_BINS, axis=1)) for x in (leak, expected))
    prior = 100 / COMPRESSOR_BINS
    followed: Floats = expected * ((cross + prior) / (own + prior))
    return followed


def _cell_sums(values: Floats) -> Floats:
    columns = values.reshape(-1, COLUMN_FRAMES, values.shape[1]).sum(axis=1)
    sums: Floats = columns.reshape(-1, BANDS, BAND_BINS) @ np.ones(BAND_BINS, np.float32)
    return sums


def _spread(gains: Floats) -> Floats:
    return gains.repeat(COLUMN_FRAMES, axis=0).repeat(BAND_BINS, axis=1)
