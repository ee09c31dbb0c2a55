"""From a leak's residual to soft symbols, with no codeword.

What survives of the master says how much of a mark should have survived, but codecs and denoisers treat a
faint mark worse than the picture. The biases give a pilot to measure that with: every copy, and every mixture
of copies, resembles the mean codeword.
"""

import numpy as np

from dyetrace.arrays import Floats, Integers
from dyetrace.codes.soft import SoftSymbols
from dyetrace.image import cells
from dyetrace.image.carrier import Layout
from dyetrace.image.planes import floats
from dyetrace.image.residual import Residual, noise

PILOT_DEVIATIONS = 4.5  # how far the pilot must stand out to be believed
GAIN_SPREAD = 0.4  # how far a class of cells is expected to stray from the common gain, as a share of it
ENERGY_EDGES = 2.0 ** np.arange(-3, 5)  # classes of residual energy, over the energy that the mark would have
OUTLIER_DEVIATIONS = 3.0
MOST_LEVERAGE = 0.8


def read_symbols(residual: Residual, layout: Layout, biases: Floats) -> SoftSymbols:
    values, positions, usable = (
        residual.values,
        layout.positions,
        floats(residual.gains.max(2, keepdims=True) > 0),
    )
    pattern = layout.chips * cells.block_means(layout.mask) * residual.gains
    mean_symbols = floats(2 * biases - 1)[positions]
    energy = noise(values, usable)

    votes = pattern * mean_symbols * _tamed(values, energy) / (energy + pattern**2)
    if votes.sum() > PILOT_DEVIATIONS * np.sqrt(np.sum(votes**2)):
        classes = np.digitize(energy / (pattern**2 + 1e-9), ENERGY_EDGES)
        for grouping in (classes, np.broadcast_to(np.arange(cells.BANDS), values.shape)):
            pattern = pattern * _pilot_gains(values, pattern * mean_symbols, energy, grouping)
        floor = floats(0)
    else:
        floor = _coding_noise(residual, energy, usable)

    def summed(terms: Floats) -> Floats:
        return np.bincount(positions.ravel(), terms.ravel(), len(biases))

    # The mark is part of that energy. Taking a first reading out leaves the noise alone.
    energy = np.maximum(energy, floor)
    precisions = pattern**2 / energy
    first = SoftSymbols.from_sums(summed(pattern * values / energy), summed(precisions))
    leverage = precisions * floats(np.where(first.read, first.variances, 0))[positions]
    explained = pattern * floats(first.values)[positions]
    left = (values - explained) / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))
    variances = np.maximum(noise(left, usable), floor)
    precisions = pattern**2 / variances
    return SoftSymbols.from_sums(summed(pattern * values / variances), summed(precisions))


def _tamed(values: Floats, variances: Floats) -> Floats:
    limit = OUTLIER_DEVIATIONS * np.sqrt(variances)
    return np.clip(values, -limit, limit)


def _pilot_gains(values: Floats, pilot: Floats, variances: Floats, classes: Integers) -> Floats:
    """For each cell, how strongly the pilot shows in its class, drawn towards the common gain."""
    shown, expected = (np.bincount(classes.ravel(), (pilot * x / variances).ravel()) for x in (values, pilot))
    common = max(shown.sum() / expected.sum(), 1e-3)
    prior = (GAIN_SPREAD * common) ** -2
    return floats(np.maximum((shown + prior * common) / (expected + prior), 0))[classes]


def _coding_noise(residual: Residual, energy: Floats, usable: Floats) -> Floats:
    """Each band's noise where the master has texture.

    A codec leaves a flat area free of noise by wiping it clean, of the mark too. Its calm is therefore no
    evidence that there was no mark, and it is given the noise that the same codec made elsewhere.
    """
    weights = usable * np.sqrt(residual.texture)
    return floats(np.sum(weights * energy, axis=(0, 1)) / (weights.sum() + 1e-9))
