"""JPEG tables that keep a faint change.

A JPEG's coefficients already sit on its quantiser's steps, so saving with the same tables would round the
change away. Each step that is too coarse for it is divided by a whole number, which leaves the picture's own
coefficients on or near a step. Steps at frequencies that the change hardly uses stay, to keep the file small.

Finer steps cost bytes. With coarser ones the change goes in as fewer, whole steps, where it is strongest, and
it is amplified so that as much of it is left after the rounding.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dyetrace.core.arrays import Floats

BLOCK_PIXELS = 8
SAMPLED_BLOCKS = 48  # along each side: enough for the spectrum to within a few percent
STEP_DEVIATIONS = (3.4, 4.2, 5.2, 6.5, 8.0)
"""The coarsest step of each plan, in deviations of the change. The first passes most of it unamplified."""
GAIN_POWER = 0.45  # of how much coarser a plan's steps are than the first's; it keeps the mark's clarity
USED_SHARE = 0.6  # of the strongest frequency's amplitude; weaker ones are not worth their bytes


@dataclass(frozen=True)
class Plan:
    """A table for each component, in rows, and the ``gain`` that the change needs with them."""

    tables: list[list[int]]
    gain: float


def spectrum(change: Floats) -> Floats:
    """The change's typical amplitude at each of JPEG's 8 by 8 frequencies."""
    rows, columns = (side // BLOCK_PIXELS for side in change.shape)
    whole = change[: rows * BLOCK_PIXELS, : columns * BLOCK_PIXELS]
    blocks = whole.reshape(rows, BLOCK_PIXELS, columns, BLOCK_PIXELS)
    sample = blocks[:: max(1, rows // SAMPLED_BLOCKS), :, :: max(1, columns // SAMPLED_BLOCKS)]
    cosines = cv2.dct(np.eye(BLOCK_PIXELS, dtype=np.float32), flags=cv2.DCT_ROWS)
    coefficients = cosines.T @ sample.swapaxes(1, 2) @ cosines
    amplitudes: Floats = np.abs(coefficients).mean(axis=(0, 1)) * np.sqrt(np.pi / 2)
    return amplitudes


def plans(tables: Sequence[Sequence[int]], marked: Collection[int], amplitudes: Floats) -> list[Plan]:
    """From the finest to the coarsest, for a change of these amplitudes in the ``marked`` components."""
    steps = np.maximum(tables, 1)
    used = np.outer(np.isin(range(len(steps)), list(marked)), amplitudes >= USED_SHARE * amplitudes.max())
    found: list[Plan] = []
    for deviations in STEP_DEVIATIONS:
        wanted = np.maximum(deviations * amplitudes.ravel(), 1)
        finer = np.where(used, np.rint(steps / np.ceil(steps / wanted)), steps).astype(int)
        coarseness = np.mean(finer[used] / np.array(found[0].tables)[used]) if found else 1
        if not found or finer.tolist() != found[-1].tables:
            found.append(Plan(finer.tolist(), float(coarseness**GAIN_POWER)))
    return found
