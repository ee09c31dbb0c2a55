"""How far each cell's level may move."""

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.audio.cells import CENTRES_HZ

MARK_DB = -28.0  # the most that the mark holds of any column's power, at strength 1
EVENNESS = 0.25  # how much more of its own level a quiet cell gives than a loud one
# The ear sums several cells in one of its upper bands, so their changes partly cancel there.
DEEPEST = np.interp(CENTRES_HZ, (150, 1000, 4000), (0.05, 0.085, 0.1)).astype(np.float32)
QUIETEST_SHARE = 1e-12


def depths(band_powers: Floats, total_powers: Floats) -> Floats:
    """The share of its amplitude by which each cell is raised or lowered, shaped like ``band_powers``.

    With s a cell's share of its column's power, the depth is λ s^-EVENNESS, where λ makes Σ s depth² equal
    to MARK_DB, and at most DEEPEST. Tonal peaks, where a flutter would be heard first, move least.
    """
    shares = band_powers / np.maximum(total_powers, 1e-30)[:, None] + np.float32(QUIETEST_SHARE)
    shape = shares**-EVENNESS
    scale = np.sqrt(10 ** (MARK_DB / 10) / np.sum(shares * shape**2, axis=1, keepdims=True))
    limited: Floats = np.minimum(scale * shape, DEEPEST)
    return limited
