"""JPEG tables that keep a faint change.

A JPEG's coefficients already sit on its quantiser's steps, so saving with the same tables would round the
change away. Each step that is too coarse for it is divided by a whole number, which leaves the picture's own
coefficients on or near a step. Steps at frequencies that the change hardly uses stay, to keep the file small.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import dctn

from dyetrace.arrays import Floats

BLOCK_PIXELS = 8
SAMPLED_BLOCKS = 48  # along each side: enough for the spectrum to within a few percent
STEP_DEVIATIONS = 3.4  # the coarsest step that passes most of a change, in its standard deviations
USED_SHARE = 0.6  # of the strongest frequency's amplitude; weaker ones are not worth their bytes


def spectrum(change: Floats) -> Floats:
    """The change's typical amplitude at each of JPEG's 8 by 8 frequencies."""
    rows, columns = (side // BLOCK_PIXELS for side in change.shape)
    whole = change[: rows * BLOCK_PIXELS, : columns * BLOCK_PIXELS]
    blocks = whole.reshape(rows, BLOCK_PIXELS, columns, BLOCK_PIXELS)
    sample = blocks[:: max(1, rows // SAMPLED_BLOCKS), :, :: max(1, columns // SAMPLED_BLOCKS)]
    amplitudes: Floats = np.abs(dctn(sample, axes=(1, 3), norm="ortho")).mean(axis=(0, 2)) * np.sqrt(
        np.pi / 2
    )
    return amplitudes


def refined(table: Sequence[int], amplitudes: Floats) -> list[int]:
    """The table, in rows, with steps fine enough for a change of these amplitudes."""
    steps, wanted = np.array(table), np.maximum(STEP_DEVIATIONS * amplitudes.ravel(), 1)
    finer = np.rint(steps / np.ceil(steps / wanted))
    used = amplitudes.ravel() >= USED_SHARE * amplitudes.max()
    return [int(step) for step in np.where(used, finer, steps)]
