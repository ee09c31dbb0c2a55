"""Measuring each cell's gain, from aligned spectra of a master and a leak."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter, uniform_filter1d

from dyetrace.audio.align.refine import COLUMN_FRAMES, Aligned
from dyetrace.audio.carrier.cells import BANDS
from dyetrace.core.arrays import Bits, Floats

BAND_BINS = 4
BINS = slice(8, 8 + BANDS * BAND_BINS)
# For each frame and bin of a cell, how much it shows that cell rather than its neighbours.
PURITY = np.outer((0.6, 1.0, 0.6), (0.6, 1.0, 1.0, 0.6)).astype(np.float32)
OWN_SHARE = 0.73  # the share of a cell's gain that is left after the writer's and reader's windows blur it
FIRST_QUANTILE = 0.25  # a voice on top only adds, so a bin's true gain lies among its lower ratios
PASSES = 2  # fitting the equaliser and weighting the bins each need the other's result
NOISE_SPAN = (3, 5)  # frames and bins over which noise is measured: few enough to find the gaps in a voice
RESPONSE_SPAN = (5, 9)
EQUALISER_FRAMES = 240  # with fewer frames, gains are smoothed across bins, or they would absorb the mark
COMPRESSOR_BINS = 200  # 3 kHz: wide enough that the mark's cells cancel
COMPRESSOR_PRIOR = 0.5  # the weight of "no change", which steadies a frame that has few clear bins
FITTING_ERROR = 0.1  # the share of a bin's amplitude that the mark itself may add during the fit
FINEST_ERROR = 0.02  # a floor, so that an exact match has a finite weight
LARGEST_GAIN = 0.15  # a cell that moved further holds noise, not mark
UNRELATED_ERROR = 0.65  # at this ratio of squared error to power, a bin shows nothing of the mark
NOISE_SCALE = 3.0  # neighbouring bins share their noise; `CellValues.sums` corrects what is left
CELL_ERROR = 0.01  # no cell's gain is read more exactly than this
LEAST_AGREEMENT = 0.08  # frames that agree less are taken not to be the master
TINY = np.float32(1e-10)


def cell_gains(aligned: Aligned) -> tuple[Floats, Floats]:
    """By what share each cell is louder than in the master, and the precision of that: (columns, BANDS)."""
    master, leak = (_normalised(spectra[:, BINS]) for spectra in (aligned.master, aligned.leak))
    matched = (aligned.agreement > LEAST_AGREEMENT)[:, None]
    return _measured(_expected(master, leak, matched), leak, matched)


def _expected(master: Floats, leak: Floats, matched: Bits) -> Floats:
    """The master as it would sound after the leak's damage, had it no mark."""
    ratios, weights = leak / (master + TINY), master * matched + TINY
    expected: Floats = master * _quantiles(ratios[::2], weights[::2])
    for _ in range(PASSES):
        noise = _local((leak - expected) ** 2, NOISE_SPAN) + (FITTING_ERROR * expected) ** 2
        expected = _equalised(expected, leak, matched / (noise + TINY))
    return expected


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """The weighted `FIRST_QUANTILE` of each column. `np.quantile` would loop over the columns."""
    order = np.argsort(values, axis=0)
    totals = np.cumsum(np.take_along_axis(weights, order, axis=0), axis=0)
    columns = np.arange(values.shape[1])
    quantiles: Floats = values[
        order[np.argmax(totals >= FIRST_QUANTILE * totals[-1], axis=0), columns], columns
    ]
    return quantiles


def _measured(expected: Floats, leak: Floats, matched: Bits) -> tuple[Floats, Floats]:
    """Each cell's gain and its precision, by weighted least squares.

    It is fitted twice. What the first fit leaves unexplained is the noise that weights the second.
    """
    purity = np.tile(PURITY, (len(leak) // COLUMN_FRAMES, BANDS))
    residual = leak - expected
    noise = _local(residual**2, NOISE_SPAN)
    weights = purity * expected / (noise + (FINEST_ERROR * expected) ** 2 + TINY)
    gains = _cell_sums(weights * residual) / (_cell_sums(weights * expected) + TINY)
    unexplained = (residual - expected * _spread(gains.clip(-LARGEST_GAIN, LARGEST_GAIN))) ** 2
    noise = _local(unexplained, NOISE_SPAN) + (FINEST_ERROR * expected) ** 2 + TINY
    # The more of a cell is other sound, the less of its gain shows.
    ratio = _local(unexplained, RESPONSE_SPAN) / (UNRELATED_ERROR * _local(expected**2, RESPONSE_SPAN) + TINY)
    response = (1 - ratio).clip(0) * matched * expected * OWN_SHARE
    weights = purity * response / noise
    information = _cell_sums(weights * response)
    gains = _cell_sums(weights * residual) / (information + TINY)
    return gains, information / (NOISE_SCALE + information * CELL_ERROR**2)


def _normalised(magnitudes: Floats) -> Floats:
    return magnitudes / np.float32(np.sqrt(np.mean(magnitudes**2)) + TINY)


def _local(values: Floats, span: tuple[int, int]) -> Floats:
    means: Floats = np.abs(uniform_filter(values, span))
    return means


def _equalised(expected: Floats, leak: Floats, weights: Floats) -> Floats:
    """Fit the leak's gain in each bin (equalisers, rooms), and then in each frame (compressors)."""
    weighted = weights * expected
    cross, own = (weighted * leak).sum(axis=0), (weighted * expected).sum(axis=0)
    width = max(0.3, EQUALISER_FRAMES / len(leak))
    expected = expected * (gaussian_filter1d(cross, width) / (gaussian_filter1d(own, width) + TINY))
    weighted = weights * expected
    cross, own = (np.abs(uniform_filter1d(weighted * x, COMPRESSOR_BINS, axis=1)) for x in (leak, expected))
    followed: Floats = expected * ((cross + COMPRESSOR_PRIOR) / (own + COMPRESSOR_PRIOR))
    return followed


def _cell_sums(values: Floats) -> Floats:
    columns = values.reshape(-1, COLUMN_FRAMES, values.shape[1]).sum(axis=1)
    sums: Floats = columns.reshape(-1, BANDS, BAND_BINS) @ np.ones(BAND_BINS, np.float32)
    return sums


def _spread(gains: Floats) -> Floats:
    return gains.repeat(COLUMN_FRAMES, axis=0).repeat(BAND_BINS, axis=1)
