"""From a leak's residual to soft symbols, with no codeword.

How well the master's detail survived predicts how well the mark did, but codecs and denoisers damage a faint
mark more than the picture. The pilot measures that extra loss: every copy, and every mixture of copies,
correlates with the mean codeword.
"""

import numpy as np

from dyetrace.codes.pilot import PRESENT_DEVIATIONS, from_biases, score
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.carrier import cells
from dyetrace.image.carrier.layout import Layout
from dyetrace.image.carrier.residual import ROUNDING_VARIANCE, Residual, noise
from dyetrace.image.common.planes import floats

GAIN_SPREAD = 0.4  # the prior deviation of a class's gain, as a share of the common gain
ENERGY_EDGES = 2.0 ** np.arange(-3, 5)  # classes of residual energy, over the energy that the mark would have
SURVIVAL_EDGES = (0.15, 0.35, 0.55, 0.75)
FLAT_SURVIVAL = 0.5  # the survival assumed where the master has no detail to measure it by
OUTLIER_DEVIATIONS = 3.0
WIPED_GAIN = 0.05  # a lower common gain means that a codec has wiped the mark from the flat areas
LEAST_PRECISION = 1e-9  # a symbol that is known less well than this counts as unread


def shows_pilot(residual: Residual, layout: Layout, biases: Floats) -> bool:
    """Whether the residual resembles the mean codeword, as a rightly aligned mark does."""
    pattern, energy = _expected(residual, layout), residual.energy
    expected = pattern * (residual.survival + FLAT_SURVIVAL) * floats(from_biases(biases))[layout.positions]
    limit = OUTLIER_DEVIATIONS * np.sqrt(energy)
    return (
        score(expected, np.clip(residual.values, -limit, limit), 1 / (energy + pattern**2))
        > PRESENT_DEVIATIONS
    )


def read_symbols(residual: Residual, layout: Layout, biases: Floats, *, marked: bool) -> SoftSymbols:
    """Correlate each symbol's cells, weighted by the expected mark over the local noise (a matched filter).

    ``marked`` is whether the residual `shows_pilot`.
    """
    values, usable, positions = residual.values, residual.usable, layout.positions
    pattern, energy = _expected(residual, layout), residual.energy
    if marked:
        mean_symbols = floats(from_biases(biases))[positions]
        if _common_gain(values, pattern * mean_symbols, energy) < WIPED_GAIN:
            # Wiped cells are free of noise, so they would outweigh the few that still hold the mark.
            pattern *= np.minimum(1, (energy - ROUNDING_VARIANCE) / (pattern**2 + 1e-9))
        classes = np.digitize(energy / (pattern**2 + 1e-9), ENERGY_EDGES)
        pattern *= _pilot_gains(values, pattern * mean_symbols, energy, classes)
        # The mark is part of that energy. Taking a first reading out leaves the noise alone.
        variances = noise(values - pattern * _from_other_cells(values, pattern, energy, positions), usable)
        bands = np.broadcast_to(np.arange(cells.BANDS), values.shape)
        for classes in (np.digitize(residual.survival, SURVIVAL_EDGES), bands):
            pattern *= _pilot_gains(values, pattern * mean_symbols, variances, classes)
    else:
        # No pilot shows. The variances then decide between "unmarked" and "too damaged to tell", so they
        # count only places where detail as faint as a mark has survived.
        pattern *= residual.survival**2
        variances = np.maximum(energy, _coding_noise(residual))

    correlations, precisions = (
        np.bincount(positions.ravel(), terms.ravel(), len(biases)).astype(np.float64)
        for terms in (pattern * values / variances, pattern**2 / variances)
    )
    return SoftSymbols.from_sums(correlations, precisions * (precisions > LEAST_PRECISION))


def _from_other_cells(values: Floats, pattern: Floats, variances: Floats, positions: Integers) -> Floats:
    """A leave-one-out estimate of each cell's symbol, which does not absorb the cell's own noise."""
    correlations, precisions = (
        np.bincount(positions.ravel(), terms.ravel())[positions] - terms
        for terms in (pattern * values / variances, pattern**2 / variances)
    )
    return floats(correlations / (precisions + 1))


def _expected(residual: Residual, layout: Layout) -> Floats:
    """What a symbol of +1 would leave in each cell, if the mark had survived as well as the master."""
    return layout.chips * cells.block_means(layout.mask) * residual.gains


def _common_gain(values: Floats, pilot: Floats, variances: Floats) -> float:
    """The weighted least-squares gain of the pilot over all cells."""
    weighted = pilot / variances
    return float(np.vdot(weighted, values) / (np.vdot(weighted, pilot) + 1e-12))


def _pilot_gains(values: Floats, pilot: Floats, variances: Floats, classes: Integers) -> Floats:
    """For each cell, the pilot's gain in its class, shrunk towards the common gain."""
    shown, expected = (np.bincount(classes.ravel(), (pilot * x / variances).ravel()) for x in (values, pilot))
    common = max(shown.sum() / expected.sum(), 1e-3)
    prior = (GAIN_SPREAD * common) ** -2
    return floats(np.maximum((shown + prior * common) / (expected + prior), 0))[classes]


def _coding_noise(residual: Residual) -> Floats:
    """Each band's noise where the master has texture.

    A codec removes both noise and mark from a flat area. A small residual there is therefore no evidence that
    there was no mark, so the area is given the noise that the same codec made elsewhere.
    """
    weights = (residual.usable * np.sqrt(residual.texture)).ravel() + 1e-9
    energy = residual.energy.reshape(-1, cells.BANDS)
    return floats(np.quantile(energy, 0.5, axis=0, weights=weights, method="inverted_cdf"))
